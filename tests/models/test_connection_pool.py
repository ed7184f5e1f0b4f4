import os
import subprocess
import sys

import pytest

from tests.support.deepseek import FakeDeepSeek

SCRIPT = """
import asyncio
from agent.models import build_model
from agent.settings import load_settings

model = build_model(load_settings())
for stream in (False, False, True, True):
    print(asyncio.run(model.ainvoke("hello", stream=stream)).text)
"""


@pytest.mark.slow
def test_one_model_serves_one_event_loop_after_another():
    # A process of its own: the connections that the closed loops leave behind would warn in this one.
    with FakeDeepSeek(record=False) as fake:
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], env=os.environ | fake.env, capture_output=True, text=True
        )
    assert (done.stdout.split(), done.stderr) == (["ok"] * 4, "")
