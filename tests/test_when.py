from datetime import UTC, datetime

import pytest

from agent import clock
from agent.when import parse

NEW_YORK = "America/New_York"


@pytest.fixture(autouse=True)
def the_day_before_the_clocks_go_forward(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: datetime(2027, 3, 13, 12, tzinfo=UTC))


def test_a_recurring_time_keeps_its_hour_when_the_clocks_change():
    assert [at.astimezone(UTC).hour for at in parse("0 9 * * *", NEW_YORK).upcoming(2)] == [14, 13]


@pytest.mark.parametrize(
    ("now", "expression", "times"),
    [
        ("03-13 12", "30 2 * * *", ["14 07:00", "15 06:30", "16 06:30"]),
        ("11-06 12", "30 1 * * *", ["07 05:30", "08 06:30", "09 06:30"]),
        ("11-06 12", "30 1,2 * * *", ["07 05:30", "07 07:30", "08 06:30"]),
        ("11-07 05", "30 * * * *", ["07 05:30", "07 06:30", "07 07:30"]),
    ],
    ids=["skipped", "repeated", "repeated, and the next hour", "hourly"],
)
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(monkeypatch, now, expression, times):
    monkeypatch.setattr(clock, "now", lambda: datetime.fromisoformat(f"2027-{now}:00Z"))
    assert [f"{at.astimezone(UTC):%d %H:%M}" for at in parse(expression, NEW_YORK).upcoming(3)] == times


@pytest.mark.parametrize(
    ("given", "expression"),
    [
        ("2027-03-15 09:00", "0 13 15 3 *"),
        (" ２０２７-03-15　09：00 ", "0 13 15 3 *"),
        ("2027-03-15T09:00:10+08:00", "1 1 15 3 *"),
        ("2028-02-29 09:00", "0 14 29 2 *"),
    ],
)
def test_a_single_time_is_kept_in_utc(given, expression):
    when = parse(given, NEW_YORK)
    assert (when.expression, when.cron_zone) == (expression, "UTC")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *((often, "at most once an hour") for often in ("* * * * *", "*/30 9 * * *", "0,1 9 * * *")),
        *(
            (bad, "names no time")
            for bad in ("", "Friday", "0 9 * * * *", "0 9 31 2 *", "0 R * * *", "2027-04-01")
        ),
        ("9999-12-31 23:59", "names no time"),
        ("2027-03-13 06:59", r"has passed: it is 2027-03-13 \(Saturday\) 07:00"),
        ("2028-03-20 09:00", "at most a year ahead"),
    ],
)
def test_a_time_that_cannot_be_kept_is_refused_with_the_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        parse(given, NEW_YORK)
