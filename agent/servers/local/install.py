"""Puts this folder's parts around the local server, once in a process. A later one wraps an earlier one."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI

from agent.servers.local import crons, insides, message_json, record_values
from agent.servers.local.deletion import Deletion
from agent.servers.local.queue import Queue
from agent.servers.wrapping import wrap
from agent.settings import Settings

if TYPE_CHECKING:
    from agent.servers.local.records import SavedRecords


def adapt_development_server(settings: Settings) -> None:
    if insides.are_known():
        _install_queue(settings.runs_per_user, settings.limit_crons)


def adapt_embedded_server(app: FastAPI, settings: Settings) -> None:
    # Imported here, since `langgraph dev` may be installed without SQLite's packages.
    from agent.servers.sqlite.full_disk import FullDisk, tidy_regularly

    records = _install_storage()
    _install_queue(settings.runs_per_user, settings.limit_crons)
    own_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[Any]:
        async with records.kept_in(settings.data_dir), own_lifespan(app) as state:
            # Otherwise each full collection walks the libraries and every restored thread again.
            gc.freeze()
            # Loading a long thread makes thousands of objects that live for one turn. At the default of 700
            # they age into the oldest generation, and bring on a full collection every few turns.
            gc.set_threshold(20_000)
            # A request goes to and fro between threads, and waits this long each time if one is computing.
            sys.setswitchinterval(0.001)
            tidying = asyncio.create_task(tidy_regularly(settings.data_dir))
            try:
                yield state
            finally:
                tidying.cancel()

    app.router.lifespan_context = lifespan
    app.add_middleware(FullDisk, folder=settings.data_dir)


@cache
def _install_storage() -> "SavedRecords":
    from agent.servers.local import history
    from agent.servers.local.records import SavedRecords

    history.install()
    wrap(insides.JSON_DEFAULT, message_json.fields_of)
    records = SavedRecords()
    records.install()
    return records


@cache
def _install_queue(runs_per_user: int, limit_crons: bool) -> None:
    queue = Queue(runs_per_user)
    Deletion(queue).install()
    queue.install()
    record_values.install()
    crons.install(limit_crons)
