from playwright.sync_api import expect

from tests.page.browsing import act_on, ask, button, send, thread_of
from tests.support.deepseek import call


def test_threads_are_renamed_and_deleted(page, http):
    ask(page, "First")
    thread = thread_of(page)
    act_on(page, "First", "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("预算")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("预算")
    assert http.get(f"/threads/{thread}").json()["metadata"]["title"] == "预算"

    button(page, "New thread").click()
    expect(page.locator(".welcome")).to_be_visible()
    page.get_by_role("link", name="预算").click()
    expect(page.locator(".reply")).to_have_text("ok: First")
    act_on(page, "预算", "Delete")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No threads yet")).to_be_visible()
    page.goto(f"{page.url.partition('#')[0]}#thread={thread}")
    expect(page.get_by_role("alert")).to_contain_text("was deleted")


def test_the_list_follows_a_thread_that_was_left_until_it_needs_approval(page, held):
    gate = held(call("send_email", to=["li@example.com"], subject="Hi", body="x"))
    with page.expect_response("**/runs/stream"):
        send(page, "Mail Li")
    button(page, "New thread").click()
    expect(page.locator(".welcome")).to_be_visible()
    expect(page.locator(".threads li")).to_contain_text("Working…")
    gate.set()
    expect(page.locator(".threads li")).to_contain_text("Needs your approval")


def test_an_old_thread_opens_with_its_title_and_scrolling_reaches_it(page, http):
    made = [http.post("/threads", json={"metadata": {"title": f"Topic {n}."}}).json() for n in range(52)]
    page.goto(f"{page.url}#thread={made[0]['thread_id']}")
    page.reload()
    expect(page.locator("h1")).to_have_text("Topic 0.")
    expect(page.locator(".threads li")).to_have_count(50)
    page.locator(".threads li").last.scroll_into_view_if_needed()
    expect(page.locator(".threads li")).to_have_count(52)
