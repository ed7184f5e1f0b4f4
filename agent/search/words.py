"""Scores the lines of a chunk by the words that they share with a query."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from agent.search.chunks import Chunk, nest, spans
from agent.search.query import Query
from agent.search.terms import HAN, Analyser, fold

# What a term is worth by where it stands, against 1 on the line itself. It counts once.
IN_HEADING = 0.7
ON_NEXT_LINE = 0.6
NEARBY = 0.35
IN_CHUNK = 0.15
# Against the average term of the question.
PHRASE = 0.5
CHARACTER = 0.1
# Against a line that has the whole question.
PART_OF_NAME = 0.5

_LEVEL = re.compile(r"#{1,6}(?= )")


class Matcher(dict[str, int]):
    """Tells which parts of a question a text has, as a bit for each. All of its terms together weigh 1."""

    def __init__(self, query: Query, counts: Mapping[str, int], chunks: int) -> None:
        super().__init__()
        weights = {
            term: weight * _rarity(counts.get(term, 0), chunks) for term, weight in query.terms.items()
        }
        total = sum(weights.values())
        weights = {term: weight / total for term, weight in weights.items() if counts.get(term)}
        average = sum(weights.values()) / (len(weights) or 1)
        extras = [(phrase, PHRASE * average) for phrase in query.phrases]
        extras += [(char, CHARACTER * average) for char in query.characters]
        parts = [*weights.items(), *extras]
        bits = [(text, 1 << place) for place, (text, _) in enumerate(parts)]
        self.terms = (1 << len(weights)) - 1
        self.fragments = query.fragments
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
            lowest = self._weights[(found & -found).bit_length() - 1]
            self._sums[found] = lowest + self.weigh(found & found - 1)
        return self._sums[found]


def fold_spans(chunk: Chunk, own: Sequence[tuple[int, str]]) -> list[str]:
    """The chunk's own spans, and the two that follow it."""
    whole = chunk.body + chunk.after
    texts = [_uncut(whole, offset, text) for offset, text in own]
    return fold("\n".join([*texts, *(text for _, text in spans(chunk.after)[:2])])).split("\n")


def score_spans(
    name: str, chunk: Chunk, own: Sequence[tuple[int, str]], folded: Sequence[str], matcher: Matcher
) -> list[float]:
    """A score for each of the chunk's own spans: 0 if it has no term itself."""
    found = [*map(matcher.find, folded), 0, 0]
    anywhere = reduce(or_, found)
    title, *headings = fold(chunk.headings).split("\n")
    named = matcher.find(name)
    about = named | (matcher.find(title) if chunk.offset else found[0])
    outline = {heading_level(heading): matcher.find(heading) for heading in headings}
    above = reduce(or_, outline.values(), about)
    scores = [0.0] * len(own)
    for at, (_, text) in enumerate(own):
        if level := heading_level(text):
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
        scores[at] = score / (1 + len(text) / 4000)
    if not chunk.offset and matcher.fragments and all(part in name for part in matcher.fragments):
        scores[0] = max(scores[0], PART_OF_NAME)
    return scores


def heading_level(line: str) -> int:
    return marks.end() if (marks := _LEVEL.match(line)) else 0


def _rarity(count: int, chunks: int) -> float:
    """BM25's inverse document frequency, in the form that stays positive for a handful of files."""
    return math.log(1 + (chunks + 10 - count + 0.5) / (count + 0.5))


def _uncut(whole: str, offset: int, span: str) -> str:
    """With the next character, if the span ends between two Chinese ones, which may be a word."""
    end = offset + len(span)
    return whole[offset : end + 1] if HAN.fullmatch(whole, end - 1, end + 1) else span
