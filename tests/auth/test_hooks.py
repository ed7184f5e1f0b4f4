"""A developer's own sign-in, with `build_auth` and without, on each kind of server."""

import json

import pytest
from langgraph_sdk import Auth

from agent import build_auth
from agent.identity import user_id
from tests.support.servers import TEAM_ENV, cluster, dev, serve
from tests.support.services import free_port

HOOKS = """
from langgraph_sdk import Auth
from agent import build_auth

USERS = {"session=a": "ann", "session=b": "本"}

async def by_cookie(headers):
    if headers.get("cookie") == "session=down":
        raise Auth.exceptions.HTTPException(503, "The directory is down.")
    return USERS.get(headers.get("cookie"))

ruled = build_auth(by_cookie)
bare = Auth()

@bare.authenticate
async def authenticate(headers):
    cookie = headers.get("cookie") or headers.get(b"cookie", b"").decode()
    if name := await by_cookie({"cookie": cookie}):
        return {"identity": name, "display_name": "Someone"}
    raise Auth.exceptions.HTTPException(401, "Who are you?")
"""
START = {"serve": serve, "dev": dev, "cluster": lambda env, **more: cluster(env, 1, **more)}
KINDS = [("serve", "bare"), ("serve", "ruled"), ("dev", "bare"), ("cluster", "bare"), ("cluster", "ruled")]


@pytest.fixture(
    scope="module",
    params=[pytest.param(each, marks=pytest.mark.slow) for each in KINDS],
    ids="-".join,
)
def server(request, tmp_path_factory):
    (kind, hook), folder = request.param, tmp_path_factory.mktemp("project")
    (folder / "hooks.py").write_text(HOOKS, encoding="utf-8")
    (folder / "graph.py").write_text("from agent.graph import agent")
    config = {
        "dependencies": ["."],
        "graphs": {"clerk": "./graph.py:agent"},
        "auth": {"path": f"./hooks.py:{hook}"},
        "http": {"app": "agent.api.app:app"},
    }
    (folder / "langgraph.json").write_text(json.dumps(config))
    with START[kind]({"DEEPSHELF_MODEL": "console"}, project=folder / "langgraph.json") as started:
        started.is_bare = hook == "bare"
        yield started


def as_user(server, session):
    http = server.http()
    http.headers["cookie"] = f"session={session}"
    return http


def test_an_upload_is_its_owners_alone(server):
    ann, ben = as_user(server, "a"), as_user(server, "b")
    ann.put("/files/uploads/pay.txt", content="secret").raise_for_status()
    assert ann.get("/files/uploads/pay.txt").text == "secret"
    assert ben.get("/files/uploads/pay.txt").status_code == 404
    assert server.http().get("/files/uploads/pay.txt").status_code == 401
    me = ben.get("/me").json()
    assert (me["user"], me["name"], me["sign_in"], me["graph"]) == (user_id("本"), "本", True, "clerk")


def test_the_routes_and_the_runs_agree_on_who_is_calling(server):
    ann = as_user(server, "a")
    ann.put("/files/memories/a.md", content="from the route").raise_for_status()
    asked = {"message": "read_file /memories/a.md", **ann.post("/create_context").json()}
    assert "from the route" in ann.post("/chat", json=asked).json()["reply"]


def test_studios_header_is_no_way_round_the_hook(server):
    for method, path in (("GET", "/files/uploads/"), ("POST", "/threads/search")):
        assert (
            server.http().request(method, path, json={}, headers={"x-auth-scheme": "langsmith"}).status_code
            == 401
        )


def test_an_outage_is_503_on_our_routes_and_on_the_platforms(server):
    http = as_user(server, "down")
    for response in (http.get("/me"), http.post("/threads", json={})):
        assert (response.status_code, response.json()["detail"]) == (503, "The directory is down.")


def test_a_bare_hook_is_warned_of_and_erases_no_one_elses_threads(server):
    ann, ben = as_user(server, "a"), as_user(server, "b")
    thread = ann.post("/create_context").json()["context_id"]
    assert ("agent.build_auth" in server.log) == server.is_bare
    assert ben.delete("/me", params={"confirm": user_id("本")}).status_code == (
        409 if server.is_bare else 200
    )
    assert ann.get(f"/threads/{thread}").status_code == 200
    assert server.is_bare or ben.get(f"/threads/{thread}").status_code == 404


@pytest.mark.slow
def test_a_key_set_outage_is_503():
    oidc = {"JWKS_URL": f"http://127.0.0.1:{free_port()}/", "JWT_ISSUER": "i", "JWT_AUDIENCE": "a"}
    with serve(TEAM_ENV | {f"DEEPSHELF_{name}": value for name, value in oidc.items()}) as server:
        http = server.http("a.b.c")
        assert [http.get("/me").status_code, http.post("/threads", json={}).status_code] == [503, 503]


@pytest.mark.anyio
@pytest.mark.parametrize("answer", [None, "", " ", {"identity": "ann"}, True, "a\0b"])
async def test_build_auth_refuses_whatever_is_not_a_name(answer):
    async def authenticate(headers):
        assert headers == {"x-user": "ann"}
        return answer

    with pytest.raises(Auth.exceptions.HTTPException) as caught:
        await build_auth(authenticate).identify({b"X-User": b"ann"})
    assert caught.value.status_code == 401
