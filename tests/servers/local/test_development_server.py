import threading

import pytest

from tests.support.deepseek import FakeDeepSeek, obey
from tests.support.servers import ALICE, BOB, TEAM_ENV, dev
from tests.support.turns import asking, read, turn, write


@pytest.mark.slow
def test_langgraph_dev_keeps_to_a_users_share_and_ends_a_deleted_threads_run():
    asked, deleted = threading.Event(), threading.Event()

    def hang(body):
        asked.set()
        deleted.wait(120)
        return obey(body)

    with FakeDeepSeek(obey) as fake, dev(fake.env | TEAM_ENV | {"DEEPSHELF_RUNS_PER_USER": 1}) as server:
        alice = server.client(ALICE)
        hanging, waiting = (alice.threads.create()["thread_id"] for _ in range(2))
        fake.queue(hang)
        alice.runs.create(hanging, "agent", input=asking(write("/memories/late.md")))
        assert asked.wait(60)
        second = alice.runs.create(waiting, "agent", input=asking(read("/a")))["run_id"]
        turn(server.client(BOB), read("/a"))
        assert alice.runs.get(waiting, second)["status"] == "pending"

        alice.threads.delete(hanging)
        alice.runs.join(waiting, second)
        deleted.set()
        assert "not found" in turn(alice, read("/a"), read("/memories/late.md")).splitlines()[-1]
