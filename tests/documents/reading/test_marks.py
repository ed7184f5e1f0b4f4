"""Struck-out, raised, hidden and symbol text, and equations, mean the same in every format."""

import shutil
from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.documents.reading.builders import read, saved_by_libreoffice
from tests.support import office

MEANT = "~~100~~80, 10^2, [hidden: 已驳回]已批准, ☑同意 ☐否 ≤5"
MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'


def word():
    document = docx.Document()
    paragraph = document.add_paragraph()
    document.styles.add_style("Gone", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.strike = True
    paragraph.add_run("10", "Gone")
    paragraph.add_run("0").font.strike = True
    paragraph.add_run("80, 10")
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(", ")
    paragraph.add_run("已驳回").font.hidden = True
    paragraph.add_run("已批准, ")
    for code, font, words in (
        ("R", "Wingdings 2", "同意 "),
        ("\uf0a8", "Wingdings", "否 "),
        ("\uf0a3", "Symbol", "5"),
    ):
        paragraph.add_run(code).font.name = font
        paragraph.add_run(words)
    for row, texts in zip(
        document.add_table(2, 3).rows, (("Item", "In", "Out"), ("房租", "", "300")), strict=True
    ):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.sections[0].header.paragraphs[0].text = "机密"
    return office.saved(document)


def workbook():
    book = openpyxl.load_workbook(
        BytesIO(office.xlsx({"一月": [["a"], [(-5, "0.0;[Red]0.0")]], "旧": [["old"]]}))
    )
    sheet = book["一月"]
    sheet["A1"] = CellRichText(TextBlock(InlineFont(strike=True), "100"), TextBlock(InlineFont(), "80"))
    sheet["B1"] = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "5"))
    sheet["C1"], sheet["D1"], sheet["A3"] = 60, "R", "secret"
    sheet["C1"].font, sheet["D1"].font = Font(strike=True), Font(name="Wingdings 2")
    sheet.row_dimensions[3].hidden = True
    sheet["E2"], sheet.column_dimensions["E"].hidden = "aside", True
    book["旧"].sheet_state = "hidden"
    return office.saved(book)


def deck():
    slides = pptx.Presentation(BytesIO(office.pptx(("预算", "", "口头说明"), ("第二页", "完"))))
    paragraph = slides.slides[0].placeholders[1].text_frame.paragraphs[0]
    runs = [paragraph.add_run() for _ in range(5)]
    for run, text in zip(runs, ("10", "2", " m ", "R", "同意"), strict=True):
        run.text = text
    runs[1].font._element.set("baseline", "30000")
    runs[3].font.name = "Wingdings 2"
    return office.saved(slides)


HTML = (
    "<style>@media print{.x{display:block}} p .y, .x{display:none}</style>"
    "<p><del>1<b>00</b></del>80, 10<sup>2</sup>, "
    "<span class=x>已驳回</span>已批准, <font face='Wingdings 2'>R</font>同意 "
    "<span style='font-family:Wingdings'>¨</span>否 <span style='font-family:Symbol'>£</span>5"
)
RTF = (
    r"{\rtf1\ansi\ansicpg936{\fonttbl{\f0\fcharset134 SimSun;}{\f1\fcharset2{\*\panose 05}Wingdings 2;}"
    r"{\f2\fcharset2 Wingdings;}{\f3\fcharset2 Symbol;}}\f0{\strike 100}80, 10\super 2\nosupersub , "
    r"{\v\'d2\'d1\'b2\'b5\'bb\'d8}\u24050?\u25209?\u20934?, {\f1 R}\u21516?\u24847? "
    r"{\f2\'a8}\u21542? {\f3\u-3933?}5}"
)


def epub():
    package = '<package><manifest><item id="b" href="b%201.xhtml"/><item id="a" href="a.xhtml"/></manifest>'
    return office.zipped(
        {
            "META-INF/container.xml": '<c><rootfiles><rootfile full-path="book/a.opf"/></rootfiles></c>',
            "book/a.opf": f'{package}<spine><itemref idref="a"/><itemref idref="b"/></spine></package>',
            "book/b 1.xhtml": "<p>完</p>",
            "book/a.xhtml": HTML,
        }
    )


@pytest.mark.parametrize(
    ("name", "build"), [("a.docx", word), ("a.html", HTML.encode), ("a.rtf", RTF.encode), ("a.epub", epub)]
)
def test_a_document_keeps_its_meaning(name, build):
    assert read(name, build()).text.splitlines()[0] == MEANT


def test_utf8_that_a_program_put_into_an_rtf_template_is_read():
    assert read("a.rtf", r"{\rtf1\ansi 王芳 Zoë 👍}".encode()).text == "王芳 Zoë 👍\n"


def test_an_rtf_keeps_its_headers_footers_and_comments():
    source = (
        r"{\rtf1\ansi{\headerl\pard\par}{\headerr\pard Secret\par {\b draft}\par}{\headerf Secret draft\par}"
        r"{\footer\trowd\cellx9\intbl 10{\super 2}\cell\row}Pay\chatn{\*\annotation\pard Why?} \{\\header}"
    )
    assert read("a.rtf", source.encode()).text.splitlines() == [
        "Pay {\\header",
        "Page header: Secret draft",
        "Page footer: 10^2",
        "Comment: Why?",
    ]


def test_a_tracked_deletion_in_an_rtf_is_left_out():
    result = read("a.rtf", rb"{\rtf1 pay {\deleted\f0 100}{\revised 80} \deleted 1\deleted0 2}")
    assert (result.text, result.note_code) == ("pay 80 2\n", "tracked_changes")


