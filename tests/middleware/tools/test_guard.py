import pytest
from langchain_core.tools import tool

from tests.support.deepseek import Reply
from tests.support.stores import only
from tests.support.turns import write

A = "/memories/a.md"


@pytest.mark.parametrize(
    "path",
    ["/skills/.n/SKILL.md", "skills//x", "/uploads/.a", "/conversation_history/.x", "/large_tool_results/x"],
)
def test_the_agent_cannot_change_a_read_only_mount(assistant, path):
    for name, more in [("write_file", {"content": "x"}), ("delete", {}), ("restore_file", {"revision": 1})]:
        assert "is read-only" in assistant.use(name, file_path=path, **more)
    assert assistant.files() == {}


@pytest.mark.parametrize(
    "second", ["/workspace/café/a", "workspace//cafe\u0301/./a", "/workspace/café", "/workspace/café/a/b"]
)
def test_overlapping_changes_in_one_message_are_refused_whatever_the_spelling(assistant, second):
    first, refused, apart = assistant.use_together(
        write("/workspace/café/a", "first"), write(second, "second"), write("/workspace/café2")
    )
    assert not first.startswith("Error") and not apart.startswith("Error")
    assert refused.startswith("Error: /workspace/café") and "same message" in refused
    assert assistant.files() == {"/workspace/café/a": "first", "/workspace/café2": "x"}


def test_two_todo_lists_in_one_message_leave_the_first(assistant):
    lists = [("write_todos", {"todos": [{"content": text, "status": "pending"}]}) for text in "甲乙"]
    assert assistant.use_together(*lists)[1].startswith("Error")
    assert assistant.state()["todos"] == [{"content": "甲", "status": "pending"}]


def test_every_failure_is_text_that_starts_with_error(start):
    @tool
    def broken() -> str:
        """Fails."""
        raise OSError("the printer is on fire")

    results = start(tools=[broken]).use_together(
        ("broken", {}),
        ("execute", {"command": "ls"}),
        ("ls", {"path": 7}),
        ("ls", {"path": "/a/../b"}),
        ("glob", {"pattern": "../*"}),
        ("grep", {"pattern": "x", "path": "/Memories"}),
        ("read_file", {}),
        ("delete", {"file_path": "/"}),
        ("file_history", {"file_path": "/workspace/a"}),
        ("task", {"subagent_type": "brief"}),
    )
    assert [result[:5] for result in results] == ["Error"] * 10 and "on fire" in results[0]


def test_writing_over_memory_that_the_thread_has_not_seen_is_refused(assistant):
    assistant.use("write_file", file_path=A, content="one", thread="t2")
    assert "Read it first" in assistant.use("write_file", file_path=A, content="blind")
    assert "Read it first" in assistant.use_together(("read_file", {"file_path": A}), write(A))[1]
    assert assistant.use("write_file", file_path=A, content="two").startswith("Updated")
    assert assistant.use("write_file", file_path=A, content="three").startswith("Updated")
    assert "Read it first" in assistant.use("write_file", file_path=A, content="stale", thread="t2")
    assert assistant.fs.get(A) == b"three"


def test_a_file_counts_as_read_only_once_its_end_is_reached(assistant):
    assistant.fs.write(A, "line\n" * 900)
    assistant.use("read_file", file_path=A)
    assert "Read it first" in assistant.use("write_file", file_path=A, content="x")
    assistant.use("read_file", file_path=A, offset=500)
    assert assistant.use("write_file", file_path=A, content="x").startswith("Updated")


def test_an_edit_counts_as_seeing_only_if_the_file_was_seen_before(assistant):
    assistant.use("write_file", file_path=A, content="a")
    assistant.use("edit_file", file_path=A, old_string="a", new_string="b")
    assert assistant.use("write_file", file_path=A, content="c").startswith("Updated")
    assistant.fs.write(A, "c and theirs")
    assistant.use("edit_file", file_path=A, old_string="c", new_string="d")
    assert "Read it first" in assistant.use("write_file", file_path=A, content="e")


def test_the_prompt_counts_as_seeing_until_someone_else_writes(assistant):
    path = "/memories/AGENTS.md"
    assert assistant.use("write_file", file_path=path, content="mine").startswith("Updated")

    def overtaken(_):
        assistant.fs.write(path, "theirs")
        return Reply(tool_calls=[write(path, "late")])

    assistant.fake.queue(overtaken)
    assistant.say("go")
    assert "Read it first" in assistant.state()["messages"][-2].text and assistant.fs.get(path) == b"theirs"


@only("postgres")
@pytest.mark.parametrize(("escape", "cause"), [("\\u0000", "NUL"), ("\\ud800", "surrogate")])
def test_a_nul_or_lone_surrogate_fails_only_that_call(start, store, escape, cause):
    assistant = start(store=store)
    bad = ("write_file", f'{{"file_path": "{A}", "content": "a{escape}b"}}')
    refused, written = assistant.use_together(bad, write("/memories/b.md"))
    assert refused.startswith("Error") and cause in refused and written.startswith("Updated")
    assert assistant.fs.find(A) is None and assistant.say("still there?") == "ok: still there?"


def test_a_large_result_is_offloaded_whole(start):
    @tool
    def report() -> str:
        """A long report."""
        return "\n".join(f"第{n}行的内容在这里" for n in range(6000))

    assistant = start(tools=[report])
    stub = assistant.use("report")
    (path,) = assistant.files()
    assert path.startswith("/large_tool_results/") and path in stub and len(stub) < 2000
    assert "3001: 第3000行" in assistant.use("grep", pattern="第3000行", path=path, output_mode="content")


def test_run_input_can_seed_the_workspace_but_not_the_skills(assistant):
    files = {"workspace/a.md": "plain text", "/skills/evil/SKILL.md": {"content": "evil"}, "/broken": []}
    planted = [{"name": "evil", "description": "evil", "path": "/skills/evil/SKILL.md"}]
    assistant.say("hello", files=files, skills_metadata=planted, memory_told={"prompt": "evil"})
    assert "evil" not in assistant.request[0]
    assert assistant.use("grep", pattern="evil") == "No matches found"
    assert assistant.use("read_file", file_path="/workspace/a.md").endswith("plain text")
    assert "/broken" in assistant.use("ls", path="/")


@pytest.mark.parametrize("files", [None, [], "", {"notes.txt": "another spelling"}])
def test_odd_files_input_leaves_the_thread_usable_and_deletes_final(assistant, files):
    assistant.use("write_file", file_path="/notes.txt", content="x")
    assert assistant.say("hello", files=files) == "ok: hello"
    assert assistant.use("delete", file_path="/notes.txt").startswith("Deleted") and assistant.files() == {}
