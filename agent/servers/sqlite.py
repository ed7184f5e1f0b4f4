"""The store and the checkpointer of `deepshelf serve`."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import aiosqlite
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.base import Op, Result
from langgraph.store.sqlite.aio import AsyncSqliteStore

from agent.settings import load_settings

_DELETIONS: set[asyncio.Task[None]] = set()


class Store(AsyncSqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # A run cancelled just after BEGIN would leave the transaction open, and fail every later batch.
        return await asyncio.shield(super().abatch(list(ops)))


class Checkpointer(AsyncSqliteSaver):
    async def adelete_thread(self, thread_id: str) -> None:
        """Returns without yielding; `deletions_done` waits for the work.

        The server notes a thread's place in its list, awaits this, and then removes whatever is in that
        place. If another deletion got in between, that would be someone else's thread.
        """
        task = asyncio.create_task(super().adelete_thread(thread_id))
        _DELETIONS.add(task)
        task.add_done_callback(_DELETIONS.discard)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """The server's own way keeps the run ids, so deleting a run would also cut it out of every copy."""
        metadata = "json_replace(json_remove(CAST(metadata AS TEXT), '$.run_id'), '$.thread_id', :target)"
        same = "checkpoint_ns, checkpoint_id, type"
        checkpoints = f"{same}, parent_checkpoint_id, checkpoint"
        writes = f"{same}, task_id, task_path, idx, channel, value"
        ids = {"source": str(source_thread_id), "target": str(target_thread_id)}
        async with self.lock:
            await self.conn.execute(
                f"INSERT INTO checkpoints (thread_id, {checkpoints}, metadata) "
                f"SELECT :target, {checkpoints}, CAST({metadata} AS BLOB) "
                "FROM checkpoints WHERE thread_id = :source",
                ids,
            )
            await self.conn.execute(
                f"INSERT INTO writes (thread_id, {writes}) SELECT :target, {writes} "
                "FROM writes WHERE thread_id = :source",
                ids,
            )
            await self.conn.commit()

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        """The server needs this to roll a run back or delete it."""
        run = "json_extract(CAST(metadata AS TEXT), '$.run_id')"
        checkpoints = f"FROM checkpoints WHERE {run} IN (SELECT value FROM json_each(?))"
        key = "thread_id, checkpoint_ns, checkpoint_id"
        ids = (json.dumps(list(run_ids)),)
        async with self.lock:
            await self.conn.execute(f"DELETE FROM writes WHERE ({key}) IN (SELECT {key} {checkpoints})", ids)
            await self.conn.execute(f"DELETE {checkpoints}", ids)
            await self.conn.commit()


async def deletions_done() -> None:
    if _DELETIONS:
        await asyncio.shield(asyncio.gather(*_DELETIONS))


@asynccontextmanager
async def database(
    path: Path, synchronous: str = "NORMAL", *, autocommit: bool = False
) -> AsyncIterator[aiosqlite.Connection]:
    """NORMAL keeps every commit through a crash of the process; FULL also through a power cut."""
    async with aiosqlite.connect(path, isolation_level=None if autocommit else "DEFERRED") as connection:
        await connection.executescript(
            f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}; PRAGMA secure_delete=ON;"
        )
        yield connection


@asynccontextmanager
async def open_store() -> AsyncIterator[Store]:
    async with database(load_settings().data_dir / "store.sqlite", "FULL", autocommit=True) as connection:
        store = Store(connection)
        await store.setup()
        yield store


@asynccontextmanager
async def open_checkpointer() -> AsyncIterator[Checkpointer]:
    async with database(load_settings().data_dir / "checkpoints.sqlite") as connection:
        checkpointer = Checkpointer(connection)
        await checkpointer.setup()
        yield checkpointer
        await deletions_done()
