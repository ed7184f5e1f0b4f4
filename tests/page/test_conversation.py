import re
import threading

import pytest
from playwright.sync_api import expect

from tests.page.browsing import ask, button, entry, send, settle, thread_of
from tests.support.deepseek import Reply, call, calls, fail, say, steps

MAIL = {
    "to": ["li@example.com"],
    "subject": "周报",
    "body": "See the notes.",
    "attachments": ["/uploads/a.txt"],
}


@pytest.fixture
def held(office):
    """Queues a reply that the model gives only once the returned event is set."""
    gate = threading.Event()

    def hold(reply):
        office.model.queue(lambda _: gate.wait(60) and reply)
        return gate

    yield hold
    gate.set()


def test_a_turn_shows_markdown_folded_steps_the_plan_and_its_cost(page, office):
    todos = [{"content": "Draft", "status": "completed"}, {"content": "Check", "status": "in_progress"}]
    reply = (
        "**注意：**3~5天，6~8人，见 https://example.com/a，谢谢\n\n| a | b |\n|---|---|\n| 1 | 2 &amp; 3 |"
    )
    office.model.queue(
        Reply(reasoning="Plan first.", tool_calls=[("write_todos", {"todos": todos})]), say(reply)
    )
    ask(page, "Plan my week")

    expect(page.locator(".reply p")).to_have_text("注意：3~5天，6~8人，见 https://example.com/a，谢谢")
    expect(page.locator(".reply strong")).to_have_text("注意：")
    expect(page.locator(".reply a")).to_have_attribute("href", "https://example.com/a")
    expect(page.locator(".reply td")).to_have_text(["1", "2 & 3"])
    expect(page.get_by_text("Plan first.")).to_be_hidden()
    page.get_by_text("Thinking").first.click()
    expect(page.get_by_text("Plan first.")).to_be_visible()
    page.get_by_text("Plan: 1 of 2 done").click()
    expect(page.locator(".todos li")).to_contain_text(["Draft", "Check"])
    expect(page.locator(".usage")).to_have_text(re.compile(r"[\d,]+ tokens in, [1-9][\d,]+ from cache"))


def test_a_reply_streams_and_a_discarded_attempt_gives_way(page, office, held):
    office.model.queue(Reply("A first attempt", tool_calls=[("ls", '{"pa')], finish_reason="length"))
    gate = held(say("Whole."))
    send(page, "Write")
    expect(page.locator(".reply")).to_have_text("A first attempt")
    page.reload()  # Nothing of this reply is saved, so only the stream can bring it back.
    expect(page.locator(".reply")).to_have_text("A first attempt")
    gate.set()
    settle(page)
    expect(page.locator(".tool")).to_have_count(0)
    expect(page.locator(".reply")).to_have_text(["Whole."])


def test_a_reload_picks_the_run_up(page, office, held):
    office.model.queue(call("write_file", file_path="/workspace/a.md", content="a"))
    gate = held(say("Finished."))
    send(page, "Work slowly")
    expect(page.locator(".tool .check")).to_be_visible()
    page.locator("#message").fill("my next thought")
    page.reload()
    expect(button(page, "Stop")).to_be_visible()
    gate.set()
    settle(page)
    expect(page.locator(".reply")).to_have_text(["Finished."])
    expect(page.locator(".asked")).to_have_text(["Work slowly"])
    expect(page.locator(".tool")).to_have_count(1)
    expect(page.locator("#message")).to_have_value("my next thought")


def test_stop_cancels_the_run_and_continue_finishes_it(page, office, http, held):
    asked = len(office.model.requests)
    held(say("Too late."))
    send(page, "Work slowly")
    while len(office.model.requests) == asked:
        page.wait_for_timeout(50)
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped before the end")).to_be_visible()
    assert [run["status"] for run in http.get(f"/threads/{thread_of(page)}/runs").json()] == ["interrupted"]
    button(page, "Continue").click()
    expect(page.locator(".reply")).to_have_text(["ok: Work slowly"])


def test_what_a_stopped_run_had_written_outlives_the_next_message(page, office, http, held):
    asked = len(office.model.requests)
    draft = ("write_file", {"file_path": "/workspace/a.md", "content": "kept"})
    office.model.queue(calls(draft, ("task", {"subagent_type": "brief", "description": "x"})))
    held(say("Too late."))
    send(page, "Work slowly")
    while len(office.model.requests) < asked + 2:
        page.wait_for_timeout(50)
    route = f"/files/workspace/a.md?thread_id={thread_of(page)}"
    while not http.get(route).is_success:
        page.wait_for_timeout(50)
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped before the end")).to_be_visible()
    ask(page, "Next")
    assert http.get(route).text == "kept"


