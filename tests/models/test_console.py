import pytest
from deepagents import create_deep_agent
from deepagents.middleware.filesystem import FilesystemMiddleware

from agent.models import build_model
from agent.settings import load_settings


def send_email(to: list[str], subject: str, body: str, cc: list[str] | None = None) -> None:
    """Send a mail."""


@pytest.fixture(scope="module")
def console():
    return build_model(load_settings({}), "console")


@pytest.fixture(scope="module")
def typed(console):
    return console.bind_tools([*FilesystemMiddleware().tools, send_email]).invoke


@pytest.mark.parametrize(
    ("line", "args"),
    [
        ("ls", {"path": "/"}),
        (" ls\u3000/skills\n", {"path": "/skills"}),
        ('ls {"path": "/记忆"}', {"path": "/记忆"}),
        ("write_file /a it's  C:\\x\n/b", {"file_path": "/a", "content": "it's  C:\\x\n/b"}),
        ('write_file "/a b" “你 好”', {"file_path": "/a b", "content": "你 好"}),
        ('write_file /a {"n": 1}', {"file_path": "/a", "content": '{"n": 1}'}),
        ("edit_file /a 'x y' \"\"", {"file_path": "/a", "old_string": "x y", "new_string": ""}),
        ("read_file /my notes.md limit=5", {"file_path": "/my notes.md", "limit": 5}),
        ("grep word /memories", {"pattern": "word", "path": "/memories"}),
        ("grep two words", {"pattern": "two words"}),
        ("grep /etc", {"pattern": "/etc"}),
        ('grep a=b / glob="* x.md"', {"pattern": "a=b", "path": "/", "glob": "* x.md"}),
        ("glob {a,b}.md", {"pattern": "{a,b}.md"}),
        ("send_email a@x,b@x 题 正 文", {"to": ["a@x", "b@x"], "subject": "题", "body": "正 文"}),
    ],
)
def test_typed_words_become_the_tools_arguments(typed, line, args):
    assert [(call["name"], call["args"]) for call in typed(line).tool_calls] == [(line.split()[0], args)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("write_file /a", "Error: Give CONTENT."),
        ('ls {"path": ', "not valid JSON"),
        ("read_file /a limit=many", "LIMIT is not valid JSON"),
        ("你好", "write_file FILE_PATH CONTENT"),
        ("", "not an assistant"),
    ],
)
def test_anything_else_gets_help_and_calls_nothing(typed, line, words):
    reply = typed(line)
    assert words in reply.text
    assert reply.tool_calls == []


def test_the_call_runs_in_the_graph_and_its_result_is_shown(console):
    agent = create_deep_agent(console)
    state = agent.invoke({"messages": ["write_file /a.md 你好", "<context>today</context>"]})
    state = agent.invoke(state | {"messages": [*state["messages"], "read_file /a.md"]})
    result, shown = state["messages"][-2:]
    assert "你好" in shown.text
    assert shown.text == result.text


def test_a_request_without_tools_gets_text(console):
    assert "no tools" in console.invoke("ls /").text
