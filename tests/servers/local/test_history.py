from tests.support.servers import ALICE, BOB
from tests.support.turns import turn, write


def test_history_gives_each_state_as_reading_it_alone_does(team_serve):
    client = team_serve.client(ALICE)
    thread = client.threads.create()["thread_id"]
    assert client.threads.get_history(thread) == []
    for n in range(2):
        turn(client, write(f"/workspace/{n}.md", f"第{n}稿"), thread=thread)
    history = client.threads.get_history(thread, limit=1000)
    assert len(history[0]["values"]["messages"]) == 8
    for state in history[::3]:
        assert state["values"] == client.threads.get_state(thread, state["checkpoint"])["values"]
    assert team_serve.http(BOB).post(f"/threads/{thread}/history", json={}).status_code == 404
