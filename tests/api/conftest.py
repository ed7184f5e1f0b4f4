import threading
from contextlib import contextmanager

import pytest

from tests.support.deepseek import say
from tests.support.servers import ALICE, BOB
from tests.support.turns import eventually, unique


@pytest.fixture
def alice(team):
    return team.http(ALICE)


@pytest.fixture
def bob(team):
    return team.http(BOB)


@pytest.fixture
def thread(alice):
    return alice.post("/create_context").json()["context_id"]


@pytest.fixture
def folder():
    """A name that no other test uses on the shared servers."""
    return unique()


@pytest.fixture
def held_model(team):
    """Within it, the model's next reply waits. It gives a function that waits until the model is asked."""

    @contextmanager
    def hold():
        asked, released = threading.Event(), threading.Event()

        def reply(_):
            asked.set()
            released.wait(120)
            return say("released")

        team.fake.queue(reply)
        try:
            yield lambda: eventually(asked.is_set)
        finally:
            released.set()

    return hold
