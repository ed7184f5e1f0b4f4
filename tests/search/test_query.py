import subprocess
import sys

import pytest

OTHER = {"/memories/other.md": "今天的内容是什么\nWhat is the weather like? It will rain."}


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("机房下月扩容", "扩容"),
        ("机房下月扩容", "機房什麼時候擴容？"),
        ("週五繳納發票", "发票"),
        ("钢琴老师姓穆", "穆"),
        ("找𠮷田确认", "𠮷"),
        ("请欧阳若彤审批", "若彤"),
        ("The invoices were approved", "who approves an invoice?"),
        ("Café with Tomás", "tomas cafe"),
        ("ＭａｃＢｏｏｋ ４８８８", "macbook"),
        ("每桌４８８８元", "4888"),
        ("航班MU5405", "５４０５"),
        ("Total: 12,500", "12500"),
        ("Total: 12500", "12,500"),
        ("市场,480,120", "480"),
        ("write to li.na@corp.example", "li.na@corp.example"),
        ("升级Redis集群", "redis 怎么了"),
        ("shipped 🚀", "🚀"),
        ("Встреча в среду", "ВСТРЕЧА"),
        ("re\u00adnew\u200bal", "renewal"),
        ("to be or not", "to be"),
    ],
)
def test_a_line_is_found_by_another_form_of_its_words(find, line, query):
    hits = find(OTHER | {"/memories/a.md": f"zzz\n{line}"}, query)
    assert [(hit.path, hit.line, hit.text) for hit in hits] == [("/memories/a.md", 2, line)]


@pytest.mark.parametrize(
    "query",
    [
        '"budget',
        "budget*",
        "NOT budget",
        "text:budget",
        "NEAR(budget",
        "budget\0",
        "\ud800budget",
        "-budget ^'",
    ],
)
def test_operators_and_odd_characters_in_a_query_are_only_text(find, query):
    assert [hit.text for hit in find({"/m/a": "the budget", "/m/b": "budgerigar"}, query)] == ["the budget"]


@pytest.mark.parametrize("query", ["", " \n", '""', "*", "\0", "？。", "😀", "unheard"])
def test_a_query_with_no_known_word_finds_nothing(find, query):
    assert find(OTHER, query) == []


def test_a_huge_query_is_answered_from_its_beginning(find):
    query = "weather " + "".join(chr(0x5000 + n) for n in range(5000)) * 100
    assert [hit.line for hit in find(OTHER, query)] == [2]


@pytest.mark.parametrize(("query", "line"), [("call IT", 2), ("call Will", 3)])
def test_a_name_that_is_spelt_like_filler_counts(find, query, line):
    assert find({"/m/a": "call Bo\ncall the IT desk\ncall our Will T."}, query)[0].line == line


def test_importing_search_loads_no_dictionary():
    code = "import sys, agent.search; sys.exit(bool({'rjieba', 'opencc'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
