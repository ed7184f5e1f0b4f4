"""One owner's full-text index, in SQLite's FTS5.

The database is an anonymous temporary one: it stays in a small page cache until it outgrows it, then
spills to a file that SQLite has already unlinked, so not even `kill -9` leaves users' text behind.
"""

import math
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from agent.search.chunks import Chunk, chunks
from agent.search.terms import Analyser

CACHE_KB = 4096
# BM25 costs a few microseconds a row, so this many rows are scored at most for each way of matching.
SCORED_ROWS = 2000
SCORED_TERMS = 16
# Enough of the next chunk to hold a word that the cut divided.
OVERLAP_CHARS = 16

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA secure_delete = FAST;
PRAGMA cache_size = -{CACHE_KB};
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, version BLOB, whole INTEGER);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, file INTEGER, start INTEGER, line INTEGER, headings BLOB, body BLOB, after BLOB
);
CREATE INDEX chunks_by_file ON chunks (file);
CREATE VIRTUAL TABLE terms USING fts5(text, content='', tokenize='ascii');
INSERT INTO terms (terms, rank) VALUES ('hashsize', 16000000);
INSERT INTO terms (terms, rank) VALUES ('automerge', 8);
"""


class Candidate(NamedTuple):
    path: str
    chunk: Chunk
    score: float


class Index:
    """Not thread-safe: the cache lets one thread in at a time."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._chunks = 0

    def close(self) -> None:
        self._db.close()

    def commit(self) -> None:
        self._db.commit()

    def size(self) -> int:
        """Bytes taken, in memory or on disk."""
        return self._number("PRAGMA page_count") * self._number("PRAGMA page_size")

    def used(self) -> int:
        """The size, less the room that deleted files left."""
        return self.size() - self._number("PRAGMA freelist_count") * self._number("PRAGMA page_size")

    def versions(self) -> dict[str, str | None]:
        rows = self._db.execute("SELECT path, version FROM files")
        return {_text(path): None if version is None else _text(version) for path, version in rows}

    def shortened(self) -> list[str]:
        return [_text(path) for (path,) in self._db.execute("SELECT path FROM files WHERE NOT whole")]

    def distrust(self, path: str) -> None:
        """Have the next refresh read this file again, whatever its version is by then."""
        self._db.execute("UPDATE files SET version = NULL WHERE path = ?", (_blob(path),))

    def add(self, path: str, version: str, text: str, analyser: Analyser, *, whole: bool) -> None:
        file = self._db.execute(
            "INSERT INTO files VALUES (NULL, ?, ?, ?)", (_blob(path), _blob(version), whole)
        ).lastrowid
        for chunk in chunks(text):
            row = self._db.execute(
                "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (file, chunk.offset, chunk.line, *map(_blob, chunk[2:])),
            ).lastrowid
            self._db.execute(
                "INSERT INTO terms (rowid, text) VALUES (?, ?)", (row, _terms(path, chunk, analyser))
            )
            self._chunks += 1

    def remove(self, path: str, analyser: Analyser) -> None:
        found = self._db.execute("SELECT id FROM files WHERE path = ?", (_blob(path),)).fetchone()
        if found is None:
            return
        rows = self._db.execute(
            "SELECT id, start, line, headings, body, after FROM chunks WHERE file = ? ORDER BY id", found
        )
        for row, start, line, *texts in rows:
            # The terms are not stored, which halves the index; FTS5 must be told them again.
            terms = _terms(path, Chunk(start, line, *map(_text, texts)), analyser)
            self._db.execute("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)", (row, terms))
            self._chunks -= 1
        self._db.execute("DELETE FROM chunks WHERE file = ?", found)
        self._db.execute("DELETE FROM files WHERE id = ?", found)

    def count(self, term: str) -> int:
        """How many chunks have the term."""
        return self._number("SELECT count(*) FROM terms WHERE terms MATCH ?", _quoted(term))

    def rarity(self, count: int) -> float:
        """BM25's inverse document frequency, in the form that stays positive for a handful of files."""
        return math.log(1 + (self._chunks + 10 - count + 0.5) / (count + 0.5))

    def candidates(self, counts: Mapping[str, int], limit: int) -> list[Candidate]:
        """The best chunks by BM25 for terms that occur in this many chunks each."""
        scores: dict[int, float] = {}
        for expression in _expressions(counts):
            for row, score in self._db.execute(
                "SELECT * FROM (SELECT rowid AS id, -bm25(terms) AS score FROM terms WHERE terms MATCH ?"
                " ORDER BY rowid DESC LIMIT ?) ORDER BY score DESC, id DESC LIMIT ?",
                (expression, SCORED_ROWS, limit),
            ):
                scores.setdefault(row, score)
        return [self._candidate(row, score) for row, score in scores.items()]

    def _candidate(self, row: int, score: float) -> Candidate:
        path, start, line, *texts = self._db.execute(
            "SELECT path, start, line, headings, body, after FROM chunks JOIN files ON files.id = file"
            " WHERE chunks.id = ?",
            (row,),
        ).fetchone()
        return Candidate(_text(path), Chunk(start, line, *map(_text, texts)), score)

    def _number(self, sql: str, *values: str) -> int:
        return int(self._db.execute(sql, values).fetchone()[0])


def _expressions(counts: Mapping[str, int]) -> list[str]:
    terms = sorted(counts, key=counts.__getitem__)[:SCORED_TERMS]
    return [" OR ".join(map(_quoted, terms))]


def name(path: str) -> str:
    """The part of a path that says something: not the top folder, which many files share."""
    return path.lstrip("/").split("/", 1)[-1]


def _terms(path: str, chunk: Chunk, analyser: Analyser) -> str:
    return analyser.terms(f"{name(path)}\n{chunk.headings}\n{chunk.body}\n{chunk.after[:OVERLAP_CHARS]}")


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


def _blob(text: str) -> bytes:
    # SQLite's own text type refuses a lone surrogate.
    return text.encode("utf-8", "surrogatepass")


def _text(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")
