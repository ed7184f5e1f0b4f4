"""How long users wait on `deepshelf serve`: for the queue, for a slow model, and for each other."""

import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx

from tests.benchmarks import model, tables
from tests.benchmarks.served import HEADER, Thread, signed_in, untouched
from tests.benchmarks.timing import interleaved, timed
from tests.support.servers import serve


def idle():
    [key], sign_in = signed_in(1)
    pauses = random.Random(0)

    def after_a_pause(http):
        thread = Thread(http)
        # Otherwise each turn would meet the stock queue's timer at the same point.
        time.sleep(pauses.uniform(0, 0.5))
        return timed(thread.turn)

    with model.elsewhere() as env, untouched(env | sign_in) as stock, serve(env | sign_in) as ours:
        clients = [server.http(key) for server in (stock, ours)]
        samplers = {http: lambda http=http: after_a_pause(http) for http in clients}
        base, seconds = interleaved(samplers, least=21, most=21).values()
    row = ["A one-reply turn: stock, and ours", tables.ms(base), tables.ms(seconds)]
    tables.show("On an idle server:", HEADER, [[*row, *tables.costs(base, seconds, 0.2)]])


def slow_model(users=50, turns=3, seconds=5):
    keys, sign_in = signed_in(users)

    def rate(server):
        Thread(server.http(keys[0])).turn()  # imports and connections
        threads = [Thread(server.http(key)) for key in keys]
        with ThreadPoolExecutor(users) as pool:
            spent = timed(lambda: list(pool.map(lambda each: [each.turn() for _ in range(turns)], threads)))
        return users * turns / spent

    with model.elsewhere(seconds) as env:
        with untouched(env | sign_in) as server:
            stock = rate(server)
        with serve(env | sign_in) as server:
            ours = rate(server)
    row = ["Turns per second: stock, and ours", f"{stock:.1f}", f"{ours:.1f}", f"{ours / stock:.2f}x"]
    title = f"{users} users, with a model that takes {seconds} s a call:"
    tables.show(title, HEADER, [[*row, "at least 3x", tables.verdict(ours >= 3 * stock)]])


def uploads(count=200, size=200_000):
    (reader, sender), sign_in = signed_in(2)
    with model.elsewhere() as env, serve(env | sign_in) as server:
        http, path = server.http(reader), "/files/memories/note.md"
        http.put(path, content="A note.").raise_for_status()

        def read():
            time.sleep(0.02)
            return timed(lambda: http.get(path).raise_for_status())

        quiet, busy = [read() for _ in range(100)], []
        # In a process of its own, so that the reader does not share an interpreter with it.
        context = multiprocessing.get_context("spawn")
        begun = context.Event()
        sending = context.Process(target=_upload, args=(server.url, sender, count, size, begun))
        sending.start()
        assert begun.wait(120)
        while begun.is_set() and sending.is_alive():
            busy.append(read())
        sending.join()
        stored = server.http(sender).get("/files/uploads/").json()["entries"]
        assert len(stored) == count, f"{len(stored)} uploads of {count} were stored."
    name = f"A file read: quiet, and while another user sends {count} uploads"
    rows = [
        [
            name,
            tables.ms(median(quiet)),
            tables.ms(median(busy)),
            *tables.costs(median(quiet), median(busy), 3),
        ],
        ["The slowest of those reads", tables.ms(max(quiet)), tables.ms(max(busy)), "", "", ""],
    ]
    tables.show("Beside another user:", HEADER, rows)


def _upload(url, key, count, size, begun):
    text = b"2026-01-05,Shanghai,1200.50\n" * (size // 28)
    options = {"headers": {"x-api-key": key}, "limits": httpx.Limits(max_connections=count), "timeout": 300}
    with httpx.Client(base_url=url, trust_env=False, **options) as http, ThreadPoolExecutor(count) as pool:
        answers = pool.map(lambda n: http.put(f"/files/uploads/{n}.csv", content=text), range(count))
        begun.set()
        for answer in answers:
            answer.raise_for_status()
        begun.clear()
