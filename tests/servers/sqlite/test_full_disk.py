"""`deepshelf serve` on a filesystem of 48 MB, which only its own process sees."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.deepseek import FakeDeepSeek, obey
from tests.support.servers import ALICE, BOB, TEAM_ENV, Server
from tests.support.services import free_port
from tests.support.turns import asking, read, turn, write

pytestmark = pytest.mark.slow

MB = 1024 * 1024


@pytest.fixture
def server(tmp_path):
    (tmp_path / "data").mkdir()
    port = free_port()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=48m none data && exec "$@"', "-"]
    command = [*mount, sys.executable, "-m", "agent.cli", "serve", "--no-browser", "--port", str(port)]
    with FakeDeepSeek(obey) as fake, Server(command, port, fake.env | TEAM_ENV, tmp_path) as server:
        server.disk = Path(f"/proc/{server.process.pid}/root{tmp_path}/data")
        server.fake = fake
        yield server.wait_until_ready()


def noise(size):
    return os.urandom(size // 2).hex()


def fill(disk):
    with suppress(OSError), (disk / "another-program").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def stored_bytes(disk):
    return sum(file.stat().st_size for file in disk.glob("*.sqlite*"))


def test_a_full_disk_refuses_writes_and_lets_users_read_and_make_room(server):
    alice, http = server.client(ALICE), server.http(ALICE)
    small, large = (alice.threads.create()["thread_id"] for _ in range(2))
    turn(alice, write("/workspace/a.md", "草稿"), write("/memories/tea.md", "龙井"), thread=small)
    for n in range(4):
        files = {f"/workspace/{n}.md": {"content": noise(900_000), "encoding": "utf-8"}}
        alice.runs.wait(large, "agent", input=asking(read("/secret-word")) | {"files": files})

    # Until its own uploads have filled it; then another program takes the rest.
    uploads = []
    while (answer := http.put(f"/files/uploads/{len(uploads)}.bin", content=os.urandom(MB))).is_success:
        uploads.append(f"/files/uploads/{len(uploads)}.bin")
    assert answer.status_code == 507
    fill(server.disk)
    for refused in (
        http.put("/files/memories/tea.md", content="普洱"),
        http.post("/threads", json={}),
        http.post(f"/threads/{small}/runs/wait", json={"assistant_id": "agent", "input": asking(read("/a"))}),
    ):
        assert refused.status_code == 507
        assert "disk is full" in refused.json()["detail"]

    assert http.get("/files/memories/tea.md").text == "龙井"
    assert len(http.get(uploads[0]).content) == MB
    assert http.get("/search", params={"q": "龙井"}).json()["hits"]
    assert len(alice.threads.search()) == 2
    assert "草稿" in str(alice.threads.get_history(small))

    before = stored_bytes(server.disk)
    alice.threads.delete(large)
    assert stored_bytes(server.disk) < before - 4 * 900_000
    assert not any(b"secret-word" in file.read_bytes() for file in server.disk.glob("*.sqlite*"))
    fill(server.disk)
    before = stored_bytes(server.disk)
    for upload in uploads:
        http.delete(upload, params={"forget": True}).raise_for_status()
    assert stored_bytes(server.disk) < before - len(uploads) * MB

    assert "草稿" in turn(alice, write("/memories/new.md"), read("/workspace/a.md"), thread=small)
    bob = server.client(BOB)
    bob.threads.create(thread_id=large)
    assert not bob.threads.get_state(large)["values"]

    def fill_during_the_run(body):
        fill(server.disk)
        return obey(body)

    server.fake.queue(fill_during_the_run)
    ended = alice.runs.wait(small, "agent", input=asking(read("/a"), read("/b")), raise_error=False)
    assert "disk is full" in ended["__error__"]["message"]
    (server.disk / "another-program").unlink()
    assert "草稿" in turn(alice, read("/workspace/a.md"), thread=small)
