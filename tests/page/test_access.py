"""Signing in, languages, small screens, and text that stays text."""

import pytest
from playwright.sync_api import expect

from tests.page.browsing import ask, button, entry, sign_in, visit
from tests.support.deepseek import Reply

TAG = "<img src=x onerror=window.ran=1>"
_SHAPES = """async () => {
    const shape = (words) => Object.entries(words).map(
        ([name, value]) => [name, typeof value === "object" ? shape(value) : typeof value]);
    const load = async (code) => shape((await import(`/ui/static/words/${code}.js`)).default);
    return [await load("en"), await load("zh")];
}"""


def test_a_wrong_key_is_explained_and_signing_out_forgets_the_right_one(browser, office, key):
    with visit(browser, office.url) as page:
        for wrong, advice in [("密钥", "Paste it again"), ("wrong", "ask for a new one")]:
            sign_in(page, wrong)
            expect(page.get_by_role("alert")).to_contain_text(advice)
        page.get_by_label("Stay signed in").check()
        sign_in(page, f" Bearer {key} ")
        expect(page.locator(".threads footer")).to_contain_text(key.removeprefix("key-of-"))
        assert key in page.evaluate("JSON.stringify(localStorage)")
        button(page, "Sign out").click()
        expect(button(page, "Sign in")).to_be_visible()
        assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_sign_in_that_ends_costs_no_unsaved_text(page, http, key):
    button(page, "New file in /memories/").click()
    button(page, "Create").click()
    page.get_by_label("The file's text").fill("Keep me")
    expired = {"authorization": "Bearer expired"}
    page.route("**/notes.md", lambda route: route.continue_(headers=route.request.headers | expired), times=1)
    button(page, "Save").click()
    sign_in(page, key)
    button(page, "Save").click()
    expect(page.locator(".viewer .markdown")).to_have_text("Keep me")


def test_replies_files_and_names_stay_text(page, office):
    text = (
        f"{TAG}\n\n<script>window.ran=1</script>\n\n[a](javascript:window.ran=1) "
        f"[b](JaVa&#115;cript:window.ran=1) [c](data:text/html,x) ![d]({office.url}/pixel.png)"
    )
    path = f"/memories/{TAG}.md"
    office.model.queue(
        Reply(text, TAG, [("write_file", {"file_path": path, "content": text})]), Reply("Done.")
    )
    ask(page, TAG)
    for fold in page.locator(".step summary").all():
        fold.click()
    entry(page, path).click()
    for place in (".reply", ".viewer"):
        expect(page.locator(place).first).to_contain_text("<script>window.ran=1</script>")
        expect(page.locator(f"{place} a")).to_have_text(["[Image: d]"])
    expect(page.locator("h1")).to_have_text(TAG)
    expect(page.locator("#app script, #app img:not([src$='logo.svg'])")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_the_policy_would_stop_markup_that_slipped_through(page):
    refusal = page.evaluate(
        "() => { try { document.body.innerHTML = 'x' } catch (error) { return error.name } }"
    )
    assert refusal == "TypeError"


def test_a_chinese_phone_shows_one_pane_at_a_time_in_the_dark(browser, office, key):
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    with visit(browser, office.url, key, locale="zh-TW", color_scheme="dark", **phone) as page:
        ask(page, "x" * 300)
        assert page.locator(".chat .scroll").evaluate("pane => [pane.clientWidth, pane.scrollWidth]") == [
            360,
            360,
        ]
        expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 27)")
        expect(page.locator(".files")).to_be_hidden()
        button(page, "文件").tap()
        expect(page.get_by_text("仅当前对话可见")).to_be_visible()
        expect(page.locator(".chat")).to_be_hidden()


def test_both_languages_have_the_same_entries(page):
    english, chinese = page.evaluate(_SHAPES)
    assert english == chinese


@pytest.mark.parametrize("name", ["%2e%2e/page.py", "index.html", "vendor", "absent.js", "%00.js"])
def test_only_the_pages_own_files_are_served(office, name):
    assert office.server.http().get(f"/ui/static/{name}").status_code == 404


def test_the_page_needs_no_key_and_is_revalidated(office):
    http = office.server.http()
    page = http.get("/ui/", follow_redirects=True)
    assert page.headers["content-security-policy"].startswith("default-src 'none';")
    assert http.get("/ui", headers={"If-None-Match": page.headers["etag"]}).status_code == 304
