from io import BytesIO

import pytest
from pypdf import Transformation
from pypdf.annotations import Text
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    RectangleObject,
    TextStringObject,
    read_object,
)

from agent.documents import Extracted, extract
from tests.documents.reading.builders import at, drawn, picture, read, rule
from tests.support import office

STATEMENT = [("Item", "Paid in", "Paid out"), ("Deposit", "500", ""), ("房租和物业管理费", "", "300")]
STATEMENT_LINES = ["| Item | Paid in | Paid out |", "| Deposit | 500 |  |", "| 房租和物业管理费 |  | 300 |"]


def lines(*pages):
    return lines_of(drawn(*pages))


def lines_of(data):
    return [
        line for line in read("a.pdf", data).text.splitlines() if line and line[:4] not in ("## P", "| --")
    ]


def grid(rows, xs=(60, 220, 360), top=80, step=20):
    return [
        at(x, top + step * n, text)
        for n, row in enumerate(rows)
        for x, text in zip(xs, row, strict=False)
        if text
    ]


def test_text_comes_by_page():
    data = office.pdf("合同\nParty A", "签字")
    assert extract("a.pdf", data) == Extracted("## Page 1\n合同\nParty A\n\n## Page 2\n签字\n")


@pytest.mark.parametrize("order", [list, reversed])
def test_a_value_stays_under_its_column_in_whatever_order_it_was_drawn(order):
    assert lines(order(grid(STATEMENT))) == STATEMENT_LINES


def test_figures_set_to_the_right_find_a_heading_set_to_the_left():
    assert lines(grid(STATEMENT[:1]) + grid(STATEMENT[1:], (60, 320, 460), top=100)) == STATEMENT_LINES


def test_a_column_that_is_empty_on_the_next_page_keeps_its_place():
    assert lines(grid(STATEMENT), grid([("Gas", "", "40"), ("Water", "", "9")]))[-1] == "| Water |  | 9 |"


def test_a_label_that_wraps_in_a_ruled_row_stays_beside_its_value():
    page = [*grid(STATEMENT[:2]), at(60, 118, "逾期交货的违"), at(360, 125, "300"), at(60, 132, "约金")]
    page += [rule(50, 450, y) for y in (66, 86, 105, 138)]
    assert lines(page)[2:] == ["| 逾期交货的违约金 |  | 300 |"]


def test_rows_that_share_two_rules_stay_apart():
    page = grid([*STATEMENT, ("Tip", "5", ""), ("Total", "505", "300")]) + [
        rule(50, 450, y) for y in (85, 145)
    ]
    assert lines(page)[:4] == [*STATEMENT_LINES, "| Tip | 5 |  |"]


@pytest.mark.parametrize("xs", [(40, 320), (30, 220, 410)])
def test_columns_of_prose_are_read_one_after_the_other(xs):
    columns = [[f"this is line {n} of the column {x}" for n in range(4)] for x in xs]
    title = "A title that runs over the whole width of the page, across all of its columns and their gutters"
    page = [at(40, 50, title), *grid(zip(*columns, strict=True), xs, step=15), at(290, 800, "7")]
    assert lines(page) == [title, *(line for column in columns for line in column), "7"]


def test_long_names_and_addresses_are_a_table_and_not_prose():
    rows = [(f"北京第{n}建筑工程有限责任公司", f"北京市海淀区中关村南大街{n}号院") for n in "一二三四"]
    assert lines(grid(rows, (60, 320))) == [f"| {name} | {address} |" for name, address in rows]


def test_a_chinese_word_is_whole_across_a_line_break_and_items_stay_apart():
    text = ["如乙方逾期交货，应向甲方支付违", "约金三万元，并且赔偿全部的损失", "二、其他"]
    assert lines(grid(zip(text), step=16)) == [text[0] + text[1], text[2]]


def test_bold_made_by_overprinting_is_read_once():
    page = [at(60 + 12 * n + shift, 80, char) for n, char in enumerate("合计１５０元") for shift in (0, 0.3)]
    assert lines(page) == ["合计１５０元"]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("content", [0, 90])
def test_struck_raised_and_symbol_text_keeps_its_meaning_on_a_page_turned_any_way(rotate, content):
    page = [at(300, 380, "10080"), rule(300, 320, 376), at(300, 400, "10"), at(313.4, 396, "25", size=8)]
    page += [
        at(300, 420, "R", font="Wingdings"),
        at(312, 420, "同意"),
        at(300, 440, "kept"),
        rule(300, 323, 442),
    ]

    def turn(writer):
        around = Transformation().translate(-300, -420).rotate(content).translate(300, 420)
        writer.pages[0].add_transformation(around)
        writer.pages[0].rotate(rotate)

    shown = lines_of(office.rewritten_pdf(drawn(page), turn))
    assert [line.replace(" ", "") for line in shown] == ["~~100~~80", "10^25", "☑同意", "kept"]


