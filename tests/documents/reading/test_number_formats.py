import pytest

from agent.documents.reading.number_formats import show_stored, show_text

ACCOUNTING = '_ "¥"* #,##0.00_ ;_ "¥"* \\-#,##0.00_ ;_ "¥"* "-"??_ ;_ @_ '


@pytest.mark.parametrize(
    ("stored", "code", "shown"),
    [
        ("0.30000000000000004", "General", "0.3"),
        ("1.38001380E10", "General", "13800138000"),
        ("110101199003071234", "General", "110101199003071234"),
        ("2.675", "0.00", "2.68"),
        ("-0.001", "0.00", "0.00"),
        ("1234567.8", "#,##0", "1,234,568"),
        ("1.5", "0.0#", "1.5"),
        ("-5", "#,##0;(#,##0)", "(5)"),
        ("-1234.5", ACCOUNTING, "¥-1,234.50"),
        ("0", ACCOUNTING, "¥-"),
        ("9.5", "#,##0.00\\ [$€-407]", "9.50 €"),
        ("2500000", '0.0,,"M"', "2.5M"),
        ("123456", '0\\.0,"万"', "12.3万"),
        ("13800138000", "000-0000-0000", "138-0013-8000"),
        ("5551234", "[<=9999999]###-####;(###) ###-####", "555-1234"),
        ("0.0712", "0.00%", "7.12%"),
        ("99999", "0.00E+00", "1.00E+05"),
        ("12345", "##0.0E+0", "12.3E+3"),
        ("1.75", "# ?/?", "1 3/4"),
        ("0.5", "?/8", "4/8"),
        ("3", 'General" 天"', "3 天"),
        ("45723.75", "m/d/yy h:mm AM/PM", "3/7/25 6:00 PM"),
        ("45723", "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "Friday, March 07, 2025"),
        ("45723", "[$-804]aaaa;@", "星期五"),
        ("45723.999999999", "yyyy-mm-dd hh:mm:ss", "2025-03-08 00:00:00"),
        ("2025-03-07T00:00:00", "d-mmm-yy", "7-Mar-25"),
        ("1", "yyyy-mm-dd", "1900-01-01"),
        ("1.5", "[h]:mm", "36:00"),
        ("0.00071", "mm:ss.0", "01:01.3"),
    ],
)
def test_a_number_is_shown_as_its_format_says(stored, code, shown):
    assert show_stored(stored, code) == shown


@pytest.mark.parametrize(
    ("stored", "code"), [("-5", "0;[Red]0"), ("7", ";;;"), ("-1", "yyyy-mm-dd"), ("20250307", "yyyy-mm-dd")]
)
def test_a_format_never_hides_a_value_or_its_sign(stored, code):
    assert show_stored(stored, code) == stored


def test_text_takes_the_text_section():
    assert show_text("市场", '@"部"') == "市场部"
    assert show_text("n/a", ACCOUNTING) == "n/a"
