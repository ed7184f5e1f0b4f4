"""A process that dies before each of its writes in turn, and what the next one finds."""

import asyncio
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from agent import build_backend
from agent.servers.sqlite.store import open_store
from agent.vfs.errors import AlreadyUndoneError
from agent.vfs.storage.disk import DiskRecords
from agent.vfs.volumes.folder import Folder
from tests.support.stores import in_a_store, only
from tests.vfs.storage.simulation import Killed

OLD, NEW = "/memories/a/old.md", "/memories/b/new.md"


@contextmanager
def killed_before(step, store):
    steps = count()

    def mortal(patch, owner, name, writes=lambda *_: True):
        def call(*arguments):
            if writes(*arguments) and next(steps) >= step:
                raise Killed
            return real(*arguments)

        real = getattr(owner, name)
        patch.setattr(owner, name, call)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        mortal(patch, type(store), "batch", lambda _, ops: any(hasattr(op, "value") for op in ops))
        for owner, name in ((DiskRecords, "put"), (Folder, "write"), (Folder, "discard")):
            mortal(patch, owner, name)
        yield


def interrupted(store, work, prepare=lambda fs: None):
    """A new user's files after each death, and at last after none."""
    for step in count():
        fs, has_finished = build_backend(store=store, user=f"user {step}"), False
        fs.write(OLD, "amber")
        fs.write(OLD, "jade")
        prepare(fs)
        with killed_before(step, store):
            work(fs)
            has_finished = True
        yield fs
        if has_finished:
            return


def state(fs):
    fs.adopt()
    return {
        entry.path: (fs.get(entry.path), *(revision.operation for revision in fs.history(entry.path)))
        for entry in fs.walk("/memories")
    }


BEFORE, MOVED = {OLD: (b"jade", "write", "write")}, {NEW: (b"jade", "move", "write", "write")}


@in_a_store
@pytest.mark.parametrize(
    ("work", "after"),
    [(lambda fs: fs.move(OLD, NEW), MOVED), (lambda fs: fs.remove(OLD), {})],
    ids=["mv", "rm"],
)
def test_a_move_or_deletion_is_whole_or_not_made(store, work, after):
    first, *others = map(state, interrupted(store, work))
    assert first == BEFORE and others and all(found == after for found in others)


@only("sqlite")
def test_a_text_put_in_the_place_of_an_interrupted_deletion_stays(store):
    for fs in interrupted(store, lambda fs: fs.remove(OLD)):
        store.put(("users", fs.scope.user, "memories"), "/a/old.md", {"content": "opal", "encoding": "utf-8"})
        assert state(fs)[OLD][0] == b"opal"


@pytest.mark.anyio
async def test_the_servers_own_store_never_shows_half_a_move(tmp_path):
    def keys(store):
        moved = interrupted(store, lambda fs: fs.move(OLD, NEW))
        return {
            tuple(item.key for item in store.search(("users", fs.scope.user, "memories"))) for fs in moved
        }

    (tmp_path / "data").mkdir()
    async with open_store() as store:
        assert await asyncio.to_thread(keys, store) == {("/a/old.md",), ("/b/new.md",)}


@only("disk")
@pytest.mark.parametrize("destination", [NEW, "/uploads/new.md"])
def test_a_move_on_disk_never_leaves_the_file_under_neither_name(store, destination):
    for fs in interrupted(store, lambda fs: fs.move(OLD, destination)):
        assert {fs.get(entry.path) for entry in fs.walk(OLD) + fs.walk(destination)} == {b"jade"}


@only("in-memory", "sqlite")
def test_forgetting_takes_what_an_interrupted_move_left_of_the_history(store):
    for fs in interrupted(store, lambda fs: fs.move(OLD, NEW)):
        fs.forget(*state(fs))
        left = repr(store.search(("users", fs.scope.user), limit=1000))
        assert "amber" not in left and "jade" not in left


@only("in-memory", "sqlite")
def test_an_interrupted_undo_is_finished_by_the_next(store):
    def prepare(fs):
        fs.write("/memories/a/other.md", "opal")
        fs.remove("/memories/a")
        changes[fs.scope.user] = fs.changes()[0].id

    changes = {}
    for fs in interrupted(store, lambda fs: fs.undo(changes[fs.scope.user]), prepare):
        with suppress(AlreadyUndoneError):
            fs.undo(changes[fs.scope.user])
        assert [text for text, *_ in state(fs).values()] in ([b"jade", b"opal"], [b"opal", b"jade"])


@only("in-memory")
def test_an_undo_that_was_finished_is_not_made_again(fs):
    for path in (OLD, "/memories/a/other.md"):
        fs.write(path, "x")
    fs.remove("/memories/a")
    fs.undo(change := fs.changes()[0].id)
    fs.remove(OLD)
    with pytest.raises(AlreadyUndoneError):
        fs.undo(change)
    assert fs.find(OLD) is None
