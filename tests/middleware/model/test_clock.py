from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from langgraph.types import Command

from agent import clock
from agent.settings import SettingsError, load_settings
from tests.support.deepseek import steps


@pytest.fixture
def wait(monkeypatch):
    """It is Sunday night in UTC and Monday in Shanghai, until this is called."""
    times = [datetime(2027, 1, 3, 23, 30, tzinfo=UTC)]
    monkeypatch.setattr(clock, "now", lambda: times[-1])
    return lambda **amount: times.append(times[-1] + timedelta(**amount))


def sent(assistant, place=-1):
    return [message["content"] for message in assistant.fake.requests[place]["messages"]]


def has_kept_its_prefix(assistant):
    requests = [request["messages"] for request in assistant.fake.requests]
    return all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests))


def test_each_message_has_its_time_in_the_zone_that_holds_and_the_prefix_outlives_both(start, wait):
    assistant = start(TIMEZONE="europe/berlin")
    assistant.say("one")
    assistant.fs.update_profile(timezone="Asia/Shanghai")
    assistant.fs.write("/memories/topic.md", "x")
    wait(minutes=1)
    assistant.use("ls", path="/")
    wait(days=180)
    config = {"configurable": {"thread_id": "t1"}}
    assistant.graph.invoke({"messages": "three"}, config, context={"timezone": "America/New_York"})

    assert [text for text in sent(assistant) if text.startswith("<context>Now")] == [
        "<context>Now: 2027-01-04 (Monday) 00:30, Europe/Berlin (UTC+0100).</context>",
        "<context>Now: 2027-01-04 (Monday) 07:31, Asia/Shanghai (UTC+0800).</context>",
        "<context>Now: 2027-07-02 (Friday) 19:31, America/New_York (UTC-0400).</context>",
    ]
    assert sent(assistant)[-1] == "three" and has_kept_its_prefix(assistant)
    assert not any("<context" in message.text for message in assistant.state()["messages"])


def test_threads_of_different_days_share_their_system_prompt(assistant, wait):
    assistant.say("hello")
    wait(days=1)
    assistant.say("hello", "t2")
    assert sent(assistant, 0)[0] == sent(assistant, 1)[0] and sent(assistant, 0)[1] != sent(assistant, 1)[1]


def test_after_a_long_wait_for_approval_the_time_is_told_again(start, wait):
    assistant = start(TIMEZONE="UTC", interrupt_on={"glob": True})
    assistant.say(steps(("glob", {"pattern": "x"}), ("ls", {"path": "/"})))
    wait(hours=9)
    assistant.run(Command(resume={"decisions": [{"type": "approve"}]}))
    assert "2027-01-04 (Monday) 08:30" in sent(assistant, 1)[-1]
    assert assistant.fake.requests[2]["messages"][-1]["role"] == "tool" and has_kept_its_prefix(assistant)


def test_code_runs_in_the_users_zone(assistant):
    assistant.fs.update_profile(timezone="Asia/Kathmandu")
    ahead = "datetime.now() - datetime.now(timezone.utc).replace(tzinfo=None)"
    code = f"from datetime import datetime, timezone\nprint(round(({ahead}).seconds / 60))"
    assert assistant.use("run_python", code=code).strip() == "345"


def test_revisions_are_dated_in_the_users_zone(assistant):
    assistant.fs.write("/memories/a.md", "zeppelin")
    at = datetime.fromisoformat(assistant.fs.history("/memories/a.md")[0].at)
    assistant.fs.update_profile(timezone="Asia/Kathmandu")
    there = at.astimezone(ZoneInfo("Asia/Kathmandu"))
    assert f"{there:%Y-%m-%d %H:%M}" in assistant.use("file_history", file_path="/memories/a.md")


def test_a_setting_that_is_no_zone_is_refused():
    with pytest.raises(SettingsError, match="DEEPSHELF_TIMEZONE: 'Beijing' is not a time zone"):
        load_settings({"DEEPSHELF_TIMEZONE": "Beijing"})


@pytest.mark.parametrize(("found", "zone"), [("Asia/Shanghai", "Asia/Shanghai"), (None, "Etc/GMT-8")])
def test_the_servers_own_zone_has_a_name_even_if_the_machine_has_only_an_offset(monkeypatch, found, zone):
    class Local(datetime):
        def astimezone(self):
            return datetime.fromisoformat("2027-01-01T00:00+08:00")

    monkeypatch.setattr(clock, "get_localzone_name", lambda: found)
    monkeypatch.setattr(clock, "now", Local.now)
    assert clock.server_zone.__wrapped__() == zone
