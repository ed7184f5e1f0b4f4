"""`create_deep_agent`'s options on `build_agent`, and `without`."""

import inspect
from dataclasses import dataclass
from typing import Any, NotRequired

import pytest
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import LocalShellBackend
from deepagents.graph import DeepAgentState
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware, wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from agent import build_agent, build_backend
from tests.support.deepseek import call, calls, steps
from tests.support.turns import asking, read, write

MAIL = {"to": ["wang@example.com"], "subject": "Ten", "body": "At ten."}


def offered(assistant):
    return {each["function"]["name"]: each["function"] for each in assistant.fake.requests[-1]["tools"]}


@tool
def whoami(runtime: ToolRuntime[Any, Any]) -> str:
    """Tells the context and the case."""
    return f"{runtime.context!r} {runtime.state.get('case')}"


def test_each_parameter_of_create_deep_agent_is_taken_or_explained():
    theirs, ours = (set(inspect.signature(each).parameters) for each in (create_deep_agent, build_agent))
    assert theirs - ours == {"skills", "memory"}
    assert "no `skills` or `memory`" in build_agent.__doc__


def test_name_debug_and_cache_reach_the_graph(model):
    graph = build_agent(name="clerk", debug=True, cache=(cache := InMemoryCache()))
    assert (graph.name, graph.debug, graph.cache) == ("clerk", True, cache)


def test_middleware_runs_inside_the_guard(model):
    seen = []

    @wrap_tool_call
    def audit(request, handler):
        seen.append(request.tool_call["args"]["file_path"])
        return handler(request)

    asked = [("write_file", {"file_path": path, "content": "x"}) for path in ("workspace//a", "/skills/a")]
    build_agent(middleware=[audit]).invoke(asking(*asked))
    assert seen == ["/workspace/a"]


def test_stock_middleware_takes_our_place_but_lifts_no_guard_or_pause(start):
    summaries = SummarizationMiddleware("deepseek:deepseek-flash", trigger=("messages", 500))
    assistant = start(middleware=[summaries, HumanInTheLoopMiddleware({"ls": True})])
    assert any(node.startswith("SummarizationMiddleware") for node in assistant.graph.nodes)
    for thread, pair in enumerate([("ls", {"path": "/"}), ("send_email", MAIL)]):
        assert "__interrupt__" in assistant.run(asking(pair), str(thread))
    with pytest.raises(ValueError, match="cannot be replaced"):
        start(middleware=[FilesystemMiddleware()])


def test_a_response_format_gives_a_structured_response(start):
    class Verdict(BaseModel):
        """The finding."""

        risky: bool

    assistant = start(response_format=Verdict)
    assistant.fake.queue(call("Verdict", risky=True))
    assert assistant.run({"messages": [("user", "check")]})["structured_response"] == Verdict(risky=True)
    assert not assistant.fake.rejected


def test_a_state_schema_reaches_the_tools_of_a_subagent(start):
    class State(DeepAgentState):
        case: NotRequired[str]

    assistant = start(state_schema=State, tools=[whoami], subagents=[{"name": "clerk", "description": "."}])
    job = ("task", {"subagent_type": "clerk", "description": steps(("whoami", {}))})
    assert assistant.say(steps(job), case="C-7", context={"tier": "gold"}) == "{'tier': 'gold'} C-7"


@dataclass(frozen=True)
class AsDataclass:
    tier: str


class AsModel(BaseModel):
    tier: str


class AsDict(TypedDict):
    tier: str


@pytest.mark.parametrize(
    ("schema", "shown"),
    [(AsDataclass, "AsDataclass(tier='gold'"), (AsModel, "tier='gold')"), (AsDict, "{'tier': 'gold'")],
)
@pytest.mark.slow
def test_a_context_schema_extends_ours(model, schema, shown):
    graph = build_agent(context_schema=schema, tools=[whoami])
    assert {"tier", "model", "without"} <= set(graph.get_context_jsonschema()["properties"])
    state = graph.invoke(
        asking(("whoami", {})), context={"tier": "gold", "system_prompt": "You are a clerk."}
    )
    assert shown in state["messages"][-1].text
    assert model.requests[-1]["messages"][0]["content"].startswith("You are a clerk.\n")


