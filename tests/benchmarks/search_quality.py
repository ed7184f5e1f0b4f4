"""How well search answers a model-labelled set: python -m tests.benchmarks.search_quality

A question's evidence is one or more texts of one file. Tune on tuning.tsv only.
"""

import csv
import math
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import rjieba
import Stemmer

from agent.search import ROOM, Embedder, Request, Source, showing
from agent.search.cache import Cache
from agent.search.chunks import PASSAGE_CHARS
from agent.search.passages import PASSAGE_LINES
from agent.search.query import FILLER
from tests.benchmarks import tables
from tests.benchmarks.released_search import COMMIT, released_hits
from tests.search.files import Files

DATA = Path(__file__).parent / "search_set"
LIMIT = 100
WORDS, MEANING, RELEASED = "Deepshelf, words", "Deepshelf, words and meaning", f"Deepshelf at {COMMIT}"
GAINS = {WORDS: 0.04, MEANING: 0.10}
KINDS = ("zh", "en", "mixed", "exact", "chat", "channel", "reworded", "translated")


def load_files():
    text = "".join((DATA / name).read_text("utf-8") for name in ("files.txt", "chats.txt"))
    parts = re.split(r"^=== (.*)\n", text, flags=re.MULTILINE)
    return Files(zip(parts[1::2], parts[2::2], strict=True))


def load_questions(part):
    with (DATA / f"{part}.tsv").open(encoding="utf-8", newline="") as rows:
        return list(csv.DictReader(rows, delimiter="\t"))


def keywords(text):
    """The baselines get the same segmenter, stemmer and list of filler words as the product."""
    words = [word for word in rjieba.cut_for_search(text.lower()) if re.search(r"\w", word)]
    return Stemmer.Stemmer("english").stemWords([word for word in words if word not in FILLER])


class Baseline:
    """Scores `width` lines at every `step`-th line, and shows a passage from the first of them."""

    def __init__(self, files, width=1, step=1):
        self.units = []
        for path, text in files.items():
            # Long lines are cut into sentences, so that no answer is out of a baseline's reach.
            lines = [
                part
                for line in text.split("\n")
                for part in (re.split(r"(?<=。)|(?<=\. )", line) if len(line) > 240 else [line])
                if part.strip()
            ]
            self.units += [
                (path, at, lines, "\n".join(lines[at : at + width])) for at in range(0, len(lines), step)
            ]

    def __call__(self, question):
        scored = zip(self.scores(set(keywords(question))), self.units, strict=True)
        passages, shown = [], set()
        for score, (path, at, lines, _) in sorted(scored, key=lambda pair: -pair[0]):
            if score <= 0 or len(passages) == LIMIT:
                break
            end = at
            while end < at + PASSAGE_LINES and (path, end) not in shown:
                shown.add((path, end))
                end += 1
            if end > at:
                passages.append((path, "\n".join(lines[at:end])[:PASSAGE_CHARS]))
        return within_room((path, 1, text) for path, text in passages)


class Grep(Baseline):
    """`grep -i -A3` for each keyword's stem, with the lines that match most keywords first."""

    def scores(self, words):
        # The stem of "policy" is "polici", which is no substring of it.
        words = {word.removesuffix("i") if len(word) > 3 else word for word in words}
        return [sum(word in text.lower() for word in words) for *_, text in self.units]


class BM25(Baseline):
    """Okapi BM25 with Lucene's constants and inverse document frequency."""

    def __init__(self, files, width=1, step=1, names=False):
        super().__init__(files, width, step)
        self.bags = [Counter(keywords(f"{path} {text}" if names else text)) for path, *_, text in self.units]
        self.average = sum(bag.total() for bag in self.bags) / len(self.bags)
        counts = Counter(word for bag in self.bags for word in bag)
        self.rarity = {
            word: math.log(1 + (len(self.bags) - n + 0.5) / (n + 0.5)) for word, n in counts.items()
        }

    def scores(self, words):
        return [
            sum(
                self.rarity[word]
                * bag[word]
                * 2.2
                / (bag[word] + 1.2 * (0.25 + 0.75 * bag.total() / self.average))
                for word in sorted(words & bag.keys())
            )
            for bag in self.bags
        ]


