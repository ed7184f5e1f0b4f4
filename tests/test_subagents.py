import json

import pytest
from deepagents.middleware.filesystem import FilesystemPermission

from tests.support.assistant import is_summary
from tests.support.deepseek import fail, obey, say, steps
from tests.support.deepseek_rules import text_of
from tests.support.turns import write


def task(*pairs, kind="brief"):
    return ("task", {"subagent_type": kind, "description": steps(*pairs)})


@pytest.fixture(autouse=True)
def subagents_obey(model):
    """A brief's task ends with the name of its file, which is no step."""

    def script(body):
        body = json.loads(json.dumps(body))
        for message in body["messages"]:
            if message["role"] == "user":
                message["content"] = text_of(message).partition("\n\nSave the brief")[0]
        return say("The summary.") if is_summary(body) else obey(body)

    model.script = script


def test_brief_knows_the_users_preferences_but_not_the_conversation(assistant):
    assistant.fs.write("/memories/preferences.md", "简报不要用感叹号")
    assistant.say("a private aside")
    assistant.use_together(task(write("/workspace/brief.md")))
    (asked, *_) = [
        body for body in assistant.fake.requests if "five lines for" in text_of(body["messages"][0])
    ]
    assert "简报不要用感叹号" in text_of(asked["messages"][0]) and "aside" not in json.dumps(asked)
    assert not {"task", "send_email", "restore_file"} & {each["function"]["name"] for each in asked["tools"]}


@pytest.mark.parametrize(
    "path", ["/memories/a.md", "/memories/.a", "/skills/.n/SKILL.md", "/.notes", "/uploads/a"]
)
def test_brief_writes_nowhere_but_the_workspace(assistant, path):
    (result,) = assistant.use_together(task(write(path)))
    assert result.startswith(f"Error: {path}") and "permission denied" in result
    assert assistant.files() == {} and assistant.fs.find(path) is None


@pytest.mark.parametrize("storage", ["platform", "disk"])
def test_parallel_briefs_each_get_their_own_file(start, storage):
    assistant = start(STORAGE=storage)
    briefs = [task(write("/workspace/brief.md", f"brief {n}")) for n in range(5)]
    results = assistant.use_together(*briefs, write("/workspace/brief-2.md", "the parent's"))
    names = ["brief.md", "brief-3.md", "brief-4.md", "brief-5.md", "brief-6.md", "brief-2.md"]
    for name, result, text in zip(
        names, results, [*(f"brief {n}" for n in range(5)), "the parent's"], strict=True
    ):
        assert result.endswith(f"/workspace/{name}")
        assert assistant.use("read_file", file_path=f"/workspace/{name}").endswith(text)


def test_a_subagent_undoes_no_write_beside_it_and_its_delete_holds(assistant):
    assistant.use_together(write("/workspace/a", "old"), write("/workspace/b"), write("/workspace/c"))
    assistant.use_together(
        write("/workspace/a", "new"),
        ("delete", {"file_path": "/workspace/c"}),
        task(("delete", {"file_path": "/workspace/b"}), write("/workspace/.d")),
    )
    assert assistant.files() == {"/workspace/a": "new", "/workspace/.d": "x"}


def test_of_parallel_changes_to_one_file_only_the_one_that_is_kept_is_acknowledged(assistant):
    results = assistant.use_together(*(task(write("/workspace/shared", str(n))) for n in range(5)))
    (winner,) = [n for n, result in enumerate(results) if not result.startswith("Error")]
    assert assistant.files() == {"/workspace/shared": str(winner)}
    beside, _ = assistant.use_together(
        task(write("/workspace/shared", "late")), write("/workspace/shared", "direct")
    )
    assert beside.startswith("Error") and assistant.files() == {"/workspace/shared": "direct"}


def test_a_subagents_failure_is_a_result_not_the_end_of_the_run(assistant):
    assistant.fake.queue(obey, fail(402, "Insufficient Balance"))
    result = assistant.use("task", subagent_type="brief", description="x")
    assert result.startswith("Error") and "balance" in result


def test_a_subagent_that_runs_out_of_calls_reports_an_error(start):
    (result,) = start(MAX_MODEL_CALLS=2).use_together(task(*[("ls", {"path": "/"})] * 3))
    assert result.startswith("Error: Stopped after 2")


def test_a_given_subagent_keeps_the_mount_rules_and_its_own(start):
    rules = [FilesystemPermission(["read", "write"], ["/memories/**"], "deny")]
    assistant = start(subagents=[{"name": "clerk", "description": "Files things.", "permissions": rules}])
    assistant.fs.write("/memories/AGENTS.md", "salary: 12345")
    pairs = [
        write("/skills/.n/x"),
        write("/memories/.d/x"),
        ("read_file", {"file_path": "/memories/AGENTS.md"}),
        write("/notes"),
    ]
    (result,) = assistant.use_together(task(*pairs, kind="clerk"))
    assert result.count("permission denied") == 3 and assistant.files() == {"/notes": "x"}
    assert "12345" not in json.dumps(assistant.fake.requests[-2])