def test_a_failed_run_says_what_to_do_also_after_a_reload(page, office):
    office.model.queue(fail(402))
    ask(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("top up")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("top up")
    button(page, "Try again").click()
    expect(page.locator(".reply")).to_have_text(["ok: Hello"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_message_that_cannot_be_sent_returns_to_the_box(page):
    page.context.set_offline(True)
    send(page, "Do not lose me")
    expect(page.get_by_text("cannot be reached").first).to_be_visible()
    expect(page.locator("#message")).to_have_value("Do not lose me")
    expect(page.locator(".asked")).to_have_count(0)


def test_enter_sends_but_not_while_composing_or_with_shift(page):
    box = page.locator("#message")
    box.fill("你好")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    box.press("Shift+Enter")
    expect(box).to_have_value("你好\n")
    box.press("Enter")
    expect(page.locator(".reply")).to_have_text(["ok: 你好"])


def test_threads_are_renamed_and_deleted(page, http):
    ask(page, "First")
    thread = thread_of(page)
    button(page, "Rename “First”").focus()
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_label("Name").fill("预算")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("预算")
    assert http.get(f"/threads/{thread}").json()["metadata"]["title"] == "预算"

    button(page, "New thread").click()
    expect(page.locator(".welcome")).to_be_visible()
    page.get_by_role("link", name="预算").click()
    expect(page.locator(".reply")).to_have_text("ok: First")
    button(page, "Delete “预算”").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No threads yet")).to_be_visible()
    page.goto(f"{page.url.partition('#')[0]}#thread={thread}")
    expect(page.get_by_role("alert")).to_contain_text("was deleted")


def test_mail_goes_once_to_the_recipients_as_edited(page, office, http):
    http.put("/files/uploads/a.txt", content="notes")
    sent = len(office.inbox.messages)
    ask(page, steps(("send_email", MAIL)))
    page.reload()
    card = page.get_by_role("form", name="Approval")
    expect(card.locator("dd")).to_have_text(["li@example.com", "周报", "See the notes.", "/uploads/a.txt"])
    button(card, "Edit").click()
    card.get_by_label("To", exact=True).fill('"Wang, Fang" <wang@example.com>，zhao@example.com')
    page.keyboard.press("Enter")
    button(card, "Approve and send").click()
    expect(page.locator(".reply")).to_contain_text("Sent to")
    [envelope] = office.inbox.envelopes[sent:]
    assert envelope.rcpt_tos == ["wang@example.com", "zhao@example.com"]
    assert [part.get_filename() for part in office.inbox.messages[-1].iter_attachments()] == ["a.txt"]


def test_each_of_two_mails_gets_its_own_decision(page, office):
    sent = len(office.inbox.messages)
    mails = [("send_email", {"to": ["li@example.com"], "subject": name, "body": "x"}) for name in ("A", "B")]
    office.model.queue(Reply(tool_calls=mails), say("Done."))
    ask(page, "Send both")
    button(page, "Reject").click()
    page.get_by_label("What should be different").fill("Too early")
    button(page, "Reject").click()
    button(page, "Approve and send").click()
    expect(page.locator(".reply")).to_have_text("Done.")
    assert [message["Subject"] for message in office.inbox.messages[sent:]] == ["B"]
    assert "Too early" in str(office.model.requests[-1])


def test_the_tree_marks_only_what_the_last_turn_changed(page, office):
    ask(page, steps(("write_file", {"file_path": "/memories/old.md", "content": "a"})))
    expect(entry(page, "/memories/old.md")).to_contain_text("changed")
    office.model.queue(
        call("edit_file", file_path="/memories/old.md", old_string="absent", new_string="b"),
        call("task", subagent_type="brief", description="Condense it."),
        call("write_file", file_path="/workspace/brief.md", content="short"),
        say("The subagent's own words."),
        call("write_file", file_path="loose.txt", content="a"),
        say("Done."),
    )
    ask(page, "Have it condensed")
    page.reload()
    expect(entry(page, "/workspace/brief.md")).to_contain_text("changed")
    expect(entry(page, "/loose.txt")).to_contain_text("changed")
    expect(entry(page, "/memories/old.md")).not_to_contain_text("changed")
    expect(page.locator(".tool", has_text="not done")).to_have_count(1)
