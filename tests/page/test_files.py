import pytest
from playwright.sync_api import expect

from tests.page.browsing import ask, button, entry, thread_of
from tests.support.deepseek import steps

_DROP = """([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
}"""


def drop(page, selector, name, data):
    page.dispatch_event(selector, "drop", {"dataTransfer": page.evaluate_handle(_DROP, [name, list(data)])})


def edit(page, path, text):
    entry(page, path).click()
    button(page.locator(".tabs"), "Edit").click()
    page.get_by_label("The file's text").fill(text)


def confirm(page, label):
    button(page.get_by_role("dialog"), label).click()


def test_each_mount_says_who_sees_it_and_how_long_it_lives(page):
    expect(page.locator(".about small")).to_have_text(
        [
            "Only you, in every thread · until deleted",
            "Only you, in every thread · until deleted",
            "Only this thread · deleted with it",
            "Everyone, read-only · part of this server",
        ]
    )
    page.get_by_role("button", name="Skills").click()
    entry(page, "/skills/meeting-notes/").click()
    entry(page, "/skills/meeting-notes/SKILL.md").click()
    expect(page.locator(".viewer .markdown")).to_contain_text("name: meeting-notes")
    expect(page.locator(".viewer :is(header, .tabs) button")).to_have_count(2)  # back and download


def test_a_dropped_file_is_uploaded_found_shown_and_downloaded_unchanged(page):
    name, data = "例会 #1 (50%).txt", "开场\n下周三前提交差旅报销单据。\n".encode("gbk")
    drop(page, "main", name, data)
    expect(page.locator(".transfers")).to_contain_text(name)
    expect(entry(page, f"/uploads/{name}")).to_be_visible()
    page.get_by_role("searchbox").fill("报销")
    page.locator(".hits button").click()
    expect(page.locator(".viewer pre")).to_contain_text("下周三前提交差旅报销单据。")
    with page.expect_download() as download:
        button(page, "Download").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == (name, data)


def test_a_dropped_folder_keeps_its_shape(page, http, tmp_path):
    (tmp_path / "合同" / "2026").mkdir(parents=True)
    (tmp_path / "合同" / "2026" / "a.txt").write_text("terms")
    # Only the browser's own drag carries a folder.
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "合同")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 500, "data": data})
    expect(entry(page, "/uploads/合同/")).to_be_visible()
    assert http.get("/files/uploads/合同/2026/a.txt").text == "terms"


def test_an_upload_replaces_a_file_only_when_told_to(page, http):
    http.put("/files/memories/a.txt", content="old")
    drop(page, "[data-folder='/memories/']", "a.txt", b"second")
    confirm(page, "Keep both")
    expect(entry(page, "/memories/a (2).txt")).to_be_visible()
    assert http.get("/files/memories/a.txt").text == "old"
    drop(page, "[data-folder='/memories/']", "a.txt", b"third")
    with page.expect_response(lambda response: response.request.method == "PUT" and response.ok):
        confirm(page, "Replace")
    assert http.get("/files/memories/a.txt").text == "third"


def test_an_upload_shows_progress_and_says_why_it_is_refused_or_unreadable(page, tmp_path):
    (tmp_path / "big.txt").write_bytes(b"a" * 21 * 1024 * 1024)
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4 \0 and no more")
    waiting = []
    page.route("**/broken.pdf", lambda route: waiting.append(route), times=1)
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files([tmp_path / "big.txt", tmp_path / "broken.pdf"])
    expect(page.get_by_role("progressbar", name="broken.pdf")).to_be_visible()
    while not waiting:
        page.wait_for_timeout(50)
    waiting[0].continue_()
    expect(page.locator(".transfers li")).to_contain_text(["20 MB", "the assistant cannot read it"])
    expect(page.locator("#message")).to_have_value("/uploads/broken.pdf\n")


def test_a_file_is_created_and_unsaved_text_is_not_dropped_unasked(page, http):
    button(page, "New file in /memories/").click()
    page.get_by_role("dialog").get_by_label("Name").fill("people/李娜.md")
    confirm(page, "Create")
    page.get_by_label("The file's text").fill("# 李娜")
    page.keyboard.press("Escape")
    confirm(page, "Cancel")
    button(page, "Save").click()
    expect(page.locator(".viewer .markdown h2")).to_have_text("李娜")
    assert http.get("/files/memories/people/李娜.md").text == "# 李娜"


@pytest.mark.parametrize(
    ("choice", "current", "copy"),
    [("Save my version", "mine", "theirs"), ("Save mine as a copy", "theirs", "mine")],
)
def test_a_workspace_edit_that_lost_a_race_keeps_both_versions(page, http, choice, current, copy):
    ask(page, steps(("write_file", {"file_path": "/workspace/a.md", "content": "first"})))
    thread = {"thread_id": thread_of(page)}
    edit(page, "/workspace/a.md", "mine")
    http.put("/files/workspace/a.md", params=thread, content="theirs").raise_for_status()
    button(page, "Save").click()
    expect(page.get_by_label("The version saved meanwhile")).to_have_value("theirs")
    expect(page.get_by_label("Your version")).to_have_value("mine")
    button(page, choice).click()
    expect(page.locator(".viewer .markdown")).to_have_text(current)
    assert http.get("/files/workspace/a (2).md", params=thread).text == copy


def test_a_memory_edit_that_lost_a_race_leaves_the_other_in_the_history(page, http):
    http.put("/files/memories/a.md", content="first\r\n")
    page.reload()
    edit(page, "/memories/a.md", "mine\n")
    http.put("/files/memories/a.md", content="theirs\r\n")
    button(page, "Save").click()
    button(page, "Save my version").click()
    expect(page.locator(".viewer .markdown")).to_have_text("mine")
    kept = [http.get("/files/memories/a.md", params={"revision": number}).text for number in (2, 3)]
    assert kept == ["theirs\r\n", "mine\r\n"]


def test_history_shows_diffs_links_to_threads_and_restores(page, http):
    http.put("/files/memories/a.md", content="我住在北京\nTea\n")
    change = {"file_path": "/memories/a.md", "old_string": "北京", "new_string": "上海"}
    ask(page, steps(("read_file", {"file_path": "/memories/a.md"}), ("edit_file", change)))
    thread = thread_of(page)
    button(page, "New thread").click()
    entry(page, "/memories/a.md").click()
    button(page, "History").click()
    newest = page.locator(".revisions > li").first
    expect(newest).to_contain_text("Edited by the assistant")
    expect(newest.locator("del, ins")).to_have_text(["我住在北京", "我住在上海"])
    expect(newest.locator("mark")).to_have_text(["北京", "上海"])
    newest.get_by_role("link").click()
    assert thread_of(page) == thread
    button(page, "Restore this version").click()
    expect(newest).to_contain_text("Restored by you")
    assert http.get("/files/memories/a.md").text == "我住在北京\nTea\n"


def test_a_deleted_memory_comes_back_until_it_is_forgotten(page, http):
    http.put("/files/memories/a.md", content="secret")
    page.reload()
    entry(page, "/memories/a.md").hover()
    button(page, "Delete “a.md”").click()
    confirm(page, "Delete")
    page.get_by_text("Deleted (1)").click()
    entry(page, "/memories/a.md").click()
    button(page, "Restore this version").click()
    expect(page.locator(".revisions > li")).to_have_count(3)
    assert http.get("/files/memories/a.md").text == "secret"
    button(page, "Forget").click()
    confirm(page, "Forget")
    expect(page.get_by_text("Tell the assistant to remember something.")).to_be_visible()
    assert http.get("/files/memories/a.md", params={"revision": 1}).status_code == 404
