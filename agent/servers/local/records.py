"""Keeps the embedded server's thread and cron records in SQLite.

The server holds them in memory, and has no setting for storing them elsewhere. Without its record, a
thread's checkpoints have no owner and cannot be found. So changes are saved before any answer leaves,
and put back at start.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from uuid import UUID

import aiosqlite
from langgraph_sdk import get_client
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.servers.local.insides import Record, table, to_json
from agent.servers.sqlite import database, deletions_done

logger = logging.getLogger(__name__)

_Key = tuple[str, UUID]

_FORMAT = 1
_ID_FIELDS = {"threads": "thread_id", "crons": "cron_id"}
_UUIDS = ("thread_id", "cron_id", "assistant_id")
_TIMES = ("created_at", "updated_at", "state_updated_at", "next_run_date", "end_time")
_ROUTES = ("/threads", "/runs", "/mcp", "/a2a")
_SAVE_EVERY_SECONDS = 2


class SavedRecords:
    _database: aiosqlite.Connection

    def __init__(self, folder: Path) -> None:
        self._path = folder / "threads.sqlite"
        self._saved: dict[_Key, object] = {}
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        """Runs inside the server's own lifespan, so its tables are live throughout."""
        async with database(self._path) as self._database:
            await self._restore()
            saver = asyncio.create_task(self._save_regularly())
            try:
                yield
            finally:
                saver.cancel()
                await self.save()

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def saving(scope: Scope, receive: Receive, send: Send) -> None:
            async def save_then_send(message: Message) -> None:
                # Before the status line, and again before the end of a stream, when its run is over.
                if not message.get("more_body"):
                    await self.save()
                await send(message)

            concerned = scope["type"] == "http" and any(route in scope["path"] for route in _ROUTES)
            await app(scope, receive, save_then_send if concerned else send)

        return saving

    async def save(self) -> None:
        # A client that hangs up must not cut a transaction short.
        await asyncio.shield(self._save())

    async def _save(self) -> None:
        async with self._lock:
            records = {(kind, r[field]): r for kind, field in _ID_FIELDS.items() for r in table(kind)}
            versions = {key: _version(record) for key, record in records.items()}
            if versions == self._saved:
                return
            gone = [(kind, str(id_)) for kind, id_ in self._saved.keys() - versions.keys()]
            changed = [
                (key[0], str(key[1]), _to_json(record))
                for key, record in records.items()
                if self._saved.get(key) != versions[key]
            ]
            # Checkpoints go first: left without a record, they would belong to whoever reused the id.
            await deletions_done()
            await self._database.executemany("DELETE FROM records WHERE kind = ? AND id = ?", gone)
            await self._database.executemany("REPLACE INTO records VALUES (?, ?, ?)", changed)
            await self._database.commit()
            self._saved = versions

    async def _save_regularly(self) -> None:
        """For changes that no request waits on, such as a cron firing."""
        while True:
            await asyncio.sleep(_SAVE_EVERY_SECONDS)
            try:
                await self.save()
            except aiosqlite.Error as error:
                logger.error("Cannot save threads to %s: %s", self._path, error)

    async def _restore(self) -> None:
        [(found,)] = await self._database.execute_fetchall("PRAGMA user_version")
        if found > _FORMAT:
            raise RuntimeError(f"{self._path} was written by a newer Deepshelf. Upgrade this one.")
        await self._database.executescript(
            "CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, json BLOB, PRIMARY KEY (kind, id));"
            f"PRAGMA user_version = {_FORMAT};"
        )
        for kind, stored in await self._database.execute_fetchall("SELECT kind, json FROM records"):
            record = _from_json(stored)
            table(kind).append(record)
            self._saved[kind, record[_ID_FIELDS[kind]]] = _version(record)
        for thread in [thread for thread in table("threads") if thread["status"] == "busy"]:
            await _settle(thread)


def _version(record: Record) -> object:
    return record["updated_at"], record.get("status"), record.get("next_run_date")


def _to_json(record: Record) -> bytes:
    """One record that cannot be written, such as one nested too deep, must not fail everyone's requests."""
    try:
        return to_json(record)
    except (TypeError, ValueError) as error:
        logger.warning("Saving only the plain fields of thread %s: %s", record.get("thread_id"), error)
        return to_json({name: _plain(value) for name, value in record.items()})


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: text for key, text in value.items() if isinstance(text, str)}
    return value


def _from_json(stored: bytes) -> Record:
    record: Record = json.loads(stored)
    record |= {name: UUID(record[name]) for name in _UUIDS if record.get(name)}
    return record | {name: datetime.fromisoformat(record[name]) for name in _TIMES if record.get(name)}


async def _settle(thread: Record) -> None:
    """A run was in progress when the server stopped; the last checkpoint says how far it got."""
    thread["status"] = "error"
    try:
        state = await get_client(api_key=None).threads.get_state(str(thread["thread_id"]))
    except Exception:
        # One unreadable thread must not keep everyone else out.
        logger.exception("Cannot read thread %s", thread["thread_id"])
        return
    thread["values"] = state["values"]
    thread["interrupts"] = {task["id"]: task["interrupts"] for task in state["tasks"] if task["interrupts"]}
    if thread["interrupts"]:
        thread["status"] = "interrupted"
    elif not state["next"]:
        thread["status"] = "idle"
