"""LangGraph's SQLite store, with batches that are all or nothing and reads that wait for no write."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import aiosqlite
from langgraph.store.base import Op, PutOp, Result
from langgraph.store.sqlite.aio import AsyncSqliteStore

from agent.servers.sqlite.database import Database, open_database
from agent.settings import load_settings


class _Connection(AsyncSqliteStore):
    def __init__(self, database: Database) -> None:
        super().__init__(database.connection)
        self._database = database

    @asynccontextmanager
    async def _cursor(self, *, transaction: bool = True) -> AsyncIterator[aiosqlite.Cursor]:
        """The library's commits even after an error, and a batch deletes before it inserts."""
        async with self._database as connection:
            yield await connection.execute("BEGIN")
            await connection.commit()


class Store(_Connection):
    def __init__(self, writing: Database, reading: Database) -> None:
        super().__init__(writing)
        self.reader = _Connection(reading)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if any(isinstance(op, PutOp) for op in ops):
            # Several callers' writes share a batch, so one who is cancelled must not undo it.
            return await asyncio.shield(super().abatch(ops))
        return await self.reader.abatch(ops)


@asynccontextmanager
async def open_store() -> AsyncIterator[Store]:
    path = load_settings().data_dir / "store.sqlite"
    async with (
        open_database(path, "FULL", autocommit=True) as writing,
        aiosqlite.connect(path, isolation_level=None) as reading,
    ):
        store = Store(writing, Database(path, reading))
        await store.setup()
        await store.reader.setup()
        yield store
