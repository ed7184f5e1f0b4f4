"""Keeps one cron with an `end_time` from stopping every user's crons.

The server stores that time as the text that it was sent, and its scheduler then fails on comparing it.
"""

from datetime import UTC, datetime
from typing import Any

from starlette.exceptions import HTTPException

from agent.servers.local import insides
from agent.servers.wrapping import wrap


def install() -> None:
    for name in (insides.CREATE_CRON, insides.UPDATE_CRON):
        wrap(name, _with_a_real_end)


async def _with_a_real_end(save: Any, conn: Any, *, end_time: Any = None, **options: Any) -> Any:
    if isinstance(end_time, str):
        try:
            end_time = datetime.fromisoformat(end_time)
        except ValueError as error:
            raise HTTPException(422, "end_time must be a date and time in ISO 8601.") from error
        end_time = end_time if end_time.tzinfo else end_time.replace(tzinfo=UTC)
    return await save(conn, end_time=end_time, **options)
