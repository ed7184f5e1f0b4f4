from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from agent.servers.local.queue import Turns, user_of

NOW = datetime.now(UTC)
_ORDER = count(-10_000)


def run(user, thread=None, after=0):
    return {
        "run_id": uuid4(),
        "thread_id": thread or uuid4(),
        "status": "pending",
        "created_at": NOW + timedelta(seconds=after, microseconds=next(_ORDER)),
        "kwargs": {"config": {"configurable": {"langgraph_auth_user_id": user}}},
    }


def queued(share, *runs):
    turns = Turns(share)
    for each in runs:
        turns.add(each)
    return turns


def one_by_one(turns, now=NOW):
    """As a server with a single worker takes them."""
    while taken := turns.take(now):
        taken["status"] = "success"
        turns.finish(taken)
        yield taken


def test_waiting_users_take_turns():
    turns = queued(10, *(run("ann") for _ in range(100)), run("ben"), run("ben"), run("cai"))
    users = [user_of(taken["kwargs"]) for taken in one_by_one(turns)]
    assert sorted(users[:3]) == ["ann", "ben", "cai"]
    assert sorted(users[3:5]) == ["ann", "ben"]
    assert len(users) == 103


def test_a_user_who_keeps_coming_back_does_not_keep_another_waiting():
    turns, users = queued(10, run("ann"), run("ben")), []
    for taken in one_by_one(turns):
        users.append(user_of(taken["kwargs"]))
        if users[-1] == users[0] and len(users) < 10:
            turns.add(run(users[0]))
    assert users[0] != users[1]


def test_a_threads_runs_go_in_order_and_do_not_hold_up_the_users_other_threads():
    thread = uuid4()
    first, second, elsewhere = run("ann", thread), run("ann", thread), run("ann")
    turns = queued(10, first, second, elsewhere)
    assert [turns.take(NOW) for _ in range(3)] == [first, elsewhere, None]
    first["status"] = "interrupted"  # cancelled, but its worker has not ended
    assert turns.take(NOW) is None
    turns.finish(first)
    assert turns.take(NOW) is second


def test_a_delayed_run_waits_for_its_time_and_a_cancelled_one_never_starts():
    delayed, cancelled = run("ann", after=2), run("ann")
    turns = queued(10, delayed, cancelled)
    cancelled["status"] = "interrupted"
    assert turns.take(NOW) is None
    assert 1.9 < turns.seconds_until_due(NOW) <= 2
    assert list(one_by_one(turns, NOW + timedelta(seconds=2))) == [delayed]
