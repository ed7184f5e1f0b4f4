"""Memory across threads and people, from minutes to a shared report, on a real server."""

import json
import re
from itertools import pairwise

import pytest

from tests.support.deepseek import FakeDeepSeek, calls, obey, say
from tests.support.deepseek_rules import text_of
from tests.support.schedules import APPROVE, cron_of, fire, schedule
from tests.support.servers import ALICE, BOB, NAMES, TEAM_ENV, serve
from tests.support.shared_servers import EAGER_CRONS
from tests.support.turns import read, turn, write

TEAMS = {"DEEPSHELF_TEAMS": json.dumps({"sales": {"writers": [NAMES[ALICE]], "readers": [NAMES[BOB]]}})}
DECISION, REMARK = "北辰项目预算定为 87 万元", "我的主管是王芳"
FACTS, DRAFT, SHARED = "/memories/AGENTS.md", "/workspace/周报.md", "/teams/sales/周报.md"


def result(body):
    return next(text_of(message) for message in reversed(body["messages"]) if message["role"] == "tool")


def found(body, pattern):
    return re.search(pattern, result(body))[0]


def hits(http, words):
    found = http.get("/search", params={"q": words, "path": "/"}).raise_for_status().json()["hits"]
    return {hit["path"]: hit["thread_id"] for hit in found if words in hit["text"]}


@pytest.mark.slow
def test_minutes_become_a_shared_report_memory_is_tidied_by_night_and_a_deleted_thread_is_gone():
    with FakeDeepSeek(obey) as fake, serve(fake.env | TEAM_ENV | TEAMS | EAGER_CRONS) as server:
        alice, her_files, his_files = server.client(ALICE), server.http(ALICE), server.http(BOB)
        her_files.patch("/me", json={"timezone": "Asia/Shanghai"}).raise_for_status()

        def ask(text, *replies, thread=None):
            """Later replies are made from what the tools gave, so each step depends on the one before."""
            fake.queue(*replies)
            thread = thread or alice.threads.create()["thread_id"]
            alice.runs.wait(thread, "agent", input={"messages": text})
            return thread

        first = ask(
            "整理周会纪要", calls(write("/workspace/纪要.md", f"# 周会\n{DECISION}\n")), say("写好了。")
        )
        ask(f"对了，{REMARK}", say("好的。"), thread=first)

        second = ask(
            "写本周周报",
            calls(read("/skills/weekly-report/SKILL.md")),
            calls(("search_files", {"query": "周会 预算"})),
            lambda body: calls(read(found(body, r"/threads/\S+/纪要\.md"))),
            lambda body: calls(write(DRAFT, f"# 周报\n- {found(body, '北辰.*')}\n")),
            say("周报在工作区。"),
        )
        ask(
            "分享给团队",
            calls(("move", {"source": DRAFT, "destination": SHARED})),
            say("已分享。"),
            thread=second,
        )
        assert alice.threads.get(second)["status"] == "interrupted" and not hits(his_files, DECISION)
        alice.runs.wait(second, "agent", command=APPROVE)

        assert hits(his_files, DECISION) == {SHARED: None}
        assert DECISION in turn(server.client(BOB), ("search_files", {"query": "北辰 预算"}))
        assert his_files.get(f"/revisions{SHARED}").json()["revisions"][0]["name"] == NAMES[ALICE]

        before, task = her_files.get(f"/files{FACTS}").text, "Follow the tidy-memory skill."
        schedule(alice, task, "0 3 1 1 *")
        fake.queue(
            calls(read("/skills/tidy-memory/SKILL.md")),
            calls(("ls", {"path": "/threads"})),
            lambda body: calls(read(found(body, r"/threads/[\d-]+整理周会纪要-\w+/") + "chat.md")),
            lambda body: calls(write(FACTS, f"{before}- {found(body, '我的主管.*')}\n")),
            calls(write("/memories/tidy-log.md", "Read up to: today\n")),
            say("新增一条。"),
        )
        night = fire(server, alice, cron_of(alice, task))
        alice.crons.delete(cron_of(alice, task)["cron_id"])
        assert night["metadata"]["unread"] and REMARK in her_files.get(f"/files{FACTS}").text
        [change] = her_files.get("/changes", params={"thread_id": night["thread_id"]}).json()["changes"]
        her_files.post(f"/changes/{change['id']}/undo").raise_for_status()
        assert her_files.get(f"/files{FACTS}").text == before
        assert her_files.get("/files/memories/tidy-log.md").status_code == 404

        assert first in hits(her_files, DECISION).values() and first in hits(her_files, REMARK).values()
        alice.threads.delete(first)
        assert hits(her_files, DECISION) == {SHARED: None} and not hits(her_files, REMARK)
        assert "整理周会纪要" not in turn(alice, ("ls", {"path": "/threads"}))

    by_thread = {}
    for request in fake.requests:
        by_thread.setdefault(text_of(request["messages"][2]), []).append(request)
    assert sorted(map(len, by_thread.values())) == [2, 2, 2, 3, 6, 7] and not fake.rejected
    for earlier, later in (pair for requests in by_thread.values() for pair in pairwise(requests)):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
