from io import BytesIO

import docx
import pytest

from agent.documents.writing import UnwritableError, render


def written(markdown):
    return docx.Document(BytesIO(render("a.docx", markdown)))


def test_headings_lists_and_quotes_get_words_own_styles():
    document = written("# 纪要\n## 决议\n1. one\n   - inner\n\ntext\n\n3. three\n\n> said\n\n- [x] done")
    assert [(p.style.name, p.text) for p in document.paragraphs] == [
        ("Heading 1", "纪要"),
        ("Heading 2", "决议"),
        ("List Number", "one"),
        ("List Bullet", "inner"),
        ("Body Text", "text"),
        ("List Number", "three"),
        ("Quote", "said"),
        ("List Bullet", "☑ done"),
    ]
    assert document.core_properties.title == "纪要"
    numbered = [document.paragraphs[at]._p.pPr.numPr for at in (2, 3, 5)]
    assert [(n.numId.val, n.ilvl.val) for n in numbered] == [(1, 0), (2, 1), (3, 0)]
    assert document.part.numbering_part.element.xpath("//w:startOverride/@w:val")[:3] == ["1", "1", "3"]
    assert document.styles.element.xpath("//w:docDefaults//w:rFonts/@w:eastAsia") == ["SimSun"]


def test_a_table_repeats_its_header_and_aligns_figures():
    table = written("| Task | Cost |\n|---|---|\n| a\\|b<br>c | 1,200.50 |\n| short |").tables[0]
    assert [[c.text for c in row.cells] for row in table.rows] == [
        ["Task", "Cost"],
        ["a|b\nc", "1,200.50"],
        ["short", ""],
    ]
    assert table.rows[0]._tr.xpath("w:trPr/w:tblHeader")
    assert table.cell(1, 1).paragraphs[0].alignment == docx.enum.text.WD_ALIGN_PARAGRAPH.RIGHT


def test_only_web_and_mail_addresses_become_links():
    text = "[plan](https://example.com/?a=1&b=2) 见https://example.org/x。[file](/workspace/草稿.md)"
    paragraph = written(text).paragraphs[0]
    assert [link.address for link in paragraph.hyperlinks] == [
        "https://example.com/?a=1&b=2",
        "https://example.org/x",
    ]
    assert paragraph.text.endswith("file (/workspace/草稿.md)")


def test_bold_works_beside_chinese_punctuation():
    runs = written("**时间：**下午**三点**，在**“大厅”**见").paragraphs[0].runs
    assert [run.text for run in runs if run.bold] == ["时间：", "三点", "“大厅”"]


@pytest.mark.parametrize(
    "text",
    [
        "3*4*5",
        "长*宽*高",
        "张**、李**",
        "138****0000 和 139****1111",
        "a <b> & </w:t>",
        "[1]: https://example.com",
        "此致\n敬礼",
    ],
)
def test_text_stays_as_written(text):
    assert written(text).paragraphs[0].text == text


def test_characters_that_xml_cannot_hold_do_not_spoil_the_file():
    assert written("\ufeffa\x0cb\r\nc").paragraphs[0].text == "a b\nc"
    assert written("").paragraphs[0].text == ""


def test_what_the_parser_would_drop_is_refused():
    with pytest.raises(UnwritableError, match="Line 2 is nested"):
        written("a\n" + "> " * 200 + "deep")
    with pytest.raises(UnwritableError, match="Line 3 has more cells"):
        written("| a |\n|---|\n| 1 | 2 |")
