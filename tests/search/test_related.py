import pytest

from agent.search import Request, Source, dictionary, ranking, showing
from agent.search.cache import Cache
from tests.search.files import Files

OTHERS = {"/m/x": "停车在地下二层", "/m/y": "Lunch is at noon"}


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("Where are the invoices?", "发票在抽屉里"),
        ("annual leave", "年假五天"),
        ("refrigerator", "电冰箱坏了"),
        ("發票在哪里", "The invoices are in the drawer"),
        ("薪水", "工资十号到账"),
        ("salary", "Wages are due"),
        ("statistically significant", "效果显著"),
        ("雨伞", "伞在门口"),
    ],
)
def test_a_translation_or_synonym_is_found_and_marked(find, query, line):
    (hit,) = find(OTHERS | {"/m/z": line}, query)
    assert (hit.text, hit.approximate) == (line, True)
    assert showing.show([hit]) == f"/m/z:1 (related wording only)\n{line}"


def test_the_word_itself_comes_first_then_its_translation_then_a_synonym(find):
    hits = find({"/m/x": "wages", "/m/y": "薪水", "/m/z": "salary"}, "salary zzyzx")
    assert [(hit.text, hit.approximate) for hit in hits] == [
        ("salary", False),
        ("薪水", True),
        ("wages", True),
    ]


def test_many_relatives_of_one_word_count_once(find):
    files = {"/m/x": "工资 薪水 薪酬 薪资 薪金 wages", "/m/y": "The salary is in the second drawer"}
    assert [hit.path for hit in find(files, "salary zzyzx")] == ["/m/y", "/m/x"]


def test_a_question_is_matched_half_in_each_language(find):
    hits = find({"/m/x": "Acme 的合同", "/m/y": "Acme 的发票", "/m/z": "Zenith 的发票"}, "Acme invoice")
    assert (hits[0].path, hits[0].approximate) == ("/m/y", False)


def test_a_distant_relative_of_one_word_in_many_is_no_hit(find):
    assert find({"/m/x": "老师姓穆"}, "老板的护照和机票") == []


def test_far_fetched_words_do_not_keep_a_translation_from_being_read(find, monkeypatch):
    monkeypatch.setattr(ranking, "STEPS", ((2, 8),))
    files = {"/m/x": "wages", "/m/y": "remuneration", "/m/z": "薪水\n" + "lunch at noon\n" * 50}
    assert find(files, "salary")[0].path == "/m/z"


def test_the_dictionary_is_not_read_when_there_is_an_exact_answer_or_no_file(monkeypatch):
    monkeypatch.delattr(dictionary, "_database")
    source = Source("ann", Files({"/m/x": "The invoice is due", "/m/y": "发票"}))
    for request in (Request("When is the invoice due?"), Request("bill", also=["invoice"])):
        assert [hit.path for hit in Cache().find([source], request).hits] == ["/m/x"]
    assert Cache().search("ann", Files(), "invoice") == []


def test_an_exact_answer_outside_the_folder_does_not_hide_a_translation_in_it():
    source = Source("ann", Files({"/m/x": "invoice", "/m/zh/y": "发票"}), within="/m/zh")
    assert [hit.text for hit in Cache().find([source], Request("invoice")).hits] == ["发票"]
