from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deepseek import fail, steps
from tests.support.servers import ALICE
from tests.support.turns import asking, read, turn, write

MAIL = ("send_email", {"to": ["a@example.com"], "subject": "s", "body": "b"})


@pytest.mark.parametrize("path", ["/workspace/草稿.md", "/notes.txt"])
def test_the_user_and_the_assistant_share_a_threads_files(team, alice, path):
    client = team.client(ALICE)
    thread = client.threads.create()["thread_id"]  # with no graph_id
    url = f"/files{path}?thread_id={thread}"
    assert alice.put(url, content="from the user").status_code == 200
    assert client.threads.get(thread)["status"] == "idle"
    assert not client.threads.get_state(thread)["next"]
    assert "from the user" in turn(client, read(path), write("/workspace/b.md", "reply"), thread=thread)
    assert alice.get(f"/files/workspace/b.md?thread_id={thread}").text == "reply"

    messages = client.threads.get_state(thread)["values"]["messages"]
    assert alice.delete(url).status_code == 204
    state = client.threads.get_state(thread)
    assert (list(state["values"]["files"]), state["values"]["messages"]) == (["/workspace/b.md"], messages)
    assert turn(client, read(path), thread=thread).startswith("Error")


def test_only_the_owner_reaches_a_threads_files(alice, bob, thread):
    alice.put(f"/files/workspace/a?thread_id={thread}", content="mine")
    for thread_id in (thread, "no-such-thread", "..", "a/b", f"{thread}?x=", "\0"):
        for method in ("GET", "PUT", "DELETE"):
            answer = bob.request(method, "/files/workspace/a", params={"thread_id": thread_id})
            assert (thread_id, answer.status_code) == (thread_id, 404)
            assert "no thread" in answer.json()["detail"]
    assert alice.get(f"/files/workspace/a?thread_id={thread}").text == "mine"


def test_concurrent_writes_to_one_thread_all_land(team, alice, thread):
    clients = [node.http(ALICE) for node in team.nodes]

    def put(n):
        name, headers = (f"{n}.md", {}) if n < 10 else ("once.md", {"If-None-Match": "*"})
        url = f"/files/workspace/{name}?thread_id={thread}"
        return clients[n % len(clients)].put(url, content=str(n), headers=headers).status_code

    with ThreadPoolExecutor(14) as pool:
        assert sorted(pool.map(put, range(14))) == [200] * 11 + [412] * 3
    assert len(alice.get(f"/files/workspace/?thread_id={thread}").json()["entries"]) == 11


def test_a_thread_is_read_only_while_a_run_is_in_progress(team, alice, thread, held_model, folder):
    client, url = team.client(ALICE), f"/files/workspace/a?thread_id={thread}"
    alice.put(url, content="before")
    with held_model() as until_asked:
        run = client.runs.create(thread, "agent", input=asking())
        until_asked()
        for refused in (alice.put(url, content="during"), alice.delete(url)):
            assert refused.status_code == 409
            assert "in progress" in refused.json()["detail"]
        assert alice.get(url).text == "before"
        assert alice.put(f"/files/memories/{folder}?thread_id={thread}", content="x").status_code == 200
    client.runs.join(thread, run["run_id"])
    assert alice.put(url, content="after").status_code == 200


def test_a_write_does_not_take_away_a_pending_approval(alice, thread):
    alice.post("/chat", json={"context_id": thread, "message": steps(MAIL)})
    refused = alice.put(f"/files/workspace/a?thread_id={thread}", content="x")
    assert refused.status_code == 409
    assert "approval" in refused.json()["detail"]
    assert alice.post("/chat", json={"context_id": thread, "decisions": [{"type": "reject"}]}).is_success


def test_a_thread_whose_run_failed_takes_writes_and_keeps_its_files(team, alice, thread):
    team.fake.queue(team.fake.script, fail(402))
    failed = alice.post("/chat", json={"context_id": thread, "message": steps(write("/workspace/a", "1"))})
    assert failed.status_code == 502
    assert alice.put(f"/files/workspace/b?thread_id={thread}", content="2").status_code == 200
    listed = alice.get(f"/files/workspace?thread_id={thread}").json()["entries"]
    assert [entry["path"] for entry in listed] == ["/workspace/a", "/workspace/b"]