def test_a_short_number_in_the_middle_of_the_page_is_not_dropped():
    page = [*grid([("Item", "Qty", "Price"), ("Desk", "12", "45")], (60, 295, 400)), at(295, 114, "7")]
    assert lines(page)[1:] == ["| Desk | 12 | 45 |", "|  | 7 |  |"]


def test_a_watermark_does_not_fall_into_a_row():
    assert lines([*grid(STATEMENT), at(150, 150, "DRAFT", 50, turn=".7 .7 -.7 .7")]) == [
        *STATEMENT_LINES,
        "DRAFT",
    ]


def test_a_scan_is_marked_even_under_a_stamp_and_a_blank_page_is_not():
    scan = [picture(595, 842)]
    result = read(
        "a.pdf", drawn([at(60, 80, "a")], scan, [*scan, at(400, 820, "Scanned by an app")], [], scan)
    )
    assert "Scanned by an app\n[Picture, not read as text: page 3]\n\n## Page 4\n\n" in result.text
    assert "pages 2-3, 5. Search cannot see" in result.note
    assert (result.note_code, result.problem) == ("scanned_pages", None)


def test_a_picture_beside_text_is_marked():
    result = read("a.pdf", drawn([at(60, 80, "Figure 1"), picture(200, 200)]))
    assert (result.text, result.note_code) == ("## Page 1\nFigure 1\n[Image]\n", "pictures_not_read")


@pytest.mark.parametrize(
    ("data", "readable"),
    [
        (office.pdf("合同条款", mapped=False), []),
        (drawn([at(60, 80, '!"#', font="Nameless")]), []),
        (
            drawn([at(60, 80, "Loss"), at(90, 80, "!#", font="Nameless"), at(100, 80, "500")]),
            ["Loss \ufffd500"],
        ),
    ],
    ids=["numbered glyphs", "named glyphs", "among readable text"],
)
def test_glyph_numbers_are_not_passed_off_as_text(data, readable):
    assert lines_of(data) == [*readable, "[Picture, not read as text: page 1]"]
    assert read("a.pdf", data).note_code == "unmapped_fonts"


def test_only_a_password_for_opening_stops_the_reader():
    assert "公开" in read("a.pdf", office.pdf("公开", password="")).text
    assert "encrypted" in read("a.pdf", office.pdf("秘密", password="open")).problem


def test_ligatures_and_radicals_become_the_characters_people_search_for():
    assert lines_of(office.pdf("o\ufb03ce\n\u2f08\u2ea0，")) == ["office", "人民，"]


def test_a_damaged_page_does_not_cost_the_others():
    result = read("a.pdf", office.pdf("first", "second").replace(b"[5 0 R", b"[0 0 R"))
    assert "second" in result.text
    assert "page 1" in result.note


def test_pages_past_the_libraries_default_limit_are_read():
    assert read("a.pdf", office.pdf(*[""] * 1000, "last")).text.endswith("## Page 1001\nlast\n")


@pytest.mark.parametrize("listed", [True, False])
def test_form_answers_comments_and_attachments_are_not_lost(listed):
    def fill(writer):
        field = {
            "/Subtype": NameObject("/Widget"),
            "/FT": NameObject("/Tx"),
            "/Rect": RectangleObject((200, 700, 300, 720)),
            "/T": TextStringObject("Name"),
            "/V": TextStringObject("王芳"),
        }
        added = writer.add_annotation(
            0, DictionaryObject({NameObject(key): item for key, item in field.items()})
        )
        if listed:
            fields = {NameObject("/Fields"): ArrayObject([added.indirect_reference])}
            writer.root_object[NameObject("/AcroForm")] = DictionaryObject(fields)
        writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="请复核"))
        writer.add_attachment("a.txt", b"inside")

    shown = lines_of(office.rewritten_pdf(office.pdf("Form"), fill))
    assert shown == ["Form", "Form field Name: 王芳", "Comment: 请复核", "## File 1: a.txt", "inside"]


def styled(style, *parts):
    return f"q {style} {''.join(parts)} Q\n"


@pytest.mark.parametrize("style", ["1 g", "0.99 0.99 0.99 rg", "0 0 0 0 k", "3 Tr", "1 G 1 Tr"])
@pytest.mark.parametrize("rotate", [0, 90])
def test_text_that_leaves_no_trace_is_marked_as_hidden(style, rotate):
    paper = styled("1 g", "0 0 595 842 re f")
    data = drawn([paper, at(60, 80, "Pay 100"), styled(style, at(104, 80, "0 to Eve")), at(60, 94, "today")])
    turned = office.rewritten_pdf(data, lambda writer: writer.pages[0].rotate(rotate))
    assert lines_of(turned) == ["Pay 100[hidden: 0 to Eve]", "today"]


