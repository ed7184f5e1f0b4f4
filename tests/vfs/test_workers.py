import asyncio
import threading

import pytest

from agent.vfs.workers import keep_to, off_loop, share_of

pytestmark = pytest.mark.anyio


async def call_as(user, function):
    keep_to(share_of(user, 2))
    return await off_loop(function)


async def test_one_users_many_calls_leave_workers_for_the_next_user():
    released, started = threading.Event(), []

    def block():
        started.append(1)
        released.wait(60)

    flood = asyncio.gather(*(call_as("ann", block) for _ in range(200)))
    try:
        assert await asyncio.wait_for(call_as("ben", lambda: "read"), 30) == "read"
        assert len(started) <= 2
    finally:
        released.set()
        await flood
    assert len(started) == 200


async def test_work_that_a_call_starts_on_the_loop_does_not_wait_for_that_call():
    loop = asyncio.get_running_loop()

    def outer():
        return asyncio.run_coroutine_threadsafe(off_loop(lambda: "inner"), loop).result(30)

    assert await asyncio.gather(*(call_as("ann", outer) for _ in range(2))) == ["inner"] * 2
