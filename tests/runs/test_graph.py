import operator
import threading
from contextlib import suppress
from typing import Annotated, NotRequired

import httpx
import pytest
from langchain.agents.middleware import AgentState
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send

from agent.runs.graph import guarded
from tests.runs.junk import Junk
from tests.support.assistant import Assistant
from tests.support.deepseek import call, calls, say
from tests.support.servers import ALICE
from tests.support.turns import eventually, read, turn, write

BOT = {"role": "bot", "content": "x"}


def unguarded(graph):
    """The graph as it is compiled, which stores whatever it is sent."""
    fields = {name: value for name, value in vars(graph).items() if name != "__orig_class__"}
    return CompiledStateGraph(**fields | {"channels": graph.channels | graph.builder.channels})


def send(graph, thread, way, given):
    config = {"configurable": {"thread_id": thread}}
    if way == "command" and isinstance(target := given.get("goto"), dict):
        given = {"goto": Send(target["node"], target["input"])}
    elif way == "command" and isinstance(given.get("update"), list):
        given = {"update": [tuple(each) if isinstance(each, list) else each for each in given["update"]]}
    with suppress(Exception):
        if way == "state":
            graph.update_state(config, **given)
        else:
            graph.invoke(Command(**given) if way == "command" else given, config)


def assert_works(assistant, thread):
    config = {"configurable": {"thread_id": thread}}
    assistant.graph.get_state(config)
    assistant.use("write_file", thread=thread, file_path="/workspace/z.md", content="z")
    assert assistant.state(thread)["files"]["/workspace/z.md"]["content"] == "z"


@pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(4, 80), marks=pytest.mark.slow)], ids=["few", "many"]
)
@pytest.mark.parametrize("stored", [False, True], ids=["refused", "already stored"])
def test_after_any_json_as_input_command_or_update_the_next_turn_works(model, seeds, stored):
    assistant = Assistant(model)
    graph = unguarded(assistant.graph) if stored else assistant.graph
    for seed in seeds:
        junk, thread = Junk(seed, graph.channels), f"seed {seed}"
        print(thread)
        if seed % 2:
            assistant.run({"messages": [{"role": "user", "content": "hello", "id": "m1"}]}, thread)
        for _ in range(4):
            send(graph, thread, *junk.request())
        assert_works(assistant, thread)


@pytest.mark.parametrize(
    ("way", "given"),
    [
        ("command", {"update": {"messages": [BOT]}}),
        ("input", {"messages": [None]}),
        ("command", {"update": [["todos", []], ["todos", []], ["jump_to", 1], ["jump_to", 2]]}),
        ("command", {"update": {"messages": [{"role": "assistant", "content": [{"type": []}]}]}}),
        ("state", {"values": {"conversation_summary": {"last_message": "m1", "text": "", "archives": []}}}),
        ("state", {"values": {"memory_told": "x"}}),
        ("state", {"values": {"withheld_messages": 5}}),
    ],
)
def test_a_thread_that_bad_input_had_killed_opens_with_its_messages(model, way, given):
    assistant = Assistant(model)
    assistant.run({"messages": [{"role": "user", "content": "hello", "id": "m1"}]})
    send(unguarded(assistant.graph), "t1", way, given)
    assert_works(assistant, "t1")
    assert assistant.request[1:3] == ["hello", "ok: hello"]


def test_a_write_that_a_developers_own_key_rejects_is_left_behind():
    class State(AgentState):
        total: NotRequired[Annotated[int, operator.add]]

    builder = StateGraph(State).add_node("count", lambda _: {"total": 1}).add_edge(START, "count")
    graph, config = guarded(builder.compile(InMemorySaver())), {"configurable": {"thread_id": "t1"}}
    graph.invoke({"messages": []}, config)
    with pytest.raises(TypeError):
        graph.invoke(Command(update={"total": "x"}), config)
    assert graph.invoke({"messages": []}, config)["total"] == 2


