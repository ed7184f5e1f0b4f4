"""Gives a thread that a cron starts that cron's metadata, as LangGraph's servers do."""

import json
from contextvars import ContextVar
from functools import cache
from typing import Any

from agent.servers.aegra import insides
from agent.servers.wrapping import wrap

_FIRING: ContextVar[Any] = ContextVar("firing")
# What Aegra has put there wins.
_ADD = """
    UPDATE thread SET metadata_json = %(metadata)s::jsonb || metadata_json WHERE thread_id = %(thread)s
    RETURNING thread_id
"""


@cache
def install() -> None:
    wrap(insides.FIRE_CRON, _fire)
    wrap(insides.CREATE_CRON_RUN, _create_run)


async def _fire(fire: Any, session: Any, cron: Any) -> None:
    _FIRING.set(cron)
    await fire(session, cron)


async def _create_run(create: Any, session: Any, thread_id: str, *args: Any, **options: Any) -> Any:
    cron = _FIRING.get()
    metadata = None if cron.thread_id else cron.metadata_dict
    made = await create(session, thread_id, *args, **options)
    if metadata:
        await insides.query(_ADD, metadata=json.dumps(metadata), thread=thread_id)
    return made
