"""Keeps one index per owner up to date, and all of them within bounds."""

import logging
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager

from agent.search.corpus import Corpus
from agent.search.index import Index
from agent.search.query import parse
from agent.search.ranking import Hit, rank
from agent.search.terms import Analyser

logger = logging.getLogger(__name__)

GB = 1024**3
# What is indexed of a file once its owner's index is full, so that a new note is still found.
HEAD_CHARS = 4000


class _Entry:
    """An owner's index. `lock` guards the index and stamp; the cache's lock guards the rest."""

    def __init__(self, max_bytes: int) -> None:
        self.lock = threading.Lock()
        self.index = Index()
        self.max_bytes = max_bytes
        self.stamp: Hashable | None = None
        self.size = 0
        self.searches = 0
        self.dropped = False

    def refresh(self, corpus: Corpus) -> None:
        # The stamp comes first: a write that lands after it is seen now or changes the next stamp.
        stamp = corpus.stamp()
        if stamp is not None and stamp == self.stamp:
            return
        self.stamp = None
        versions = dict(corpus.versions())
        try:
            read = self._update(corpus, versions)
            if read and (stamp is None or corpus.stamp() != stamp):
                # A text newer than its version would stay for good if the file were then restored.
                stamp, now = None, corpus.versions()
                for path in read:
                    if now.get(path) != versions[path]:
                        self.index.distrust(path)
        finally:
            # If the corpus failed halfway, the next search goes on from here.
            self.index.commit()
            self.size = self.index.size()
        self.stamp = stamp

    def _update(self, corpus: Corpus, versions: Mapping[str, str]) -> list[str]:
        """Returns the paths that had to be read."""
        analyser = Analyser()
        known = self.index.versions()
        for path, version in known.items():
            if version is None or versions.get(path) != version:
                self.index.remove(path, analyser)
        wanted = {path: version for path, version in versions.items() if known.get(path) != version}
        if self.index.used() < self.max_bytes * 0.8:
            for path in self.index.shortened():
                self.index.remove(path, analyser)
                wanted[path] = versions[path]
        if wanted:
            self._read(corpus, wanted, analyser)
        return list(wanted)

    def _read(self, corpus: Corpus, wanted: Mapping[str, str], analyser: Analyser) -> None:
        shortened = 0
        for path, text in corpus.texts(list(wanted)):
            if self.dropped:
                return
            whole = len(text) <= HEAD_CHARS or self.index.used() < self.max_bytes
            self.index.add(path, wanted[path], text if whole else text[:HEAD_CHARS], analyser, whole=whole)
            shortened += not whole
        if shortened:
            logger.warning(
                "A user's search index has reached %d bytes: only the first %d characters of %d more files "
                "are searched. Deleting files makes room.",
                self.max_bytes,
                HEAD_CHARS,
                shortened,
            )


class Cache:
    def __init__(self, max_owners: int = 64, max_bytes: int = 4 * GB, owner_bytes: int = 2 * GB) -> None:
        self._max_owners = max_owners
        self._max_bytes = max_bytes
        self._owner_bytes = owner_bytes
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()

    def search(self, owner: Hashable, corpus: Corpus, text: str, limit: int = 8) -> list[Hit]:
        query = parse(text)
        if limit < 1 or not query.terms:
            return []
        while True:
            with self._entry(owner) as entry, entry.lock:
                if entry.dropped:
                    continue
                try:
                    entry.refresh(corpus)
                    hits = rank(entry.index, query, limit)
                except (sqlite3.Error, MemoryError, KeyboardInterrupt):
                    # The index has no journal, so after a write that was cut short it cannot be trusted.
                    self.drop(owner)
                    raise
                if not entry.dropped:
                    return hits

    def drop(self, owner: Hashable) -> None:
        """Never waits: a search that is using the index gives it up at its next file and starts again."""
        with self._lock:
            entry = self._entries.pop(owner, None)
            if entry is None:
                return
            entry.dropped = True
            idle = not entry.searches
        if idle:
            entry.index.close()

    @contextmanager
    def _entry(self, owner: Hashable) -> Iterator[_Entry]:
        with self._lock:
            entry = self._entries.get(owner) or _Entry(self._owner_bytes)
            self._entries[owner] = entry
            self._entries.move_to_end(owner)
            entry.searches += 1
        try:
            yield entry
        finally:
            with self._lock:
                entry.searches -= 1
                if not entry.dropped:
                    self._entries.move_to_end(owner)
                finished = self._evict() + ([entry] if entry.dropped and not entry.searches else [])
            # Closing a large index takes a while, and others must not wait for it.
            for old in finished:
                old.index.close()

    def _evict(self) -> list[_Entry]:
        """Take out the idle indexes that were used longest ago, but never the latest."""
        size = sum(entry.size for entry in self._entries.values())
        evicted = []
        for owner, entry in list(self._entries.items())[:-1]:
            if len(self._entries) <= self._max_owners and size <= self._max_bytes:
                break
            if not entry.searches:
                evicted.append(self._entries.pop(owner))
                size -= entry.size
        return evicted
