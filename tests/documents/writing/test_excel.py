from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from agent.documents.writing import UnwritableError, render


def written(text):
    return openpyxl.load_workbook(BytesIO(render("a.xlsx", text)))


@pytest.mark.parametrize(
    ("text", "value", "code"),
    [
        ("2025", 2025, "0_ "),
        ("1,234.50", 1234.5, "#,##0.00_ "),
        ("(35)", -35, "0_ "),
        ("12.5%", 0.125, "0.0%_ "),
        ("¥1,200", 1200, '"¥"#,##0_ '),
        ("2025-03-07", datetime.fromisoformat("2025-03-07"), "yyyy-mm-dd"),
        ("2025/3/7 14:30", datetime.fromisoformat("2025-03-07 14:30"), "yyyy-mm-dd hh:mm"),
    ],
)
def test_numbers_and_dates_are_values_shown_as_written(text, value, code):
    cell = written(f'x,y\n"{text}",a').active["A2"]
    assert (cell.value, cell.number_format) == (value, code)


def test_codes_formulas_and_doubtful_dates_stay_text():
    texts = ["0012", "1234", "110101199003071234", "13800138000", "+8613800138000", "=1+1", "@A1", "{=A1}"]
    texts += [
        "01/02/2025",
        "2025-02-30",
        "1850-01-01",
        "10²",
        "1E5",
        "1.2万",
        "https://example.com",
        "_x0041_",
    ]
    cells = [row[0] for row in written("\n".join(["x", *texts])).active.iter_rows(min_row=2)]
    assert [cell.value for cell in cells[:-1]] == texts[:-1]
    assert {cell.data_type for cell in cells} == {"s"}


def test_a_large_amount_is_not_taken_for_an_id():
    assert written("金额\n13800138000").active["A2"].value == 13800138000
    assert written("Phone\n555 123 456").active["A2"].value == "555 123 456"


def test_the_header_is_set_off_and_columns_fit():
    sheet = written("Report\n\n部门,n\n华东区域销售管理中心,1\n合计,1").active
    assert sheet["A3"].font.b and sheet["B5"].font.b and not sheet["A4"].font.b
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A4", "A3:B4")
    assert sheet.column_dimensions["A"].width > 20 > sheet.column_dimensions["B"].width


def test_each_markdown_table_is_a_sheet_and_prose_is_kept():
    table = "| a | b |\n|---|---|\n| **x** | **1,000** |\n"
    book = written(f"## Q1/Q2\n{table}\nSource: bank\n\n## q1 q2\n{table}\n## {'长' * 40}\n{table}\n{table}")
    assert book.sheetnames == ["Q1 Q2", "q1 q2 (2)", "长" * 31, "Sheet4"]
    assert list(book.active.values) == [("a", "b"), ("x", 1000), (None, None), ("Source: bank", None)]


def test_semicolons_bring_decimal_commas():
    assert list(written("a;b\nx;1.234,5\ny;2,25").active.values)[1:] == [("x", 1234.5), ("y", 2.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nx,1,200", "Row 2 has 3 cells"),
        ('a,b\nx,1\n"y,2\nz,3', "Line 3 opens a quotation mark"),
        ("a\n" + "x" * 40_000, "the limit is 32,767"),
        ("|a|\n|-|\n\n" * 201, "201 sheets"),
    ],
    ids=["unquoted", "unclosed", "long", "many"],
)
def test_what_would_be_cut_or_shifted_is_refused(text, message):
    with pytest.raises(UnwritableError, match=message):
        written(text)