def test_a_workbook_keeps_its_meaning():
    assert "| 1 | ~~100~~80 | 10^5 | ~~60~~ | ☑ |" in read("a.xlsx", workbook()).text


def test_slides_keep_their_meaning():
    assert "10^2 m ☑同意" in read("a.pptx", deck()).text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<select><option>北京<option selected>上海</select>", "☐北京 ☑上海"),
        ("<ul><li hidden>a<li>b</ul>", "- [hidden: a]\n- b"),
        ("<p style='text-decoration: line-through'>a<p>b", "~~a~~\nb"),
        ("1<sup>st</sup> 2<sup>n</sup>", "1st 2^n"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math> y", "(1)/(x^(2)) y"),
    ],
)
def test_a_page_keeps_its_meaning(markup, text):
    assert read("a.html", markup.encode()).text == f"{text}\n"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<d><e>{a+b}</e></d>{×2}", "(a+b)×2"),
        (
            '<nary><naryPr><chr m:val="∑"/></naryPr><sub>{i=1}</sub><sup>{n}</sup><e>{x}</e></nary>',
            "∑_(i=1)^(n) x",
        ),
        ("<rad><deg>{3}</deg><e>{27}</e></rad>", "(27)^(1/3)"),
        ("<m><mr><e>{1}</e><e>{2}</e></mr><mr><e>{3}</e><e>{4}</e></mr></m>", "[1, 2; 3, 4]"),
    ],
)
def test_an_equation_keeps_its_order_of_operations_in_word_and_on_a_slide(markup, text):
    math = f"<oMath {MATH}>{markup.replace('{', '<r><t>').replace('}', '</t></r>')}</oMath>"
    document = office.edited(office.docx("x="), "word/document.xml", "</w:r>", f"</w:r>{math}")
    slides = office.edited(office.pptx(("x=", "")), "ppt/slides/slide1.xml", "</a:r>", f"</a:r><m>{math}</m>")
    assert read("a.docx", document).text == f"x={text}\n"
    assert read("a.pptx", slides).text == f"## Slide 1\nx={text}\n"


@pytest.fixture(scope="module")
def saved_as(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("libreoffice")
    return lambda name, data, kind: saved_by_libreoffice(folder, name, data, kind)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), [("doc", "a.wps"), ("rtf", "a.doc"), ("odt", "a.odt")])
def test_a_document_saved_in_another_format_reads_the_same(saved_as, kind, name):
    result = read(name, saved_as("a.docx", word(), kind))
    assert result.text.startswith(f"{MEANT}\n\n| Item | In | Out |\n| --- | --- | --- |\n| 房租 |  | 300 |\n")
    assert "机密" in result.text
    assert result.note is None


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "equation"), [("doc", "[Object]"), ("rtf", "$y$"), ("odt", "$y$")])
def test_changes_comments_and_equations_leave_a_trace_in_every_format(saved_as, kind, equation):
    document = docx.Document()
    document.add_comment(document.add_paragraph("pay ").add_run("now"), "请复核", "Ann")
    document.add_paragraph("x=")
    change = '<w:del w:id="9" w:author="A"><w:r><w:delText>100</w:delText></w:r></w:del>'
    math = f"<oMath {MATH.replace(':m', '')}><r><t>y</t></r></oMath>"
    data = office.edited(
        office.saved(document), "word/document.xml", "pay </w:t></w:r>", f"pay </w:t></w:r>{change}"
    )
    data = office.edited(data, "word/document.xml", "x=</w:t></w:r>", f"x=</w:t></w:r>{math}")
    result = read(f"a.{kind}", saved_as("a.docx", data, kind))
    first, second, *rest = result.text.splitlines()
    assert first.replace("[^comment0]", "") == "pay now"
    assert second.endswith(equation)
    assert rest[-1].endswith(": 请复核")
    assert "tracked_changes" in result.note_code


@pytest.mark.slow
def test_an_xls_reads_as_the_xlsx_does(saved_as):
    assert read("a.et", saved_as("a.xlsx", workbook(), "xls")) == read("a.xlsx", workbook())


@pytest.mark.slow
def test_an_ods_keeps_its_meaning(saved_as):
    text = read("a.ods", saved_as("a.xlsx", workbook(), "ods")).text
    for part in (
        "一月",
        "| ~~100~~80 | 10^5 | ~~60~~ | ☑ |",
        "| -5.0 |",
        "[hidden: secret]",
        "[hidden: aside]",
        "[hidden: old]",
    ):
        assert part in text


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), [("ppt", "a.dps"), ("odp", "a.odp")])
def test_slides_saved_in_another_format_keep_their_meaning(saved_as, kind, name):
    result = read(name, saved_as("a.pptx", deck(), kind))
    for part in ("预算", "10^2 m ☑同意", "口头说明", "第二页"):
        assert part in result.text
    assert result.note is None


@pytest.mark.slow
def test_a_table_in_an_old_presentation_keeps_its_columns(saved_as):
    deck = pptx.Presentation()
    for _ in range(2):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = "区域"
        grid = slide.shapes.add_table(4, 3, 0, 2_000_000, 6_000_000, 2_000_000).table
        for at, text in enumerate(
            ["区域", "Q1", "Q2", "华南", "", "88", "华北", "70\nest.", "", "", "-", "5"]
        ):
            grid.cell(*divmod(at, 3)).text = text
        grid.cell(2, 0).merge(grid.cell(3, 0))
    table = "| 区域 | Q1 | Q2 |\n| --- | --- | --- |\n| 华南 |  | 88 |\n| 华北 | 70<br>est. |  |\n"
    text = read("a.ppt", saved_as("a.pptx", office.saved(deck), "ppt")).text
    assert text.count(f"{table}| (merged ↑) | - | 5 |") == text.count("88") == 2
