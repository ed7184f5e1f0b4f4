"""Many users against a real server, with Deepshelf's graph and with the stock one."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import httpx

from tests.benchmarks import model, stacks, tables
from tests.benchmarks.stacks import OURS, STACKS, STOCK
from tests.benchmarks.timing import alternating
from tests.benchmarks.turns import MEMORY
from tests.support import servers
from tests.support.deepseek import steps

USERS, TURNS = 50, 20
# Each user talks in two threads at once, or no edit could be lost.
THREADS = 2
SERVERS = {"`deepshelf serve`": servers.serve, "a cluster of two processes": servers.cluster}

_GRAPHS = {STOCK: f"{Path(__file__).with_name('stock_graph.py')}:agent", OURS: None}
_ITEM = {"namespace": ["memories"], "key": "/AGENTS.md"}


class Conversation:
    def __init__(self, node, key):
        self.key, self._http = key, node.http(key)
        self._thread = self._post("/threads", {})["thread_id"]
        self.seconds, self.acknowledged, self.errors = [], [], []

    def reset_memory(self):
        value = {"content": MEMORY, "encoding": "utf-8"}
        self._http.put("/store/items", json=_ITEM | {"value": value}).raise_for_status()

    def lost(self):
        item = self._http.get("/store/items", params=_ITEM).raise_for_status().json()
        return len(set(self.acknowledged) - set(item["value"]["content"].splitlines()))

    def talk(self, numbers):
        """Every other turn saves a fact, and the rest only get a reply."""
        for number in numbers:
            fact = None if number % 2 else f"- Fact {number} from {self._thread}"
            text = steps(("edit_file", stacks.adding(fact))) if fact else f"Question {number}"
            started = time.perf_counter()
            reply = self._say(text)
            self.seconds.append(time.perf_counter() - started)
            if not reply.startswith("Successfully replaced" if fact else f"ok: {text}"):
                self.errors.append(reply)
            elif fact:
                self.acknowledged.append(fact)

    def _say(self, text):
        run = {"assistant_id": "agent", "input": {"messages": [{"role": "user", "content": text}]}}
        try:
            state = self._post(f"/threads/{self._thread}/runs/wait", run)
        except (httpx.HTTPError, ValueError) as error:
            return repr(error)
        return state["messages"][-1]["content"] if state.get("messages") else repr(state)

    def _post(self, path, body):
        return self._http.post(path, json=body).raise_for_status().json()


class Crowd:
    """All users of one server. In a cluster, a user's threads go to different processes."""

    def __init__(self, server, keys):
        self._server, self._rates = server, []
        for node in server.nodes:
            first = Conversation(node, keys[0])
            first.reset_memory()
            first.talk(range(2))  # imports and connections
            assert not first.errors, f"{first.errors}\n{node.log[-3000:]}"
        nodes = (server.nodes * THREADS)[:THREADS]
        self._conversations = [Conversation(node, key) for key in keys for node in nodes]
        for conversation in self._conversations[::THREADS]:
            conversation.reset_memory()
        self._memory_at_start = self._memory()

    def talk(self, numbers):
        started = time.perf_counter()
        with ThreadPoolExecutor(len(self._conversations)) as pool:
            list(pool.map(lambda conversation: conversation.talk(numbers), self._conversations))
        self._rates.append(len(self._conversations) * len(numbers) / (time.perf_counter() - started))
        return self._rates[-1]

    def figures(self):
        seconds = [each for conversation in self._conversations for each in conversation.seconds]
        return {
            "turns": len(seconds),
            "rate": median(self._rates),
            "p50": median(seconds),
            "p95": quantiles(seconds, n=20, method="inclusive")[-1],
            "memory_at_start": self._memory_at_start,
            "memory_at_end": self._memory(),
            "errors": [error for conversation in self._conversations for error in conversation.errors],
            "edits": sum(len(conversation.acknowledged) for conversation in self._conversations),
            "lost": sum(conversation.lost() for conversation in self._conversations),
        }

    def _memory(self):
        """Resident bytes of the server's processes, without PostgreSQL and Redis."""
        command = ["ps", "-o", "rss=", "-p", ",".join(map(str, self._server.pids))]
        return 1024 * sum(map(int, subprocess.check_output(command).split()))


def measure(launch, users=USERS, turns=TURNS):
    """Figures for each stack. Both servers are up throughout, and get the crowd in alternate rounds."""
    keys = [f"key-{number}" for number in range(users)]
    with model.elsewhere() as env, ExitStack() as running:
        env = env | {
            "DEEPSHELF_API_KEYS": ",".join(f"user-{key}:{key}" for key in keys),
            "PYTHONPATH": servers.ROOT,
        }
        crowds = {s: Crowd(running.enter_context(launch(env, graph=_GRAPHS[s])), keys) for s in STACKS}
        for done, first in enumerate(range(0, turns // THREADS, 2)):
            for stack in alternating(STACKS, done):
                rate = crowds[stack].talk(range(first, first + 2))
                print(f"(round {done + 1}, {stack}: {rate:.1f} turns per second)", file=sys.stderr)
        return {stack: crowd.figures() for stack, crowd in crowds.items()}


def report():
    for name, launch in SERVERS.items():
        if launch is servers.cluster:
            servers.needs_cluster()
        stock, ours = measure(launch).values()
        header = ["Measure", *STACKS, "Ratio", "Target", "Result"]
        tables.show(f"{USERS} users of {TURNS} turns against {name}:", header, _rows(stock, ours))
        for error in sorted({*stock["errors"], *ours["errors"]})[:5]:
            print(f"A turn failed: {error[:500]}", file=sys.stderr)


def _rows(stock, ours):
    def compared(name, key, spell, target=("", "")):
        return [name, spell(stock[key]), spell(ours[key]), f"{ours[key] / stock[key]:.2f}x", *target]

    def counted(name, key, spell):
        return [name, spell(stock), spell(ours), "", "0", tables.verdict(not ours[key])]

    fast_enough = ("at least 0.9x", tables.verdict(ours["rate"] >= 0.9 * stock["rate"]))
    return [
        compared("Turns per second", "rate", "{:.1f}".format, fast_enough),
        compared("p50", "p50", "{:.1f} s".format),
        compared("p95", "p95", "{:.1f} s".format),
        compared("Memory at the start", "memory_at_start", tables.size),
        compared("Memory at the end", "memory_at_end", tables.size),
        counted("Errors", "errors", lambda found: f"{len(found['errors'])} of {found['turns']:,}"),
        counted("Lost edits", "lost", lambda found: f"{found['lost']} of {found['edits']:,}"),
    ]
