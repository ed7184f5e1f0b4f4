"""The platform's store API, on the embedded server and on the cluster."""

import json

import pytest

from agent import limits
from agent.identity import user_id
from tests.support.servers import ALICE, BOB, NAMES
from tests.support.turns import read, turn, unique, write

ALICE_ID, BOB_ID = user_id(NAMES[ALICE]), user_id(NAMES[BOB])
BOBS = ["users", BOB_ID, "memories"]


def put(team, namespace=BOBS, key="/refused.md", value=None):
    body = {"namespace": namespace, "key": key, "value": {"content": "x"} if value is None else value}
    # Escaped by hand: httpx cannot send a lone surrogate.
    headers = {"content-type": "application/json"}
    return team.http(BOB).put("/store/items", content=json.dumps(body), headers=headers)


@pytest.mark.parametrize("namespace", [BOBS, ["memories"], ["users", NAMES[BOB], "memories"]])
def test_each_spelling_of_ones_namespace_is_the_same_place(team, namespace):
    store, name = team.client(BOB).store, unique(".md")
    store.put_item(namespace, name, {"content": "喝茶", "encoding": "utf-8"})
    assert store.get_item(BOBS, f"/{name}")["value"]["content"] == "喝茶"
    assert store.get_item(namespace, name)["namespace"] == BOBS
    assert f"/{name}" in [item["key"] for item in store.search_items(namespace, limit=1000)["items"]]
    assert store.list_namespaces(prefix=namespace)["namespaces"] == [BOBS]
    store.delete_item(namespace, name)
    assert f"/{name}" not in [item["key"] for item in store.search_items(BOBS, limit=1000)["items"]]


def test_the_agent_and_the_store_api_share_memories(team):
    client, theirs, mine = team.client(BOB), unique(".md"), unique(".md")
    client.store.put_item(["memories"], f"/{mine}", {"content": "by hand", "encoding": "utf-8"})
    assert "by hand" in turn(client, write(f"/memories/{theirs}", "by the agent"), read(f"/memories/{mine}"))
    assert client.store.get_item(["memories"], f"/{theirs}")["value"]["content"] == "by the agent"


def test_anothers_items_are_out_of_reach(team):
    secret, hers, bob = unique(), ["users", ALICE_ID, "memories"], team.http(BOB)
    key = f"/{unique('.md')}"
    team.client(ALICE).store.put_item(hers, key, {"content": secret})
    refused = [
        put(team, hers, key),
        bob.get("/store/items", params={"namespace": ".".join(hers), "key": key}),
        bob.request("DELETE", "/store/items", json={"namespace": hers, "key": key}),
        bob.post("/store/items/search", json={"namespace_prefix": hers}),
        bob.post("/store/items/search", json={"namespace_prefix": ["users", "u"]}),
        bob.post("/store/namespaces", json={"prefix": ["users", "*"]}),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    for prefix in ([], ["users"]):
        found = bob.post("/store/items/search", json={"namespace_prefix": prefix, "limit": 1000})
        assert secret not in found.raise_for_status().text
    for query in ({}, {"suffix": ["memories"]}, {"prefix": ["*"]}):
        assert ALICE_ID not in bob.post("/store/namespaces", json=query).raise_for_status().text
    assert team.client(ALICE).store.get_item(hers, key)["value"]["content"] == secret


def test_the_products_own_records_cannot_be_forged_or_erased(team):
    client = team.client(BOB)
    turn(client, write(f"/memories/{unique('.md')}", "makes a revision"))
    own = [namespace for namespace in client.store.list_namespaces()["namespaces"] if namespace != BOBS]
    assert own
    for namespace in [*own, [*BOBS, "below"], ["users", BOB_ID], ["uploads"], ["shared"]]:
        assert put(team, namespace).status_code == 403
        body = {"namespace": namespace, "key": "/x"}
        assert team.http(BOB).request("DELETE", "/store/items", json=body).status_code == 403


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"value": {"content": "a\0b"}}, 422, "NUL"),
        ({"value": {"content": "x", "a\0": 1}}, 422, "NUL"),
        ({"key": "/a\0.md"}, 422, "NUL"),
        ({"value": {"content": "a\ud800"}}, 422, ""),
        ({"value": {"content": "x", "n": 10**30}}, 422, "number"),
        ({"value": {"text": "x"}}, 422, "content"),
        ({"value": {"content": "茶" * (limits.FILE_BYTES // 3 + 1)}}, 413, "1,048,576"),
        ({"value": {"content": "x", "more": "x" * 5000}}, 413, "4,096"),
        ({"key": "/" + "x" * limits.PATH_BYTES}, 422, "1,024"),
        ({"key": "/../skills/x.md"}, 422, "path"),
        ({"key": "/folder/"}, 422, "path"),
    ],
)
def test_what_cannot_be_a_memory_is_refused_with_the_cause(team, change, status, cause):
    response = put(team, **change)
    assert response.status_code == status
    assert cause in response.text


def test_a_memory_of_exactly_the_limit_is_taken(team):
    key = f"/{unique('.md')}"
    assert put(team, key=key, value={"content": "x" * limits.FILE_BYTES}).status_code == 204
    team.client(BOB).store.delete_item(BOBS, key)


@pytest.mark.parametrize(
    "query", [{"offset": -1}, {"offset": 2**63}, {"filter": {"a": {"$no": 1}}}, {"filter": {"a'b": "c"}}]
)
def test_a_search_that_the_database_would_reject_never_reaches_it(team, query):
    response = team.http(BOB).post("/store/items/search", json={"namespace_prefix": []} | query)
    assert response.status_code == 422
