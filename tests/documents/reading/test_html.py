import pytest

from agent.documents import Extracted, extract
from agent.documents.reading.html import to_lines


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("<style>p{}</style><script>x('<p>')</script><!-- c --><p>a\n <b>b</b>&amp;c<br>d", ["a b&c", "d"]),
        (
            "<H2>标题</H2><ol start=3><li><p>a<ul><li>b</ul><li>c</ol>d",
            ["## 标题", "3. a", "  - b", "4. c", "d"],
        ),
        ("<pre>a\n  b</pre>", ["a\n  b"]),
        (
            '<a href="https://example.com">site</a> <img alt=logo>',
            ["site (https://example.com) [Image: logo]"],
        ),
        ("<![if !supportLists]>1.<![endif]> 10<sup>2</sup>", ["1. 10^2"]),
        ("<input type=checkbox checked>yes<input type=hidden value=x><input value=Ann>", ["☑ yes Ann"]),
        (
            "<table><tr><th colspan=2>h<tr><td rowspan=2>a<td>1<br>2<tr><td>3</table>end",
            ["| h |  |", "| --- | --- |", "| a | 1<br>2 |", "| (merged ↑) | 3 |", "end"],
        ),
        ("<table><tr><td>menu<td><table><tr><td>a<td>b", ["menu", "| a | b |", "| --- | --- |"]),
    ],
)
def test_markup_becomes_what_a_browser_shows(markup, lines):
    assert list(filter(None, to_lines(markup))) == lines


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ('<meta charset="gb2312">', "镕", "gbk"),
        ('<META http-equiv=Content-Type content="text/html; charset=windows-1251">', "Привет", "cp1251"),
        ('<meta charset="gbk">', "另存为", "utf-8"),
    ],
)
def test_the_declared_charset_is_used_unless_the_file_was_saved_again(head, text, encoding):
    assert extract("A.HTM", f"{head}<p>{text}".encode(encoding)) == Extracted(f"{text}\n")


def test_a_web_systems_excel_export_is_read_as_a_table():
    assert extract("a.xls", b"<table><tr><td>a</td><td>1</td></tr></table>").text.startswith("| a | 1 |")


def test_a_page_that_scripts_fill_in_gets_a_reason():
    assert "scripts" in extract("a.html", b"<div id=app></div><script>start()</script>").problem