@pytest.mark.parametrize("where", ["build", "context"])
@pytest.mark.slow
def test_what_is_left_out_is_neither_offered_nor_named_nor_run(start, where):
    without = ["send_email", "brief", "meeting-notes", "write_todos", "delete"]
    clerk = {"name": "clerk", "description": "Files things."}
    assistant = start(subagents=[clerk], without=without if where == "build" else ())
    context = {"without": without} if where == "context" else None
    delete = ("delete", {"file_path": "/memories/AGENTS.md"})
    for pair in (
        ("send_email", MAIL),
        ("task", {"subagent_type": "brief", "description": "x"}),
        ("task", {"subagent_type": "clerk", "description": steps(delete)}),
        delete,
    ):
        assert assistant.say(steps(pair), context=context).startswith("Error")
    assert assistant.fs.find("/memories/AGENTS.md")
    tools = offered(assistant)
    assert not tools.keys() & set(without) and "read_file" in tools
    assert "- clerk" in tools["task"]["description"] and "- brief" not in tools["task"]["description"]
    for name in ("send-email", "meeting-notes", "write_todos"):
        assert name not in assistant.request[0]


def test_with_no_subagent_left_there_is_no_task_tool(start):
    assistant = start(without=["brief"])
    assistant.say("hello")
    assert "task" not in offered(assistant)


def test_a_misspelt_name_in_without_is_refused(model):
    with pytest.raises(ValueError, match="do not exist: send_mail"):
        build_agent(without=["send_mail"])


def test_permissions_bind_a_developers_tool_the_built_in_subagent_and_the_prompt(start):
    @tool
    def peek(path: str) -> str:
        """Reads."""
        return build_backend().load(path).text

    rules = [FilesystemPermission(["read", "write"], ["/memories/**", "/workspace/final/**"], "deny")]
    assistant = start(tools=[peek], permissions=rules)
    assistant.fs.write("/memories/AGENTS.md", "salary: 12345")
    job = ("task", {"subagent_type": "brief", "description": "."})
    assistant.fake.queue(calls(job), calls(write("/workspace/final/a"), read("/memories/AGENTS.md")))
    assistant.say("go")
    assert "permission denied" in assistant.use("peek", path="/memories/AGENTS.md")
    assert "12345" not in str(assistant.fake.requests) and assistant.files() == {}


@pytest.mark.parametrize("delegated", [False, True])
@pytest.mark.slow
def test_an_interrupt_rule_pauses_for_its_paths_only(start, delegated):
    rules = [FilesystemPermission(["read", "write"], ["/workspace/final/**"], "interrupt")]
    assistant = start(permissions=rules, subagents=[{"name": "clerk", "description": "."}])

    def ask(pair):
        return assistant.run(
            asking(("task", {"subagent_type": "clerk", "description": steps(pair)}) if delegated else pair)
        )

    assert "__interrupt__" not in ask(write("/workspace/draft"))
    for pair in (write("workspace//final/.a", "signed"), read("/workspace/final/.a")):
        assert "__interrupt__" in ask(pair)
        answer = assistant.run(Command(resume={"decisions": [{"type": "approve"}]}))["messages"][-1].text
    assert answer.endswith("signed")


def test_a_rule_on_reading_takes_only_its_own_paths_out_of_the_prompt(start):
    hidden = ["/memories/instructions.md", "/memories/hr/**", "/skills/meeting-notes/**"]
    assistant = start(permissions=[FilesystemPermission(["read"], hidden, "deny")])
    for path, text in {"AGENTS.md": "林晓雯", "instructions.md": "12345", "hr/layoffs.md": "x"}.items():
        assistant.fs.write(f"/memories/{path}", text)
    assistant.say("hello")
    prompt = assistant.request[0]
    assert "林晓雯" in prompt and "send-email" in prompt
    assert not any(word in prompt for word in ("12345", "layoffs", "meeting-notes"))


@pytest.mark.slow
def test_a_sandboxs_shell_is_offered_only_if_asked_for(start, tmp_path):
    sandbox = LocalShellBackend(tmp_path, virtual_mode=True)
    assert start(backend=sandbox).use("execute", command="echo hello").startswith("Error")
    assistant = start(backend=sandbox, execute=True)
    assistant.use("write_file", file_path="/a.txt", content="你好")
    assert assistant.use("execute", command="cat a.txt").startswith("你好")
    assert "execute" in offered(assistant) and "no shell" not in assistant.request[0]
    assert "does not have" in assistant.say(
        steps(("execute", {"command": "ls"})), context={"without": ["execute"]}
    )
    with pytest.raises(ValueError, match="needs a sandbox"):
        start(execute=True)
    with pytest.raises(ValueError, match="go round"):
        start(backend=sandbox, execute=True, permissions=[FilesystemPermission(["write"], ["/**"], "deny")])
