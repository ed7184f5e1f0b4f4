"""How a file's text is shown."""

import csv
import io

import docx
import openpyxl
import pytest
from playwright.sync_api import expect

from tests.page.browsing import button, confirm, open_file

ROWS = [["部门", "备注", "金额"], ["销售", 'a|b, "c"', "1,5"], ["研发", "5*12*2", "0012"]]


def saved(document):
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def cells(page):
    expect(page.locator(".viewer table")).to_be_visible()
    return page.locator(".viewer tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )


def test_a_documents_text_is_shown_as_written(page, http):
    lines = [
        "5*12=60, 6*10=60",
        "138****5678 139****1234",
        "1. One",
        "3. Three",
        "[^1]: 见附件",
        "*Terms* apply",
    ]
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    open_file(page, http, "/uploads/合同.docx", saved(document))
    for line in lines:
        expect(page.locator(".viewer")).to_contain_text(line)


def test_a_sheet_is_a_table(page, http):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    open_file(page, http, "/uploads/a.xlsx", saved(book))
    assert [row[1:] for row in cells(page)[1:]] == ROWS


@pytest.mark.parametrize(
    ("separator", "encoding", "title"), [(",", "utf-8-sig", ""), (";", "gbk", "费用, 2026")]
)
def test_a_csv_is_a_table(page, http, separator, encoding, title):
    text = io.StringIO()
    rows = [[title], *ROWS] if title else ROWS
    csv.writer(text, delimiter=separator).writerows(rows)
    open_file(page, http, "/uploads/a.csv", text.getvalue().encode(encoding))
    assert cells(page) == rows


def test_printing_gives_the_whole_file_and_nothing_else(page, http):
    open_file(page, http, "/uploads/a.csv", "".join(f"row {n},x\n" for n in range(500)))
    assert len(cells(page)) < 500
    page.evaluate("window.print = () => (window.printed = document.title); 0")
    button(page, "Print, or save as PDF").click()
    page.emulate_media(media="print")
    expect(page.locator(".viewer tr")).to_have_count(500)
    assert page.locator("body").inner_text().split() == [w for n in range(500) for w in ("row", str(n), "x")]
    assert page.pdf().count(b"/Type /Page\n") > 5


def test_a_draft_downloads_as_word_or_excel(page, http):
    open_file(page, http, "/memories/周报.md", "# 周报\n\n| 部门 | 金额 |\n|---|---|\n| 销售 | 320 |\n")
    expect(page.locator(".viewer table")).to_be_visible()
    files = {}
    for choice in ("Word (.docx)", "Excel (.xlsx)"):
        button(page, "Download").click()
        with page.expect_download() as download:
            confirm(page, choice)
        files[download.value.suggested_filename] = io.BytesIO(download.value.path().read_bytes())
    assert docx.Document(files["周报.docx"]).paragraphs[0].text == "周报"
    assert ("销售", 320) in openpyxl.load_workbook(files["周报.xlsx"]).active.values