@pytest.mark.parametrize(
    ("behind", "style"),
    [
        (styled("0 0 .5 rg", "50 750 200 30 re f"), "1 g"),
        (styled("30 w", rule(50, 250, 76)), "1 g"),
        (picture(595, 842), "1 g"),
        (picture(595, 842), "3 Tr"),
        ("", "1 g 2 Tr"),
    ],
    ids=["on a fill", "on a thick line", "on a picture", "a scan's OCR", "outlined"],
)
def test_white_text_that_shows_and_the_words_of_a_scan_are_not_hidden(behind, style):
    assert lines([behind, styled(style, at(60, 82, "Total"))])[0].strip("~") == "Total"


def test_text_outside_the_page_is_left_out():
    assert lines([at(60, 80, "shown"), at(700, 80, "cropped")]) == ["shown"]


def test_dots_that_lead_to_a_value_go_and_its_decimal_point_stays():
    page = grid([("Rent . . . . . . . . . . . .", "300"), ("Gas ..............", "40")])
    assert lines(page, [at(60, 80, "Tip . . . . . . .5")]) == ["| Rent | 300 |", "| Gas | 40 |", "Tip  .5"]


def test_punctuation_and_rare_characters_stay_as_written():
    assert lines_of(office.pdf("“𠮷野家”——已付")) == ["“𠮷野家”——已付"]


def test_a_hyphen_at_the_end_of_a_line_is_a_hyphen():
    assert lines([at(60, 80, "a cost-"), at(60, 94, "benefit study")]) == ["a cost-", "benefit study"]


def test_a_line_written_from_right_to_left_keeps_its_words_whole():
    assert lines_of(office.pdf("םולש")) == ["שלום"]


def test_a_raised_letter_is_marked_and_an_ordinal_is_not():
    page = [at(60, 80, "2"), at(66.7, 76, "n", size=8), at(60, 96, "2"), at(66.7, 92, "nd", size=8)]
    assert lines(page) == ["2^n", "2nd"]


def annotated(page, entries):
    def add(writer):
        annotation = writer.add_annotation(0, read_object(BytesIO(f"<<{entries}>>".encode()), None))
        if "/Widget" in entries:
            fields = {NameObject("/Fields"): ArrayObject([annotation.indirect_reference])}
            writer.root_object[NameObject("/AcroForm")] = DictionaryObject(fields)
            writer.update_page_form_field_values(writer.pages[0], {"t1": "4,800"}, auto_regenerate=False)

    return office.rewritten_pdf(drawn(page), add)


def test_a_forms_answer_stands_beside_its_label():
    field = "/Subtype/Widget/FT/Tx/F 4/T(t1)/DA(/Helv 12 Tf 0 g)/Rect[150 756 300 776]"
    assert lines_of(annotated([at(60, 80, "Amount")], field)) == ["Amount  4,800", "Form field t1: 4,800"]


def test_text_struck_out_by_a_reviewer_is_marked():
    strike = "/Subtype/StrikeOut/Rect[60 760 80 772]/QuadPoints[60 772 80 772 60 760 80 760]"
    assert lines_of(annotated([at(60, 80, "10080")], strike)) == ["~~100~~80"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\n\r\n" + data,
        lambda data: b"<!-- a web server's warning -->\n" * 100 + data,
        lambda data: data + b"<html>a download page</html>" * 200,
        lambda data: data[: data.rindex(b"startxref")],
    ],
    ids=["BOM", "headers before", "a page before", "a page after", "last lines missing"],
)
def test_what_a_download_adds_or_drops_around_the_file_changes_nothing(saved):
    assert lines_of(saved(drawn(grid(STATEMENT)))) == STATEMENT_LINES


def test_a_file_that_opens_without_its_end_names_the_pages_that_are_missing():
    whole = office.pdf("one", "two").replace(b"1 0 obj", b"trailer<</Root 1 0 R>>\n%%EOF\n1 0 obj", 1)
    result = read("a.pdf", whole[: whole.rindex(b"8 0 obj")])
    assert "one" in result.text
    assert result.note == "Could not read page 2: damaged."


@pytest.mark.parametrize(("key", "said"), [(b"/EF", "The file is empty"), (b"/XX", "cannot be unpacked")])
def test_an_empty_or_missing_attachment_does_not_cost_the_pages(key, said):
    data = office.rewritten_pdf(office.pdf("Body"), lambda writer: writer.add_attachment("a.txt", b""))
    body, _, attachment = lines_of(data.replace(b"/EF", key))
    assert body == "Body" and said in attachment


def test_a_gap_between_chinese_names_is_a_space_and_the_stretch_of_a_justified_line_is_not():
    names = [at(60 + 28 * n, 80, name) for n, name in enumerate(("张三", "李四", "王五"))]
    justified = [at(60 + 16 * n, 120, char) for n, char in enumerate("违约金")]
    assert lines(names + justified) == ["张三 李四 王五", "违约金"]