def test_a_server_refuses_bad_input_with_its_cause_and_makes_no_run(team):
    client = team.client(ALICE)
    thread = client.threads.create()["thread_id"]
    turn(client, write("/workspace/a.md", "kept"), thread=thread)
    for request, cause in [
        (lambda: client.runs.wait(thread, "agent", command={"update": {"messages": [BOT]}}), "'bot'"),
        (lambda: list(client.runs.stream(thread, "agent", input={"messages": [None]})), "not a message"),
        (lambda: client.threads.update_state(thread, {"memory_told": 5}), "wrong shape"),
    ]:
        with pytest.raises(httpx.HTTPStatusError, match=cause) as raised:
            request()
        assert raised.value.response.status_code == 422
    assert len(client.runs.list(thread)) == 1
    assert "kept" in turn(client, read("/workspace/a.md"), thread=thread)


def test_an_mcp_client_gets_an_error_result(team_serve):
    params = {"name": "agent", "arguments": {"messages": [BOT]}}
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    accept = {"accept": "application/json, text/event-stream"}
    result = team_serve.http(ALICE).post("/mcp", json=asked, headers=accept).json()["result"]
    assert result["isError"] and "BadInputError" in result["content"][0]["text"]


def test_after_any_json_sent_to_a_server_the_next_turn_works(team):
    client, http = team.client(ALICE), team.http(ALICE)
    for seed in range(3):
        junk, thread = Junk(seed), client.threads.create(graph_id="agent")["thread_id"]
        for way, given in [junk.request() for _ in range(4)]:
            route, body = ("state", given) if way == "state" else ("runs/wait", {way: given})
            http.post(f"/threads/{thread}/{route}", json=body | {"assistant_id": "agent"})
        client.threads.get_state(thread)
        assert f"seed {seed}" in turn(
            client, write("/workspace/z.md", f"seed {seed}"), read("/workspace/z.md"), thread=thread
        )


@pytest.fixture
def stopped(team):
    """A thread whose run was cancelled in a subagent, after a call beside it had finished."""
    client, asked, released = team.client(ALICE), threading.Event(), threading.Event()
    thread = client.threads.create()["thread_id"]

    def hang(_):
        asked.set()
        released.wait(120)
        return say("too late")

    task = ("task", {"subagent_type": "brief", "description": "the subagent's task"})
    team.fake.queue(calls(write("/workspace/a.md", "kept"), task), call("ls", path="/"), hang)
    given = {"messages": [{"role": "user", "content": "go"}]}
    run = client.runs.create(thread, "agent", input=given, stream_subgraphs=True)
    try:
        eventually(lambda: asked.is_set() and client.threads.get_state(thread)["values"].get("files"))
        client.runs.cancel(thread, run["run_id"], wait=True)
        eventually(lambda: client.threads.get(thread)["status"] != "busy")
        yield client, thread
    finally:
        released.set()


def test_a_stopped_run_keeps_its_finished_calls_for_a_plain_client(stopped):
    client, thread = stopped
    assert "kept" in turn(client, read("/workspace/a.md"), thread=thread)
    messages = client.threads.get_state(thread)["values"]["messages"]
    assert [(m["name"], m["status"]) for m in messages[2:4]] == [("write_file", "success"), ("task", "error")]


def test_a_state_update_after_a_stop_keeps_them_too(stopped):
    client, thread = stopped
    updated = client.threads.update_state(thread, {"files": {"/workspace/b.md": "b"}})
    resumed = client.runs.wait(thread, "agent", checkpoint=updated["checkpoint"])
    assert resumed["messages"][-1]["content"] == "ok: go"
    assert "kept" in turn(client, read("/workspace/a.md"), thread=thread)


def test_the_threads_record_never_shows_a_subagents_messages(stopped, team):
    client, thread = stopped
    messages = (client.threads.get(thread).get("values") or {}).get("messages", [])  # Aegra's has no values
    assert [message["content"] for message in messages[:1]] == (["go"] if team.kind == "serve" else [])