def within_room(hits):
    """The passages that fit, when each is shown below its path and line, as the released tool does."""
    used = -2
    return [
        (path, text)
        for path, line, text in hits
        if (used := used + len(f"{path}:{line}\n{text}\n\n")) <= ROOM
    ]


def baselines(files):
    return {
        "grep, ranked by keywords matched": Grep(files),
        "BM25 over lines": BM25(files),
        "BM25 over blocks of 4 lines, with the path": BM25(files, PASSAGE_LINES, PASSAGE_LINES, names=True),
    }


def ours(files, embedder=None):
    """The passages that the tool shows."""
    cache, source = Cache(), Source("", files, modified=lambda _: "2026-12-25")

    def method(question):
        while True:
            results = cache.find([source], Request(question, limit=LIMIT, chars=ROOM), embedder)
            if not results.note:
                return [(hit.path, hit.text) for hit in showing.fit(results.hits)]
            assert results.note.code == "embeddings_pending", results.note

    return method


def judge(passages, question):
    """The share of the evidence that was found, and where its first piece stands, from 1."""
    evidence = question["answer"].split(" && ")
    own = [(at, text) for at, (path, text) in enumerate(passages, 1) if path == question["path"]]
    places = [next((at for at, text in own if piece in text), math.inf) for piece in evidence]
    return sum(at < math.inf for at in places) / len(places), min(places)


def figures(judged):
    shares, places = zip(*judged, strict=True)
    return {
        "Evidence": mean(shares),
        **{f"Recall@{k}": mean(at <= k for at in places) for k in (1, 8)},
        "MRR": mean(1 / at for at in places),
    }


def measure(method, questions):
    return [judge(method(question["question"]), question) for question in questions]


def main():
    from tests.support.minilm import NAME, MiniLM

    files, parts = load_files(), {part: load_questions(part) for part in ("held_out", "tuning")}
    methods = baselines(files)
    if released := released_hits(files, [q["question"] for questions in parts.values() for q in questions]):
        methods[RELEASED] = lambda question: within_room(released[question])
    # Loaded here, since on a busy machine that takes longer than a search waits.
    model = MiniLM()
    methods |= {WORDS: ours(files), MEANING: ours(files, Embedder(NAME, lambda: model))}
    for part, questions in parts.items():
        _report(part, questions, {name: measure(method, questions) for name, method in methods.items()})


def _report(part, questions, judged):
    results = {name: figures(found) for name, found in judged.items()}
    rows = [[name, *(f"{value:.3f}" for value in result.values())] for name, result in results.items()]
    tables.show(f"{part}, {len(questions)} questions:", ["Method", *results[WORDS]], rows)
    kinds = {kind: [n for n, q in enumerate(questions) if q["kind"] == kind] for kind in KINDS}
    rows = [
        [name, *(f"{mean(found[n][0] for n in numbers):.2f}" for numbers in kinds.values())]
        for name, found in judged.items()
    ]
    tables.show("Evidence by kind:", ["Method", *(f"{kind} ({len(kinds[kind])})" for kind in KINDS)], rows)
    if RELEASED in results and part == "held_out":
        gains = {name: results[name]["Evidence"] - results[RELEASED]["Evidence"] for name in GAINS}
        rows = [
            [n, f"{gain:+.3f}", f"+{GAINS[n]:.2f}", tables.verdict(gain >= GAINS[n])]
            for n, gain in gains.items()
        ]
        tables.show(f"Evidence against {COMMIT}:", ["Method", "Gain", "Target", "Result"], rows)


if __name__ == "__main__":
    main()
