"""The same page on the servers that the other tests do not use."""

import threading

from playwright.sync_api import expect

from tests.page.browsing import act_on, ask, button, entry, send, settle, visit
from tests.support.deepseek import FakeDeepSeek, Reply, call, fail, obey, say
from tests.support.servers import ALICE, TEAM_ENV, cluster, dev


def test_langgraph_dev_with_no_key_offers_the_console(browser):
    with dev() as server, visit(browser, server.url) as page:
        expect(page.locator(".welcome")).to_contain_text("DEEPSEEK_API_KEY")
        button(page, "write_file /memories/notes.md Hello").click()
        page.keyboard.press("Enter")
        entry(page, "/memories/notes.md").click()
        expect(page.locator(".viewer .markdown")).to_have_text("Hello")


def test_a_cluster_streams_rejoins_approves_fails_and_stops(browser):
    gate, never = threading.Event(), threading.Event()
    mail = ("send_email", {"to": ["li@example.com"], "subject": "Hi", "body": "x"})
    with (
        FakeDeepSeek(obey) as model,
        cluster(model.env | TEAM_ENV, processes=1) as server,
        visit(browser, server.url, ALICE) as page,
    ):
        model.queue(call("ls", path="/"), lambda _: gate.wait(60) and Reply(tool_calls=[mail]), say("Saved."))
        send(page, "Mail Li")
        expect(page.locator(".tool .check")).to_be_visible()
        page.reload()
        expect(button(page, "Stop")).to_be_visible()
        gate.set()
        button(page, "Approve and save").click()
        expect(page.locator(".reply")).to_have_text(["Saved."])
        settle(page)
        entry(page, "/workspace/outbox/").click()
        expect(page.locator(".entries .entries")).to_contain_text("changed")
        expect(page.locator(".threads li")).to_contain_text("Mail Li")

        model.queue(fail(402), lambda _: never.wait(60) and say("Too late."))
        ask(page, "Again")
        expect(page.get_by_role("alert")).to_contain_text("top up")
        asked = len(model.requests)
        button(page, "Try again").click()
        while len(model.requests) == asked:
            page.wait_for_timeout(50)
        button(page, "Stop").click()
        expect(button(page, "Continue")).to_be_visible()
        never.set()

        act_on(page, "Mail Li", "Delete")
        button(page.get_by_role("dialog"), "Delete").click()
        expect(page.get_by_text("No threads yet")).to_be_visible()
