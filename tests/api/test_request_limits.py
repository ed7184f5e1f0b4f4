import base64
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.limits import MB, UPLOAD_BYTES
from tests.support.servers import ALICE, BOB
from tests.support.turns import unique

RUN = {"assistant_id": "agent", "input": {"messages": ["hello"]}}


@pytest.mark.parametrize(
    ("method", "route", "body", "words"),
    [
        ("POST", "/runs/wait", lambda: RUN | {"input": {"messages": ["a" * 11 * MB]}}, "10 MB"),
        ("POST", "/threads/{}/runs", lambda: RUN | {"input": {"files": {"/a": "a" * 21 * MB}}}, "20 MB"),
        ("POST", "/threads/{}/runs", lambda: RUN | {"context": {"a": "a" * MB}}, "context is too large"),
        ("POST", "/threads", lambda: {"metadata": {"a": "a" * MB}}, "metadata is too large"),
        ("PATCH", "/threads/{}", lambda: {"metadata": {"a": "a" * MB}}, "metadata is too large"),
        ("PATCH", "/threads/{}", lambda: {"metadata": {"a": json.loads("[" * 300 + "]" * 300)}}, "nested"),
    ],
    ids=["message", "file", "context", "new metadata", "changed metadata", "depth"],
)
def test_the_platforms_routes_refuse_what_passes_a_limit(team, alice, thread, method, route, body, words):
    refused = alice.request(method, route.format(thread), json=body())
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")
    assert words in refused.json()["detail"]
    assert not team.client(ALICE).runs.list(thread) and not team.fake.requests
    assert "a" not in alice.get(f"/threads/{thread}").json()["metadata"]


@pytest.mark.parametrize(
    ("text", "status"),
    [("cut \ud83d", 422), ("\ude00", 422), ("😀 \\ud83d", 200)],
    ids=["high", "low", "whole"],
)
def test_half_a_character_is_refused_by_name(alice, thread, text, status):
    body = json.dumps(RUN | {"input": {"messages": [text]}})
    answer = alice.post(
        f"/threads/{thread}/runs/wait", content=body, headers={"content-type": "application/json"}
    )
    assert (answer.status_code, "half of a character" in answer.text) == (status, status == 422)


@pytest.mark.parametrize("kind", ["threads", "assistants", "runs/crons"])
def test_metadata_is_bounded_in_all_also_when_changes_come_at_once(team, alice, kind):
    new = {"graph_id": "agent"} if kind != "runs/crons" else RUN | {"schedule": "0 0 1 1 *", "enabled": False}
    made = alice.post(f"/{kind}", json=new | {"name": unique()} if kind == "assistants" else new).json()
    route = f"/{kind}/{made[kind.rpartition('/')[2][:-1] + '_id']}"

    def change(key, value="a" * (MB * 2 // 5)):
        return alice.patch(route, json={"metadata": {key: value}})

    try:
        with ThreadPoolExecutor() as pool:
            answers = dict(zip("abcd", pool.map(change, "abcd"), strict=True))
        if (team.kind, kind) == ("cluster", "runs/crons"):  # Aegra replaces a cron's metadata
            assert all(len(answer.content) < MB for answer in answers.values())
            return
        kept, _, refused, _ = sorted(answers, key=lambda key: answers[key].status_code)
        assert sorted(answer.status_code for answer in answers.values()) == [200, 200, 413, 413]
        assert "1 MB in all" in answers[refused].json()["detail"]
        assert refused not in alice.get(route).json()["metadata"]
        assert team.http(BOB).patch(route, json={"metadata": {"e": "a" * (MB // 2)}}).status_code == 404
        assert change(kept, None).is_success and change(refused).is_success
    finally:
        alice.delete(route)


def test_someone_who_is_not_signed_in_is_told_that_first(team_serve):
    assert team_serve.http().post("/threads", json={"metadata": {"a": "a" * MB}}).status_code == 401


@pytest.mark.slow
def test_an_attachment_as_large_as_an_upload_gets_through(team):
    data = base64.b64encode(b"word " * (UPLOAD_BYTES // 5)).decode()
    block = {"type": "file", "base64": data, "mime_type": "application/octet-stream", "filename": "large.bin"}
    client = team.client(ALICE)
    thread = client.threads.create()["thread_id"]
    run = client.runs.create(thread, "agent", input={"messages": [{"role": "user", "content": [block]}]})
    client.runs.join(thread, run["run_id"])
    assert client.runs.get(thread, run["run_id"])["status"] == "success"
    client.threads.delete(thread)
    team.http(ALICE).delete("/files/uploads/large.bin", params={"forget": True})


# The system ends the process if it passes either cap.
CAPPED = r"""
import asyncio, resource
from itertools import chain, repeat
from agent.api.request_limits import RequestLimits
from agent.limits import MB

async def status(start, middle, megabytes, end):
    pieces = chain([start], repeat(middle * (MB // len(middle)), megabytes), [end])
    async def receive():
        piece = next(pieces, b"")
        return {"type": "http.request", "body": piece, "more_body": bool(piece)}
    async def send(message):
        print(message.get("status", ""), end=" ")
    async def route(scope, receive, send):
        await receive()
        await send({"status": 200})
    scope = {"type": "http", "method": "POST", "path": "/runs", "headers": []}
    await RequestLimits(route, True)(scope, receive, send)

async def main():
    await status(b'{"input": {"files": {"/a.csv": "', b'\\"1\\",[2],', 19, b'"}}}')
    await status(b'{"input": {"messages": "', b"a", 30, b'"}}')
    await status(b'{"metadata": {"a": "', b"a", 50, b'"}}')
    await status(b'{"input": {"a": [', b"[],", 60, b"[]]}}")
    await status(b'{"input": {"a": [', b'"",', 60, b"[]]}}")
    await status(b'{"input": "', b"a", 100_000, b'"}')

with open("/proc/self/status") as lines:
    held = next(int(line.split()[1]) for line in lines if line.startswith("VmData")) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (held + 300 * MB,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 15,) * 2)
asyncio.run(main())
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")
def test_refusing_takes_bounded_memory_and_time():
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["200"] + ["413"] * 5, "")
