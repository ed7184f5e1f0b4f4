import asyncio
import sqlite3
from contextlib import closing

import pytest
from langgraph.store.base import GetOp, PutOp

from agent.servers.sqlite.space import DiskFullError
from agent.servers.sqlite.store import open_store

pytestmark = pytest.mark.anyio

OLD, NEW = (("notes",), "old"), (("notes",), "new")


@pytest.fixture
async def store(tmp_path):
    (tmp_path / "data").mkdir()
    async with open_store() as store:
        await store.abatch([PutOp(*OLD, {"text": "kept"})])
        yield store


async def values(store):
    return [item and item.value for item in await store.abatch([GetOp(*OLD), GetOp(*NEW)])]


async def test_a_batch_that_fails_after_its_deletions_changes_nothing(store):
    await store.conn.execute(
        "CREATE TRIGGER refuse BEFORE INSERT ON store WHEN NEW.key = 'new' "
        "BEGIN SELECT RAISE(ABORT, 'no'); END"
    )
    with pytest.raises(sqlite3.IntegrityError):
        await store.abatch([PutOp(*OLD, None), PutOp(*NEW, {"text": "moved"})])
    assert await values(store) == [{"text": "kept"}, None]


async def test_a_batch_that_does_not_fit_says_so_and_the_next_one_works(store):
    await store.conn.execute("PRAGMA max_page_count = 50")
    with pytest.raises(DiskFullError, match="disk is full"):
        await store.abatch([PutOp(*OLD, None), PutOp(*NEW, {"text": "x" * 1_000_000})])
    await store.abatch([PutOp(*NEW, {"text": "small"})])
    assert await values(store) == [{"text": "kept"}, {"text": "small"}]


async def test_reading_waits_for_no_write(store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "data" / "store.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        writing = asyncio.create_task(store.abatch([PutOp(*NEW, {"text": "later"})]))
        await asyncio.sleep(0.01)
        assert await values(store) == [{"text": "kept"}, None]
        assert not writing.done()
    await writing


@pytest.mark.parametrize("hops", range(6))
async def test_a_read_that_is_cancelled_at_any_point_leaves_the_store_usable(store, hops):
    reading = asyncio.create_task(values(store))
    for _ in range(hops):
        await asyncio.sleep(0.0001)
    reading.cancel()
    await asyncio.wait([reading])
    assert await values(store) == [{"text": "kept"}, None]
