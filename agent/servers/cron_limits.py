"""Holds the crons that clients make to the limits on schedules, where the deployment asks for that."""

from fastapi import HTTPException

from agent import limits, when

_WHY = "This server sets DEEPSHELF_LIMIT_CRONS."


def check_frequency(expression: str, *, seconds_first: bool = False) -> None:
    if when.is_more_than_hourly(expression, seconds_first=seconds_first):
        raise HTTPException(422, f"A cron may run at most once an hour: give it one minute. {_WHY}")


def check_room(owned: int) -> None:
    if owned >= limits.SCHEDULES:
        raise HTTPException(429, f"You have {limits.SCHEDULES} crons, which is the limit. Delete one. {_WHY}")
