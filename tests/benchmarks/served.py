"""What the benchmarks of a running server share."""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import servers
from tests.support.services import free_port

HEADER = ["Measure", "Base", "Deepshelf", "Ratio", "Target", "Result"]


def signed_in(users):
    """The keys of this many users, and the setting that admits them."""
    keys = [f"key-{number}" for number in range(users)]
    return keys, {"DEEPSHELF_API_KEYS": ",".join(f"user-{key}:{key}" for key in keys)}


@contextmanager
def untouched(env):
    """The stock graph on `langgraph dev`, ten jobs at once. Of Deepshelf it has only the sign-in."""
    config = {
        "dependencies": ["."],
        "graphs": {"agent": f"{Path(__file__).with_name('stock_graph.py')}:agent"},
        "auth": {"path": f"{servers.ROOT}/agent/auth/__init__.py:auth"},
    }
    port = free_port()
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--port", str(port), "--no-browser"]
    command += ["--no-reload", "--allow-blocking", "--n-jobs-per-worker", "10"]
    with tempfile.TemporaryDirectory(prefix="deepshelf-bench-") as folder:
        Path(folder, "langgraph.json").write_text(json.dumps(config))
        env = env | {"PYTHONPATH": servers.ROOT, "LOG_LEVEL": "WARNING"}
        with servers.Server(command, port, env, Path(folder)) as server:
            yield server.wait_until_ready()


def cpu_clock(server):
    """Linux's clock for the CPU time of another process."""
    return lambda: time.clock_gettime(~server.process.pid << 3 | 2)


class Thread:
    def __init__(self, http):
        self.http, self.turns = http, 0
        self.path = "/threads/" + http.post("/threads", json={}).raise_for_status().json()["thread_id"]

    def turn(self, **more):
        """One question of about 150 characters, and one reply of the same length."""
        self.turns += 1
        text = f"Question {self.turns}: " + "What did we agree on the budget? 预算是怎么定的？" * 3
        run = {"assistant_id": "agent", "input": {"messages": [{"role": "user", "content": text}], **more}}
        state = self.http.post(f"{self.path}/runs/wait", json=run).raise_for_status().json()
        assert state.get("messages", [{}])[-1].get("content") == f"ok: {text}", str(state)[-500:]
