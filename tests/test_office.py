"""A whole piece of office work on a real server, and a server that dies in the middle of it."""

import pytest

from tests.support import office
from tests.support.deepseek import FakeDeepSeek, call, calls, obey, say
from tests.support.servers import serve
from tests.support.smtp import Inbox
from tests.support.turns import asking

MINUTES = "# 周三例会纪要\n\n## 决定\n上线推迟到下周二。\n\n## 行动项\n- 王芳：周五前通知客户\n"
BRIEF = "上线推迟到下周二\n王芳通知客户\n期限是周五\n李雷出席\n没有未决问题\n"
MAIL = {"to": ["wang@example.com"], "subject": "周三例会纪要", "body": BRIEF}


@pytest.mark.slow
def test_a_transcript_becomes_minutes_a_brief_and_exactly_one_mail(solo):
    sources = ["/skills/meeting-notes/SKILL.md", "/uploads/录音稿.docx", "/uploads/名单.csv"]
    http, fake, inbox = solo.http(), solo.fake, solo.inbox
    transcript = office.docx("# 周三例会", "李雷：上线推迟到下周二。", [["王芳", "周五前通知客户"]])
    attendees = "姓名,邮箱\r\n王芳,wang@example.com\r\n李雷,li@example.com\r\n".encode("gbk")
    for path, data in zip(sources[1:], (transcript, attendees), strict=True):
        http.put(f"/files{path}", content=data).raise_for_status()
    mail = MAIL | {"attachments": ["/workspace/纪要.md"]}
    fake.queue(
        calls(*(("read_file", {"file_path": path}) for path in sources)),
        call("write_file", file_path="/workspace/纪要.md", content=MINUTES),
        call("task", subagent_type="brief", description="/workspace/纪要.md"),
        call("read_file", file_path="/workspace/纪要.md"),
        call("write_file", file_path="/workspace/brief.md", content=BRIEF),
        say(BRIEF),
        call("send_email", **mail),
        say("已发送。"),
    )
    context = http.post("/create_context").json()
    paused = http.post("/chat", json=context | {"message": "整理纪要并发给王芳"}).json()

    skill, words, people = (message["content"] for message in fake.requests[1]["messages"][-3:])
    assert "name: meeting-notes" in skill and "李雷,li@example.com" in people
    assert words.index("周三例会") < words.index("上线推迟") < words.index("周五前通知客户")
    assert "王芳：周五前通知客户" in fake.requests[4]["messages"][-1]["content"]
    assert [approval["args"] for approval in paused["approvals"]] == [mail] and inbox.messages == []

    edited = {"name": "send_email", "args": mail | {"to": ["li@example.com"]}}
    decided = context | {"decisions": [{"type": "edit", "edited_action": edited}]}
    assert http.post("/chat", json=decided).json() == {"reply": "已发送。", "approvals": []}
    assert http.post("/chat", json=decided).is_client_error
    assert http.get("/files/workspace/brief.md", params={"thread_id": context["context_id"]}).text == BRIEF

    assert [envelope.rcpt_tos for envelope in inbox.envelopes] == [["li@example.com"]]
    (attachment,) = inbox.messages[0].iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("纪要.md", MINUTES)
    assert not fake.rejected


@pytest.mark.slow
def test_after_a_crash_mid_send_delivery_is_unknown_and_the_mail_is_not_sent_again(tmp_path):
    approve = {"resume": {"decisions": [{"type": "approve"}]}}
    with Inbox(after_data="hold") as inbox, FakeDeepSeek(obey) as fake:
        with serve(fake.env | inbox.env, tmp_path) as server:
            client = server.client()
            thread = client.threads.create()["thread_id"]
            client.runs.wait(thread, "agent", input=asking(("send_email", MAIL)))
            paused = client.threads.get_state(thread)["checkpoint"]
            client.runs.create(thread, "agent", command=approve)
            assert inbox.received.wait(60)
            server.kill()
        inbox.after_data = "accept"
        with serve(fake.env | inbox.env, tmp_path) as server:
            client = server.client()
            went_on = client.runs.wait(
                thread, "agent", input={"messages": [{"role": "user", "content": "Well?"}]}
            )
            (result,) = [message["content"] for message in went_on["messages"] if message["type"] == "tool"]
            assert "Delivery is unknown" in result
            retried = client.runs.wait(thread, "agent", command=approve, checkpoint=paused)
            assert "Delivery is unknown" in retried["messages"][-1]["content"]
        assert len(inbox.messages) == 1
