import json

import pytest

from agent.limits import MB
from agent.middleware.model import compaction, transcript
from agent.text import count_tokens
from tests.support.assistant import is_summary
from tests.support.deepseek import Reply, fail, obey

CHINESE = "仓库的日常安排。" * 125  # 1,000 characters, 600 tokens


def archive(assistant):
    return "".join(text for path, text in sorted(assistant.files().items()) if "conversation_history" in path)


def summaries(fake):
    return [body for body in fake.requests if is_summary(body)]


def test_chinese_is_counted_at_its_real_size(start):
    assistant = start(COMPACT_AT_TOKENS=3000)
    for _ in range(2):
        assistant.say(CHINESE)
    assert not summaries(assistant.fake)
    assistant.say(CHINESE)
    assert len(summaries(assistant.fake)) == 1


@pytest.mark.parametrize("form", ["dict", "tuple"])
def test_removed_messages_are_archived_whole_and_the_summary_names_the_file(start, form):
    assistant = start(COMPACT_AT_TOKENS=2000)
    draft = '<b>"引号" & 反斜杠\\</b>\n' + "word " * 1000 + "END"
    assistant.use("write_file", file_path="/workspace/a.md", content=draft)
    for number in range(5):
        text = f"第{number}轮 {CHINESE}"
        assistant.run(
            {"messages": [("user", text) if form == "tuple" else {"role": "user", "content": text}]}
        )
    assert draft in archive(assistant)
    assert [archive(assistant).count(f"## user\n第{number}轮") for number in range(4)] == [1] * 4
    assert max(assistant.files(), key=lambda path: (path.startswith("/conv"), path)) in assistant.request[1]
    assert "The summary." in assistant.request[1] and "第0轮" not in "".join(assistant.request)
    assert "The summary." in json.dumps(summaries(assistant.fake)[-1])
    assert "/conversation_history/" in assistant.use(
        "grep", pattern='<b>"引号" &', path="/conversation_history"
    )
    assert "第0轮" in assistant.state()["messages"][4].text and not assistant.fake.rejected
    assert assistant.use("ls", path="/conversation_history", thread="t2") == "No files found"


def test_what_was_told_in_notes_is_still_known_after_a_compaction(start):
    assistant = start(COMPACT_AT_TOKENS=2000)
    assistant.use(
        "edit_file", file_path="/memories/AGENTS.md", old_string="user\n", new_string="user\n- 林晓雯\n"
    )
    for _ in range(3):
        assistant.say(CHINESE)
    assert summaries(assistant.fake) and "林晓雯" in assistant.request[0]


def test_the_summary_request_is_bounded_however_much_is_removed(start):
    assistant = start()
    history = [{"role": role, "content": CHINESE * 20} for _ in range(20) for role in ("user", "assistant")]
    assistant.run({"messages": [*history, {"role": "user", "content": "go on"}]})
    (asked,) = summaries(assistant.fake)
    assert 50_000 < count_tokens(asked["messages"][1]["content"]) <= 60_000
    assert archive(assistant).count(CHINESE * 20) + "".join(assistant.request).count(CHINESE * 20) == 40


@pytest.mark.parametrize("failure", [fail(400), Reply(""), Reply("half a", finish_reason="length")])
def test_a_failed_summary_loses_no_message(start, failure):
    assistant = start(COMPACT_AT_TOKENS=1000)
    assistant.fake.script = lambda body: failure if is_summary(body) else obey(body)
    for number in range(3):
        assistant.say(f"第{number}轮 {CHINESE}")
    assert summaries(assistant.fake) and "第0轮" in assistant.request[1] and assistant.files() == {}


@pytest.mark.parametrize("summary_works", [True, False])
def test_an_overflow_compacts_and_retries(assistant, summary_works):
    assistant.fake.window = 6000
    if not summary_works:
        assistant.fake.script = lambda body: fail(400) if is_summary(body) else obey(body)
    for number in range(5):
        assert assistant.say(f"第{number}轮 {CHINESE}").startswith(f"ok: 第{number}轮")
    assert "maximum context length" in assistant.fake.rejected[0] and f"第0轮 {CHINESE}" in archive(assistant)


def test_one_message_larger_than_the_window_does_not_wedge_the_thread(assistant):
    assistant.fake.window = 6000
    assistant.say(CHINESE * 12)
    assert CHINESE * 12 in archive(assistant) and assistant.say("hello") == "ok: hello"


@pytest.mark.parametrize("tokens", [0, 1, 7, 300, 599, 600])
def test_clipping_keeps_within_the_size(tokens):
    assert count_tokens(transcript.clip("ascii " * 50 + CHINESE, tokens)) <= max(tokens, 2)


def show_photo(assistant, megabytes):
    photo = {"type": "image", "mime_type": "image/jpeg", "base64": "A" * int(megabytes * MB)}
    content = [{"type": "text", "text": "look"}, photo]
    return assistant.run({"messages": [{"role": "user", "content": content}]})["messages"][-1].text


def test_the_bytes_of_images_start_a_compaction_before_the_service_refuses_them(assistant, monkeypatch):
    monkeypatch.setattr(compaction, "IMAGE_BYTES", MB // 4)
    assistant.fake.request_bytes = MB // 2
    assert [show_photo(assistant, 0.1) for _ in range(6)] == ["ok: look"] * 6
    assert summaries(assistant.fake) and not assistant.fake.rejected


def test_a_request_of_too_many_bytes_is_an_overflow(assistant):
    assistant.fake.request_bytes = MB // 4
    assert [show_photo(assistant, 0.1) for _ in range(3)] == ["ok: look"] * 3
    assert assistant.fake.rejected == ["Request Entity Too Large"] and summaries(assistant.fake)
