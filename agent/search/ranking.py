"""Finds the best passages within the chunks that BM25 ranked highest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

from agent.search.chunks import PASSAGE_CHARS, Chunk, nest, spans
from agent.search.index import Index, name
from agent.search.query import Query
from agent.search.terms import HAN, Analyser, fold

PASSAGE_LINES = 4
# Chunks that are read closely, beyond one for each hit asked for.
CANDIDATES = 16
MAX_HITS = 1000

# What a term is worth by where it stands, against 1 on the passage's first line. It counts once.
IN_HEADING = 0.7
ON_NEXT_LINE = 0.6
NEARBY = 0.35
IN_CHUNK = 0.15
# Against the average term of the question.
PHRASE = 0.5
CHARACTER = 0.1

_LEVEL = re.compile(r"#{1,6}(?= )")
_LINES = re.compile(rf".*(?:\n\s*.*){{0,{PASSAGE_LINES - 1}}}")


@dataclass(frozen=True)
class Hit:
    """A passage. `line` is the 1-based number of its first line; scores compare only within one search."""

    path: str
    line: int
    text: str
    score: float


class _Start(NamedTuple):
    score: float
    path: str
    chunk: Chunk
    offset: int


class _Matcher(dict[str, int]):
    """Tells which parts of a question a text has, as a bit for each."""

    def __init__(self, query: Query, weights: dict[str, float]) -> None:
        super().__init__()
        average = sum(weights.values()) / len(weights)
        extras = [(phrase, PHRASE * average) for phrase in query.phrases]
        extras += [(char, CHARACTER * average) for char in query.characters]
        parts = [*weights.items(), *extras]
        bits = [(text, 1 << place) for place, (text, _) in enumerate(parts)]
        self.terms = (1 << len(weights)) - 1
        self._weights = [weight for _, weight in parts]
        self._sums = {0: 0.0}
        self._words = {text: bit for text, bit in bits if bit & self.terms and not HAN.match(text)}
        self._literals = [(text, bit) for text, bit in bits if self._words.get(text) != bit]
        self._analyser = Analyser()

    def __missing__(self, piece: str) -> int:
        found = 0
        for term in self._analyser[piece].split():
            found |= self._words.get(term, 0)
        self[piece] = found
        return found

    def find(self, folded: str) -> int:
        found = sum([bit for text, bit in self._literals if text in folded])
        return reduce(or_, map(self.__getitem__, folded.split()), found) if self._words else found

    def weigh(self, found: int) -> float:
        if found not in self._sums:
            self._sums[found] = self._weights[(found & -found).bit_length() - 1] + self.weigh(
                found & found - 1
            )
        return self._sums[found]


def rank(index: Index, query: Query, limit: int) -> list[Hit]:
    limit = min(limit, MAX_HITS)
    counts = {term: count for term in query.terms if (count := index.count(term))}
    if not counts:
        return []
    matcher = _Matcher(query, {term: query.terms[term] * index.rarity(n) for term, n in counts.items()})
    candidates = index.candidates(counts, CANDIDATES + limit)
    starts = [start for path, chunk in candidates for start in _starts(path, chunk, matcher)]
    starts.sort(key=lambda start: (-start.score, start.path, start.chunk.offset + start.offset))
    return _passages(starts, limit)


def _starts(path: str, chunk: Chunk, matcher: _Matcher) -> Iterator[_Start]:
    """A scored beginning of a passage for each span that matches."""
    own = spans(chunk.body)
    if not own:
        return
    whole = chunk.body + chunk.after
    texts = [_uncut(whole, offset, text) for offset, text in own]
    texts += [text for _, text in spans(chunk.after)[:2]]
    folded = fold("\n".join(texts)).split("\n")
    found = [*map(matcher.find, folded), 0, 0]
    anywhere = reduce(or_, found)
    title, *headings = fold(chunk.headings).split("\n")
    named = matcher.find(fold(name(path)))
    about = named | (matcher.find(title) if chunk.offset else found[0])
    outline = {_level(heading): matcher.find(heading) for heading in headings}
    above = reduce(or_, outline.values(), about)
    for at, (offset, text) in enumerate(own):
        if level := _level(text):
            outline = nest(outline, level, found[at])
            above = reduce(or_, outline.values(), about)
        # A file that matches by name alone is shown from its beginning.
        if not (found[at] | (named if at == chunk.offset == 0 else 0)) & matcher.terms:
            continue
        seen, score = found[at], matcher.weigh(found[at])
        for worth, bits in (
            (IN_HEADING, above),
            (ON_NEXT_LINE, found[at + 1]),
            (NEARBY, found[at + 2] | found[at - 1]),
            (IN_CHUNK, anywhere),
        ):
            if new := bits & ~seen:
                score += worth * matcher.weigh(new)
                seen |= new
        # Of two lines with the same terms, the shorter is more about them.
        yield _Start(score / (1 + len(text) / 4000), path, chunk, offset)


def _uncut(whole: str, offset: int, span: str) -> str:
    """With the next character, if the span ends between two Chinese ones, which may be a word."""
    end = offset + len(span)
    return whole[offset : end + 1] if HAN.fullmatch(whole, end - 1, end + 1) else span


def _level(line: str) -> int:
    return marks.end() if (marks := _LEVEL.match(line)) else 0


def _passages(starts: list[_Start], limit: int) -> list[Hit]:
    hits: list[Hit] = []
    taken: dict[str, list[range]] = {}
    for score, path, chunk, offset in starts:
        begin = chunk.offset + offset
        others = taken.setdefault(path, [])
        if any(begin in other for other in others):
            continue
        room = min([PASSAGE_CHARS, *(other.start - begin for other in others if other.start > begin)])
        text = _few_lines((chunk.body + chunk.after)[offset : offset + room + 1], room)
        others.append(range(begin, begin + len(text)))
        hits.append(Hit(path, chunk.line + chunk.body.count("\n", 0, offset), text, round(score, 4)))
        if len(hits) == limit:
            break
    return hits


def _few_lines(text: str, room: int) -> str:
    """The first lines that fit. Blank lines are free."""
    lines = _LINES.match(text)
    text = lines[0] if lines else text
    if len(text) > room:
        # A short line is left out whole: half a figure would mislead. A long one is worth its beginning.
        last = text.rfind("\n")
        text = text[:last] if last > room // 2 else text[:room]
    # A heading at the end would seem to name what stands above it.
    above, _, last_line = text.rstrip().rpartition("\n")
    return (above if above and _level(last_line) else text).rstrip()
