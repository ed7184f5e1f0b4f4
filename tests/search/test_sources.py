from agent.search import ROOM, Request, Source, showing
from agent.search.cache import Cache
from agent.search.index import RARE_ROWS
from tests.search.files import Files


def paths(sources, query, cache=None, **options):
    return [hit.path for hit in (cache or Cache()).find(sources, Request(query, **options)).hits]


def test_a_word_is_as_rare_as_it_is_in_all_sources_together():
    mine = Files({"/m/a": "budget", **{f"/m/{n}": "other" for n in range(50)}})
    team = Files({"/t/a": "zanzibar", **{f"/t/{n}": "budget" for n in range(5)}})
    assert paths([Source("mine", mine), Source("team", team)], "zanzibar budget", limit=2)[0] == "/t/a"


def test_other_wordings_add_hits_and_agreement_ranks_first():
    source = Source("", Files({"/m/a": "老板", "/m/b": "manager", "/m/c": "老板 manager", "/m/d": "other"}))
    assert paths([source], "老板") == ["/m/a", "/m/c"]
    best, *rest = paths([source], "老板", also=["", "my manager"])
    assert (best, sorted(rest)) == ("/m/c", ["/m/a", "/m/b"])


def test_a_search_is_narrowed_before_the_best_are_picked():
    files = Files({"/m/x/a": "some tea", "/m/x/sub/teapot.png": "", "/m/x2/a": "tea", "/m/x.md": "tea"})
    files.update({f"/m/{n}": "tea" for n in range(RARE_ROWS + 1)})
    cache = Cache()
    assert paths([Source("", files, within="/m/x")], "tea", cache) == ["/m/x/a", "/m/x/sub/teapot.png"]
    assert paths([Source("", files, within="/m/x.md")], "tea", cache) == ["/m/x.md"]
    assert len(paths([Source("", files)], "tea", cache)) == 8


def test_a_file_that_the_searcher_may_not_see_gives_no_hit():
    files = Files({"/m/open": "tea", "/m/secret": "tea"})
    assert paths([Source("", files, shows=lambda path: "secret" not in path)], "tea") == ["/m/open"]


def test_the_folder_that_all_files_share_is_no_part_of_their_names():
    files = Files({"/teams/sales/a.md": "x", "/teams/sales/sales plan.md": "x"})
    assert paths([Source("", files, root="/teams/sales")], "sales") == ["/teams/sales/sales plan.md"]


def test_pages_join_up_into_the_whole_list():
    source, cache = Source("", Files({f"/m/{n}": f"tea {'x ' * (n % 7)}\nmore" for n in range(230)})), Cache()
    pages = [cache.find([source], Request("tea", limit=40, offset=at)) for at in range(0, 240, 40)]
    assert [page.more for page in pages] == [True] * 5 + [False]
    whole = cache.find([source], Request("tea", limit=1000)).hits
    assert [hit for page in pages for hit in page.hits] == whole
    assert len({hit.path for hit in whole}) == 230


def test_a_source_that_knows_what_changed_is_not_listed_again():
    files, changes, cache = Files({"/a": "tea", "/b": "tea"}), {"/a": None, "/c": "1"}, Cache()
    source = Source("", files, changed_since=lambda stamp: changes)
    assert paths([source], "tea", cache) == ["/a", "/b"]
    files["/c"] = files.pop("/a")
    assert paths([source], "tea", cache) == ["/b", "/c"]
    assert (files.listings, files.read) == (1, ["/a", "/b", "/c"])


def test_the_model_sees_each_file_once_with_its_date_and_within_the_room():
    files = Files({"/m/a": "some tea\n# x\n# y\ngreen tea", "/m/tea.png": ""})
    source, cache = Source("", files, modified=lambda _: "2026-12-01T08:00:00+00:00"), Cache()
    assert showing.show(cache.find([source], Request("green tea")).hits) == (
        "/m/a:1 (changed 2026-12-01)\nsome tea\n:4\ngreen tea\n\n"
        "/m/tea.png:1 (changed 2026-12-01)\n(Found by name: it has no text to search.)"
    )
    files.update({f"/m/{n}": "tea " * 50 for n in range(100)})
    hits = cache.find([source], Request("tea", limit=1000, chars=ROOM)).hits
    assert ROOM - 300 < len(showing.show(showing.fit(hits))) <= ROOM
