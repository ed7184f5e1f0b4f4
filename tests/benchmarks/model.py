"""The instant model, in this process or in another."""

import multiprocessing
import os
import time
from contextlib import contextmanager
from unittest.mock import patch

from tests.support.deepseek import FakeDeepSeek, obey


class InstantModel(FakeDeepSeek):
    """Holds requests to none of DeepSeek's rules, since the stock client's would all be refused."""

    seconds = 0

    def answer(self, authorization, body, size):
        if self.record:
            self.requests.append(body)
        time.sleep(self.seconds)
        return obey(body), {"prompt_tokens": 1}


@contextmanager
def recording():
    """Graphs built inside the block use this model."""
    with InstantModel() as model, patch.dict(os.environ, model.env):
        yield model


@contextmanager
def elsewhere(seconds=0):
    """The same in a process of its own, so that its CPU time is nobody's. Gives its environment."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, seconds), daemon=True)
    process.start()
    theirs.close()
    try:
        env = ours.recv()
        with patch.dict(os.environ, env):
            yield env
    finally:
        ours.close()
        process.join(10)


def _serve(parent, seconds):
    with InstantModel(record=False) as model:
        model.seconds = seconds
        parent.send(model.env)
        parent.poll(None)  # until the parent closes its end, or dies
