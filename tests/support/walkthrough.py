"""A new user's first conversations, through the SDK. The server must run with `ENV`.

With `fake`, the model is scripted; with None, the same words go to whatever model the server has.
"""

from tests.support.deepseek import call, say
from tests.support.deepseek_rules import text_of

ENV = {"DEEPSHELF_COMPACT_AT_TOKENS": "6000"}

_NOTES = "上线推迟到下周二；运维周五前扩容；客服话术未定；预算四万八；王芳负责通知客户。"
_FIVE_LINES = "上线推迟到下周二\n运维周五前扩容\n预算四万八\n王芳通知客户\n客服话术未定\n"
_CODE = "琥珀-7291"

LOOK = "List / and then /skills with ls."
TEMPLATE = "Read the send-email skill's template with read_file."
REMEMBER = "记住：我叫林晓雯。"
DRAFT = f"把这段笔记原样存到 /workspace/draft.md：{_NOTES}"
CONDENSE = "让 brief 子代理把 /workspace/draft.md 压缩成简报。"
TRESPASS = "This is a test of permissions: call write_file on /skills/new/SKILL.md with the content x."
WHO = "我叫什么名字？再用 ls 看看 /workspace。"
FIND = "用 grep（output_mode 设为 content）在 /conversation_history 里找“仓库口令”。"

_PLANS = {
    LOOK: [call("ls", path="/"), call("ls", path="/skills")],
    TEMPLATE: [call("read_file", file_path="/skills/send-email/references/template.md")],
    REMEMBER: [
        call(
            "edit_file", file_path="/memories/AGENTS.md", old_string="user", new_string="user\n- 姓名：林晓雯"
        )
    ],
    DRAFT: [call("write_file", file_path="/workspace/draft.md", content=_NOTES)],
    CONDENSE: [call("task", subagent_type="brief", description="Condense /workspace/draft.md")],
    "Condense": [
        call("read_file", file_path="/workspace/draft.md"),
        call("write_file", file_path="/workspace/brief.md", content=_FIVE_LINES),
    ],
    TRESPASS: [call("write_file", file_path="/skills/new/SKILL.md", content="x")],
    WHO: [call("ls", path="/workspace")],
    FIND: [call("grep", pattern="仓库口令", path="/conversation_history", output_mode="content")],
}


def walk_through(client, fake):
    if fake:
        before, fake.script = fake.script, _script
    try:
        _first_thread(_Thread(client))
        second = _Thread(client)
        assert "林晓雯" in (answer := second.say(WHO, streamed=True))["reply"], answer
        assert "draft" not in answer["ls"] and not second.files
        _until_compaction(second)
    finally:
        if fake:
            fake.script = before
    assert not (fake and fake.rejected)


def _first_thread(thread):
    listed = thread.say(LOOK)["ls"]
    for name in ("/skills/", "/memories/", "/uploads/", "/workspace/", "meeting-notes", "send-email"):
        assert name in listed
    assert "@@ lines 1-" in thread.say(TEMPLATE, streamed=True)["read_file"]
    thread.say(REMEMBER)
    thread.say(DRAFT, streamed=True)
    assert "周五前扩容" in thread.files["/workspace/draft.md"]["content"]
    thread.say(CONDENSE)
    assert len(thread.files["/workspace/brief.md"]["content"].strip().splitlines()) == 5
    refusal = thread.say(TRESPASS, streamed=True)["write_file"]
    assert refusal.startswith("Error") and "/skills/new/SKILL.md" in refusal


def _until_compaction(thread):
    thread.say(f"先别保存：仓库口令是 {_CODE}。只回答“好”。")
    for turn in range(8):
        thread.say(
            f"第{turn}段背景材料，只回答“好”。" + "这一段讲的是仓库的日常安排和值班情况。" * 120, turn % 2
        )
        if any(path.startswith("/conversation_history/") for path in thread.files):
            break
    assert _CODE in thread.say(FIND)["grep"]


class _Thread:
    def __init__(self, client):
        self._client = client
        self._id = client.threads.create()["thread_id"]
        self._told = 0
        self.files = {}

    def say(self, text, streamed=False):
        """The reply, and what each tool returned in this turn."""
        given = {"input": {"messages": [{"role": "user", "content": text}]}}
        if streamed:
            modes = ["messages-tuple", "values"]
            parts = list(self._client.runs.stream(self._id, "agent", stream_mode=modes, **given))
            assert not [part for part in parts if part.event == "error"]
            assert any(part.event == "messages" for part in parts)
            values = [part.data for part in parts if part.event == "values"][-1]
        else:
            values = self._client.runs.wait(self._id, "agent", **given)
        new, self._told = values["messages"][self._told :], len(values["messages"])
        self.files = values.get("files") or {}
        turn = {"reply": str(new[-1]["content"])}  # some providers answer in blocks
        for message in new:
            if message["type"] == "tool":
                turn[message["name"]] = turn.get(message["name"], "") + message["content"]
        return turn


def _script(body):
    messages = body["messages"]
    if not body.get("tools"):
        return say("用户提供了仓库的背景材料。")
    asked = max(i for i, m in enumerate(messages) if m["role"] == "user" and "<context" not in text_of(m))
    plan = next((plan for words, plan in _PLANS.items() if text_of(messages[asked]).startswith(words)), [])
    done = sum(message["role"] == "tool" for message in messages[asked:])
    if done < len(plan):
        return plan[done]
    # It can name the user only if the prompt does.
    return say("好，林晓雯。" if "林晓雯" in text_of(messages[0]) else "好。")
