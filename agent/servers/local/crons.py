"""Mends the server's crons, and holds them to the limits on schedules if the deployment asks for that."""

import asyncio
from datetime import UTC, datetime
from functools import partial
from pkgutil import resolve_name
from typing import Any

from starlette.exceptions import HTTPException

from agent import when
from agent.servers import cron_limits
from agent.servers.local import insides
from agent.servers.wrapping import wrap


def install(limited: bool) -> None:
    for name in insides.NEXT_CRON_TIME:
        wrap(name, _next_time)
    for name in (insides.CREATE_CRON, insides.UPDATE_CRON):
        wrap(name, _with_a_real_end)
        if limited:
            wrap(name, _at_most_hourly)
    if limited:
        wrap(insides.CREATE_CRON, partial(_if_there_is_room, asyncio.Lock()))


def _next_time(find: Any, schedule: str, base_time: datetime, timezone: str | None = None) -> datetime:
    return when.next_time(lambda after: find(schedule, after, timezone), base_time, schedule, timezone)


async def _at_most_hourly(save: Any, conn: Any, **options: Any) -> Any:
    if options.get("schedule"):
        cron_limits.check_frequency(options["schedule"])
    return await save(conn, **options)


async def _if_there_is_room(creating: asyncio.Lock, create: Any, conn: Any, **options: Any) -> Any:
    caller = options.get("ctx") or resolve_name(insides.GET_USER)()
    user = caller.user.identity if caller else None
    async with creating:
        cron_limits.check_room(sum(cron["user_id"] == user for cron in insides.table("crons")))
        return await create(conn, **options)


async def _with_a_real_end(save: Any, conn: Any, *, end_time: Any = None, **options: Any) -> Any:
    """The server stores the text that it was sent, and failing to compare that stops every user's crons."""
    if isinstance(end_time, str):
        try:
            end_time = datetime.fromisoformat(end_time)
        except ValueError as error:
            raise HTTPException(422, "end_time must be a date and time in ISO 8601.") from error
        end_time = end_time if end_time.tzinfo else end_time.replace(tzinfo=UTC)
    return await save(conn, end_time=end_time, **options)
