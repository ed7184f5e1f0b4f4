"""What Studio and MCP clients ask of `langgraph dev`, started with no key and no .env."""

import pytest

from tests.support.servers import dev

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with dev() as started:
        yield started


def test_studio_gets_its_schemas_and_drawing(server):
    client = server.client()
    (assistant,) = client.assistants.search(graph_id="agent")
    schemas = client.assistants.get_schemas(assistant["assistant_id"])
    assert set(schemas["input_schema"]["properties"]) == {"messages", "files"}
    assert {"messages", "files", "todos"} <= set(schemas["output_schema"]["properties"])
    assert "messages" in schemas["state_schema"]["properties"]
    drawing = client.assistants.get_graph(assistant["assistant_id"], xray=True)
    assert {"model", "tools"} <= {node["id"] for node in drawing["nodes"]}


def test_mcp_lists_the_agent(server):
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}
    answer = server.http().post("/mcp", json=asked, headers={"accept": "application/json, text/event-stream"})
    (tool,) = answer.json()["result"]["tools"]
    assert tool["name"] == "agent" and "messages" in tool["inputSchema"]["properties"]


def test_the_console_runs_typed_calls_and_says_how_to_set_a_key(server):
    client = server.client()
    typed = {"messages": [{"role": "user", "content": "write_file /memories/a.md hello there"}]}
    state = client.runs.wait(client.threads.create()["thread_id"], "agent", input=typed)
    assert "DEEPSEEK_API_KEY" in state["messages"][-1]["content"]
    assert client.store.get_item(["users", "local", "memories"], "/a.md")["value"]["content"] == "hello there"
    assert server.http().get("/me").json()["model"] == "console"
    assert "Blocking call" not in server.log
