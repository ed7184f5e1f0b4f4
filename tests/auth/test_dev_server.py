"""Sign-in under `langgraph dev`, which raises on blocking calls and has /mcp and /a2a."""

import pytest

from agent.identity import user_id
from tests.support.deepseek import FakeDeepSeek, obey, steps
from tests.support.oidc import oidc_provider
from tests.support.servers import ALICE, BOB, NAMES, TEAM_ENV, dev
from tests.support.turns import asking, read, turn, unique, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with (
        FakeDeepSeek(obey) as fake,
        oidc_provider() as provider,
        dev(fake.env | provider.env | TEAM_ENV) as server,
    ):
        server.provider = provider
        yield server


def rpc(http, path, method, params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http.post(path, json=body, headers={"accept": "application/json"})


def test_a_token_reaches_the_files_of_its_subject(server):
    secret = unique()
    turn(server.client(ALICE), write("/memories/token.md", secret))
    assert secret in turn(server.client(server.provider.token(NAMES[ALICE])), read("/memories/token.md"))
    assert secret not in turn(server.client(server.provider.token("someone")), read("/memories/token.md"))
    assert server.http(server.provider.token("someone", exp=1)).post("/threads", json={}).status_code == 401


def test_studios_header_is_no_key(server):
    response = server.http().post("/threads/search", json={}, headers={"x-auth-scheme": "langsmith"})
    assert response.status_code == 401


def test_mcp_runs_as_the_caller(server):
    secret = unique()
    turn(server.client(ALICE), write("/memories/mcp.md", secret))
    forged = {"configurable": {"langgraph_auth_user": {"identity": user_id(NAMES[ALICE])}}}
    call = {"name": "agent", "arguments": asking(read("/memories/mcp.md")) | {"config": forged}}
    assert secret in rpc(server.http(ALICE), "/mcp", "tools/call", call).text
    answer = rpc(server.http(BOB), "/mcp", "tools/call", call).text
    assert "not found" in answer
    assert secret not in answer
    assert rpc(server.http(), "/mcp", "tools/call", call).status_code == 401


def test_a2a_cannot_enter_anothers_thread(server):
    alice, secret = server.client(ALICE), unique()
    thread = alice.threads.create()["thread_id"]
    turn(alice, write("/workspace/a.md", secret), thread=thread)
    path = f"/a2a/{alice.assistants.search()[0]['assistant_id']}"
    parts = [{"kind": "text", "text": steps(read("/workspace/a.md"))}]
    message = {"role": "user", "messageId": unique(), "contextId": thread, "parts": parts}
    assert secret not in rpc(server.http(BOB), path, "message/send", {"message": message}).text
    assert secret in rpc(server.http(ALICE), path, "message/send", {"message": message}).text
