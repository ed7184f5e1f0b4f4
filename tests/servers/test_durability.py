"""One server is stopped, the next is killed, and the third must have everything that they acknowledged."""

import sqlite3
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.deepseek import FakeDeepSeek, fail, obey
from tests.support.servers import ALICE, BOB, TEAM_ENV, serve
from tests.support.turns import asking, read, turn, write

pytestmark = pytest.mark.slow

MAIL = ("send_email", {"to": ["li@example.com"], "subject": "周报", "body": "见附件"})


def forget_the_end_of_the_run(folder, thread):
    """As if the kill had come between the run's last checkpoint and the saving of its thread."""
    busy = "json_set(CAST(json AS TEXT), '$.status', 'busy', '$.interrupts', json('{}'))"
    with closing(sqlite3.connect(folder / "checkpoints.sqlite")) as database, database:
        assert (
            database.execute(
                f"UPDATE records SET json = {busy} WHERE kind = 'threads' AND id = ?", [thread]
            ).rowcount
            == 1
        )


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    folder, it = tmp_path_factory.mktemp("data"), SimpleNamespace()
    stalled, killed = threading.Event(), threading.Event()

    def script(body):
        if body["messages"][-1]["role"] == "tool" and "stall.md" in str(body["messages"][-1]):
            stalled.set()
            killed.wait(120)
        return obey(body)

    with FakeDeepSeek(script) as fake:
        env = fake.env | TEAM_ENV
        with serve(env, folder) as server:
            client = server.client(ALICE)
            it.deleted, it.worked = (client.threads.create()["thread_id"] for _ in range(2))
            turn(client, write("/workspace/draft.md", "草稿"), thread=it.worked)
        with serve(env, folder) as server:
            client = server.client(ALICE)
            it.cut_off, it.paused, it.just_paused = (client.threads.create()["thread_id"] for _ in range(3))
            client.runs.create(it.cut_off, "agent", input=asking(write("/workspace/stall.md", "half")))
            for thread in (it.paused, it.just_paused):
                client.runs.wait(thread, "agent", input=asking(MAIL))
            turn(client, write("/memories/tea.md", "龙井"), thread=it.worked)
            assert stalled.wait(60)
            it.failed = client.threads.create()["thread_id"]
            fake.queue(fail(402, "Insufficient Balance"))
            it.failed_run = client.runs.create(it.failed, "agent", input=asking(read("/a")))["run_id"]
            it.failure = client.runs.join(it.failed, it.failed_run)
            it.assistant = client.assistants.create("agent", name="法务")["assistant_id"]
            it.assistant = client.assistants.update(it.assistant, context={"system_prompt": "审合同"})
            client.assistants.delete(client.assistants.create("agent", name="gone")["assistant_id"])
            it.cron = client.crons.create("agent", schedule="0 0 1 1 *", input=asking(read("/a")))
            client.threads.delete(it.deleted)
            client.threads.update(it.worked, metadata={"title": "周报"})
            it.record = client.threads.get(it.worked)
            client.store.put_item(["memories"], "/last.md", {"content": "just now"})
            it.newest = client.threads.create(metadata={"title": "new"})
            server.kill()
            killed.set()
        forget_the_end_of_the_run(folder, it.just_paused)
        with serve(env, folder) as it.server:
            it.client = it.server.client(ALICE)
            yield it


def test_memories_are_there(after):
    results = turn(after.client, read("/memories/tea.md"), read("/memories/last.md"))
    assert "龙井" in results
    assert "just now" in results


def test_a_thread_keeps_its_record_and_its_files(after):
    assert after.client.threads.get(after.worked) == after.record
    assert "草稿" in turn(after.client, read("/workspace/draft.md"), thread=after.worked)


def test_a_thread_made_a_moment_before_is_there_and_still_private(after):
    thread = after.newest["thread_id"]
    assert after.client.threads.get(thread) == after.newest
    assert after.server.http(BOB).get(f"/threads/{thread}").status_code == 404
    assert after.server.http(BOB).post("/threads", json={"thread_id": thread}).status_code == 409


def test_a_deleted_thread_stays_deleted(after):
    assert after.server.http(ALICE).get(f"/threads/{after.deleted}").status_code == 404


@pytest.mark.parametrize("name", ["paused", "just_paused"])
def test_a_pending_approval_can_be_answered(after, name):
    paused = getattr(after, name)
    thread = after.client.threads.get(paused)
    assert thread["status"] == "interrupted"
    assert "li@example.com" in str(thread["interrupts"])
    command = {"resume": {"decisions": [{"type": "approve"}]}}
    state = after.client.runs.wait(paused, "agent", command=command)
    [result] = [message for message in state["messages"] if message["type"] == "tool"]
    assert result["status"] == "success"
    assert after.client.threads.get(paused)["status"] == "idle"


def test_a_thread_whose_run_was_cut_off_says_so_and_goes_on(after):
    assert after.client.threads.get(after.cut_off)["status"] == "error"
    [run] = after.client.runs.list(after.cut_off)
    assert run["status"] == "error"
    assert "server stopped" in after.client.runs.join(after.cut_off, run["run_id"])["__error__"]["message"]
    assert "half" in turn(after.client, read("/workspace/stall.md"), thread=after.cut_off)


def test_a_failed_run_still_says_why(after):
    assert "balance" in after.failure["__error__"]["message"]
    assert [run["status"] for run in after.client.runs.list(after.failed)] == ["error"]
    assert after.client.runs.join(after.failed, after.failed_run) == after.failure


def test_a_users_assistant_is_there_with_its_versions_and_a_deleted_one_is_not(after):
    own = [
        each for each in after.client.assistants.search() if each["metadata"].get("created_by") != "system"
    ]
    assert own == [after.assistant]
    assert len(after.client.assistants.get_versions(after.assistant["assistant_id"])) == 2


def test_a_cron_is_there(after):
    assert after.client.crons.search() == [after.cron]
    assert after.server.client(BOB).crons.search() == []
