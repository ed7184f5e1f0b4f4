"""Users' own assistants, through the SDK, /chat and the command line."""

import pytest
from click.testing import CliRunner

from agent.cli import main
from agent.identity import user_id
from tests.support.deepseek_rules import text_of
from tests.support.servers import ALICE, BOB, NAMES, serve
from tests.support.turns import asking, read, unique, write

HELLO = {"messages": [{"role": "user", "content": "hello"}]}
GRAPH = """
from langchain.tools import ToolRuntime
from agent import build_agent

def tier(runtime: ToolRuntime[dict]) -> str:
    "Tells the tier."
    return f"{runtime.context['tier']} {runtime.config['configurable']['tier']}"

agent = build_agent(tools=[tier])
"""


@pytest.fixture
def hers(team):
    alice, role = team.client(ALICE), f"You are {unique()}."
    made = alice.assistants.create("agent", name=unique(), context={"system_prompt": role})
    yield made | {"role": role, "id": made["assistant_id"]}
    alice.assistants.delete(made["assistant_id"])


def role_of(team):
    return text_of(team.fake.requests[-1]["messages"][0]).partition("\n")[0]


def test_the_context_is_a_form(team, hers):
    form = team.client(ALICE).assistants.get_schemas(hers["id"])["context_schema"]
    assert list(form["properties"]) == ["system_prompt", "model", "thinking", "without", "timezone"]


def test_an_assistant_is_its_owners_alone(team, hers):
    bob, path = team.http(BOB), f"/assistants/{hers['id']}"
    thread = bob.post("/create_context").json()["context_id"]
    run = {"assistant_id": hers["id"], "input": HELLO}
    attempts = [
        bob.get(path),
        bob.get(f"{path}/schemas"),
        bob.patch(path, json={"name": "mine"}),
        bob.post(f"{path}/latest", json={"version": 1}),
        bob.delete(path),
        bob.post(f"/threads/{thread}/runs/wait", json=run),
        bob.post("/runs/crons", json=run | {"schedule": "0 0 1 1 *"}),
        bob.post("/create_context", json={"assistant_id": hers["id"]}),
        bob.post("/chat", json={"context_id": thread, "message": "hi", "assistant_id": hers["id"]}),
    ]
    assert [response.status_code for response in attempts] == [404] * len(attempts)
    again = {"graph_id": "agent", "assistant_id": hers["id"], "if_exists": "do_nothing"}
    for route, body in (("/assistants/search", {}), (f"{path}/versions", {}), ("/assistants", again)):
        assert hers["role"] not in bob.post(route, json=body).text
    assert team.fake.requests == []


def test_an_assistant_cannot_be_handed_over_or_passed_off_as_the_servers(team, hers):
    alice, path = team.http(ALICE), f"/assistants/{hers['id']}"
    assert alice.patch(path, json={"metadata": {"created_by": "system"}}).status_code == 403
    changed = alice.patch(path, json={"metadata": {"owner": user_id(NAMES[BOB])}}).json()
    assert changed["metadata"] == {"owner": user_id(NAMES[ALICE])}


def test_an_assistants_context_cannot_name_another_user(team):
    path, alice_id = f"/memories/{unique()}", user_id(NAMES[ALICE])
    team.client(ALICE).runs.wait(None, "agent", input=asking(write(path)))
    bob = team.client(BOB)
    forged = {"langgraph_auth_user": {"identity": alice_id}, "langgraph_auth_user_id": alice_id}
    made = bob.assistants.create("agent", context=forged)["assistant_id"]
    try:
        assert "not found" in bob.runs.wait(None, made, input=asking(read(path)))["messages"][-1]["content"]
    finally:
        bob.assistants.delete(made)


def test_chat_keeps_to_a_threads_assistant_until_another_is_named(team, hers):
    alice = team.http(ALICE)
    asked = alice.post("/create_context", json={"assistant_id": hers["id"]}).json() | {"message": "hi"}
    roles = []
    for choice in ({}, {}, {"assistant_id": "agent"}, {}):
        alice.post("/chat", json=asked | choice).raise_for_status()
        roles.append(role_of(team) == hers["role"])
    assert roles == [True, True, False, False]


def test_the_command_line_chooses_an_assistant_by_name(team, hers):
    chat = ["chat", "--url", team.url, "--key", ALICE, "hello", "--assistant"]
    assert CliRunner().invoke(main, [*chat, hers["name"]]).exit_code == 0 and role_of(team) == hers["role"]
    refused = CliRunner().invoke(main, [*chat, "nobody"])
    assert refused.exit_code == 1 and hers["name"] in refused.stderr


def test_a_model_that_is_not_allowed_fails_the_run_with_the_reason(team, hers):
    team.client(ALICE).assistants.update(hers["id"], context={"model": "openai:gpt-5"})
    alice = team.http(ALICE)
    asked = alice.post("/create_context", json={"assistant_id": hers["id"]}).json() | {"message": "hi"}
    assert "DEEPSHELF_MODELS" in alice.post("/chat", json=asked).json()["detail"]
    assert team.fake.requests == []


def test_erase_deletes_the_callers_assistants_only(team_on_disk):
    alice, bob = team_on_disk.client(ALICE), team_on_disk.client(BOB)
    alice.assistants.create("agent", name="hers")
    kept = bob.assistants.create("agent", name="his")["assistant_id"]
    erased = team_on_disk.http(ALICE).delete("/me", params={"confirm": user_id(NAMES[ALICE])}).json()
    assert erased["assistants"] == 1 and [each["name"] for each in alice.assistants.search()] == ["agent"]
    assert bob.assistants.get(kept)["name"] == "his"
    bob.assistants.delete(kept)


@pytest.mark.slow
def test_other_keys_of_a_context_still_reach_tools(tmp_path):
    (tmp_path / "graph.py").write_text(GRAPH)
    with serve({"DEEPSHELF_MODEL": "console"}, graph=f"{tmp_path}/graph.py:agent") as server:
        asked = {"messages": [{"role": "user", "content": "tier"}]}
        for given in ({"context": {"tier": "gold"}}, {"config": {"configurable": {"tier": "gold"}}}):
            state = server.client().runs.wait(None, "agent", input=asked, **given)
            assert "gold gold" in state["messages"][-1]["content"]
