import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.search import drop, search
from agent.search.cache import Cache
from agent.search.freshness import HEAD_CHARS
from tests.search.files import Files


class Unstamped(Files):
    def stamp(self):
        return None


class Stalling(Files):
    """Stops after its first file until it is told to go on."""

    def __init__(self, files):
        super().__init__(files)
        self.stalled, self.go = threading.Event(), threading.Event()

    def texts(self, paths):
        for found in super().texts(paths):
            yield found
            self.stalled.set()
            assert self.go.wait(30)


def paths(cache, files, query, owner="ann"):
    return sorted(hit.path for hit in cache.search(owner, files, query, 100))


@pytest.mark.parametrize("kind", [Files, Unstamped])
def test_results_follow_writes_and_only_changed_files_are_read(kind):
    cache, files = Cache(), kind({"/a": "tea", "/b": "tea", "/c": "tea"})
    assert paths(cache, files, "tea") == ["/a", "/b", "/c"]
    files.read.clear()
    files.update({"/a": "coffee", "/d": "tea"})
    del files["/b"]
    assert paths(cache, files, "tea") == ["/c", "/d"]
    assert paths(cache, files, "coffee") == ["/a"]
    assert files.read == ["/a", "/d"]


def test_an_unchanged_stamp_saves_the_listing():
    cache, files = Cache(), Files({"/a": "tea"})
    assert paths(cache, files, "tea") == paths(cache, files, "tea") == ["/a"]
    assert files.listings == 1


def test_an_updated_index_answers_like_a_new_one():
    rng, cache, files = random.Random(7), Cache(), Files()
    words = ["tea", "budgets", "扩容", "發票", "12,000", "\n", "\n# ", "\0", "x" * 900]
    for _ in range(150):
        path = f"/m/{rng.randrange(5)}"
        files[path] = " ".join(rng.choices(words, k=rng.randrange(30)))
        if rng.random() < 0.3:
            del files[path]
        query = " ".join(rng.sample(words[:5], 2))
        assert cache.search("o", files, query, 100) == Cache().search("o", files, query, 100)


def test_a_write_just_after_the_listing_is_seen_by_the_next_search():
    class Racing(Files):
        def versions(self):
            listed = super().versions()
            self["/late"] = "tea"
            return listed

    cache, files = Cache(), Racing({"/a": "tea"})
    assert paths(cache, files, "tea") == ["/a"]
    assert paths(cache, files, "tea") == ["/a", "/late"]


def test_a_file_changed_while_it_was_read_and_then_restored_is_not_stale():
    class Racing(Files):
        def texts(self, paths):
            if not self.read:
                self["/a"] = "coffee"
            return super().texts(paths)

    cache, files = Cache(), Racing({"/a": "tea"})
    assert paths(cache, files, "coffee") == ["/a"]
    files["/a"] = "tea"
    assert paths(cache, files, "tea") == ["/a"]


def test_a_file_that_vanishes_before_it_is_read_is_left_out():
    class Vanishing(Files):
        def texts(self, paths):
            del self["/a"]
            return super().texts(paths)

    assert paths(Cache(), Vanishing({"/a": "tea", "/b": "tea"}), "tea") == ["/b"]


def test_a_failed_read_is_raised_and_the_next_search_goes_on_from_there():
    class Failing(Files):
        def texts(self, paths):
            yield from super().texts(paths[:1])
            if paths[1:]:
                raise ConnectionError("the store is down")

    cache, files = Cache(), Failing({"/a": "tea", "/b": "tea"})
    with pytest.raises(ConnectionError):
        paths(cache, files, "tea")
    assert paths(cache, files, "tea") == files.read == ["/a", "/b"]


def test_owners_do_not_share_an_index_even_when_versions_and_stamps_agree():
    class Alike(Files):
        def stamp(self):
            return 1

        def versions(self):
            return dict.fromkeys(self, "1")

    cache = Cache()
    assert paths(cache, Alike({"/a": "secret"}), "secret", "ann") == ["/a"]
    assert paths(cache, Alike({"/a": "tea"}), "secret", "bob") == []


def test_drop_erases_the_index():
    owner, files = object(), Files({"/a": "tea"})
    first = search(owner, files, "tea")
    drop(owner)
    assert search(owner, files, "tea") == first
    assert files.read == ["/a", "/a"]
    drop(owner)


def test_a_stalled_build_blocks_no_other_owner_and_is_not_evicted():
    cache, slow = Cache(max_owners=1), Stalling({"/a": "tea", "/b": "tea"})
    with ThreadPoolExecutor() as pool:
        building = pool.submit(paths, cache, slow, "tea")
        assert slow.stalled.wait(30)
        assert paths(cache, Files({"/c": "tea"}), "tea", "bob") == ["/c"]
        assert not building.done()
        slow.go.set()
        assert building.result() == ["/a", "/b"]


def test_drop_does_not_wait_for_a_build_which_then_returns_nothing_forgotten():
    cache, slow = Cache(), Stalling({"/secret": "tea", "/b": "tea"})
    with ThreadPoolExecutor() as pool:
        building = pool.submit(paths, cache, slow, "tea")
        assert slow.stalled.wait(30)
        del slow["/secret"]
        cache.drop("ann")
        slow.go.set()
        assert building.result() == ["/b"]


def test_searches_drops_and_evictions_may_race():
    cache = Cache(max_owners=2)

    def work(n):
        owner = n % 4
        if n % 7 == 0:
            cache.drop(owner)
        return paths(cache, Files({f"/{owner}": "绿茶 tea"}), "绿茶", owner) == [f"/{owner}"]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(400)))


def test_the_owner_who_searched_longest_ago_is_evicted():
    cache, files = Cache(max_owners=2), {owner: Files({"/a": "tea"}) for owner in "abc"}
    for owner in "abacab":
        paths(cache, files[owner], "tea", owner)
    assert [len(files[owner].read) for owner in "abc"] == [1, 2, 1]


def test_bytes_are_bounded_across_owners_but_the_latest_index_stays():
    cache, files = Cache(max_bytes=1), {owner: Files({"/a": "tea"}) for owner in "ab"}
    for owner in "abba":
        paths(cache, files[owner], "tea", owner)
    assert [len(files[owner].read) for owner in "ab"] == [2, 1]


def test_a_full_index_takes_only_beginnings_until_there_is_room(caplog):
    cache = Cache(owner_bytes=200_000)
    files = Files({"/big": "some words\n" * 30_000, "/next": "head\n" + "." * HEAD_CHARS + "\ntail"})
    assert (paths(cache, files, "head"), paths(cache, files, "tail")) == (["/next"], [])
    assert "1 more files" in caplog.text
    del files["/big"]
    assert paths(cache, files, "tail") == ["/next"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_index_spills_to_a_file_that_does_not_outlive_a_kill(tmp_path):
    code = """
from agent.search import search
from tests.search.files import Files
print(len(search("o", Files({"/a": ("tea" + "." * 1000) * 5000}), "tea")), flush=True)
input()
"""
    environment = os.environ | {"SQLITE_TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes) as child:
        assert child.stdout.readline() == b"8\n"
        opened = [os.path.realpath(entry) for entry in os.scandir(f"/proc/{child.pid}/fd")]
        child.kill()
    assert any(path.startswith(str(tmp_path)) for path in opened)
    assert list(tmp_path.iterdir()) == []
