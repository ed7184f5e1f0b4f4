import threading

import pytest

from tests.support.deepseek import obey


class Hold:
    """The model does not answer a message that has the word HOLD until `release` is called."""

    def __init__(self):
        self.arrived = []
        self._released = threading.Event()
        self.release = self._released.set

    def __call__(self, body):
        if "HOLD" in (last := str(body["messages"][-1]["content"])):
            self.arrived.append(last)
            self._released.wait(120)
        return obey(body)


@pytest.fixture
def hold_on(monkeypatch):
    def install(fake):
        monkeypatch.setattr(fake, "script", hold)
        return hold

    hold = Hold()
    yield install
    hold.release()


@pytest.fixture
def hold(team, hold_on):
    return hold_on(team.fake)
