"""What a turn costs on `deepshelf serve` as its thread grows, and as other users' threads do."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import model, tables
from tests.benchmarks.served import HEADER, Thread, cpu_clock, signed_in
from tests.benchmarks.timing import alternating, interleaved, timed
from tests.support.servers import serve

# Messages are snapshotted about this often, and a turn's cost rises from one snapshot to the next.
_WINDOW = 25
_FILE = {"/workspace/report.md": {"content": "A line of the report.\n" * 22_728, "encoding": "utf-8"}}


def long_thread(short=30, long=300):
    rows = []
    with model.elsewhere() as env, serve(env) as server:
        http = server.http()
        for name, first in [("no file", {}), ("a 500 KB file", {"files": _FILE})]:
            threads = {turns: _grown(http, turns - _WINDOW // 2, first) for turns in (short, long)}
            cpu = dict.fromkeys(threads, 0)
            for done in range(_WINDOW):
                for turns in alternating(threads, done):
                    cpu[turns] += timed(threads[turns].turn, cpu_clock(server)) / _WINDOW
            rows.append(_row(f"CPU for turn {short} and turn {long}, {name}", cpu[short], cpu[long]))
            rows.append(_history(threads[long], name))
    tables.show("As a thread grows:", HEADER, rows)


def many_threads(few=200, many=10_000):
    keys, sign_in = signed_in(11)
    with model.elsewhere() as env, serve(env | sign_in) as small, serve(env | sign_in) as large:
        samplers = {}
        for count, server in {few: small, many: large}.items():
            with ThreadPoolExecutor(4) as pool:
                others = [server.http(key) for key in keys[1:]]
                list(pool.map(Thread, (others[n % len(others)] for n in range(count))))
            http, clock = server.http(keys[0]), cpu_clock(server)
            # In a new thread each time, which the server has to find behind all the others.
            samplers[count] = lambda http=http, clock=clock: timed(Thread(http).turn, clock)
        cpu = interleaved(samplers, least=31, most=31)
    name = f"CPU for a turn when others have {few} and {many:,} threads"
    tables.show("As other users' threads grow:", HEADER, [_row(name, cpu[few], cpu[many])])


def _grown(http, turns, first):
    thread = Thread(http)
    thread.turn(**first)
    while thread.turns < turns:
        thread.turn()
    return thread


def _history(thread, name):
    started, size, states = time.perf_counter(), 0, 0
    with thread.http.stream("POST", f"{thread.path}/history", json={"limit": 1000}) as answer:
        for chunk in answer.raise_for_status().iter_raw():
            size, states = size + len(chunk), states + chunk.count(b'"parent_checkpoint":')
    seconds = time.perf_counter() - started
    assert states >= 0.99 * min(1000, 3 * thread.turns)  # a chunk's edge may cut the word
    return [f"`history`, `limit=1000`, {name}", "", f"{seconds:.1f} s, {tables.size(size)}", "", "", ""]


def _row(name, base, ours):
    return [name, tables.ms(base), tables.ms(ours), *tables.costs(base, ours, 2)]
