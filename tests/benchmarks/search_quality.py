"""Search beside grep and plain BM25, on a model-labelled set: python -m tests.benchmarks.search_quality

A passage is right if it comes from the labelled file and holds the labelled answer. Every method returns
passages of the same size that do not overlap. Tune on tuning.tsv only.
"""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import rjieba
import Stemmer

from agent.search.cache import Cache
from agent.search.chunks import PASSAGE_CHARS
from agent.search.query import FILLER
from agent.search.ranking import PASSAGE_LINES
from tests.search.files import Files

DATA = Path(__file__).parent / "search_set"
LIMIT = 8
OURS = "Deepshelf"
KINDS = ("zh", "en", "mixed", "exact", "reworded", "translated")


def load_files():
    parts = re.split(r"^=== (.*)\n", (DATA / "files.txt").read_text("utf-8"), flags=re.MULTILINE)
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
        return passages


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


def methods(files):
    cache = Cache()
    return {
        "grep, ranked by keywords matched": Grep(files),
        "BM25 over lines": BM25(files),
        "BM25 over blocks of 4 lines": BM25(files, PASSAGE_LINES, PASSAGE_LINES),
        "BM25 over sliding windows of 4 lines": BM25(files, PASSAGE_LINES),
        "BM25 over blocks, with the file's path": BM25(files, PASSAGE_LINES, PASSAGE_LINES, names=True),
        OURS: lambda question: [(hit.path, hit.text) for hit in cache.search("", files, question, LIMIT)],
    }


def place(method, question):
    """Where the first right passage stands, from 1; infinity if there is none."""
    for at, (path, text) in enumerate(method(question["question"]), 1):
        if path == question["path"] and question["answer"] in text:
            return at
    return math.inf


def figures(places):
    recalls = {f"Recall@{k}": sum(at <= k for at in places) / len(places) for k in (1, 3, LIMIT)}
    return recalls | {"MRR": sum(1 / at for at in places) / len(places)}


def measure(part):
    """For each method, the place of each question's answer."""
    questions = load_questions(part)
    return {name: [place(method, q) for q in questions] for name, method in methods(load_files()).items()}


def table(header, rows):
    lines = [header, ["---"] * len(header)]
    lines += [[name, *(f"{value:.2f}" for value in values)] for name, values in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(parts=("held_out", "tuning")):
    for part in parts:
        places = measure(part)
        kinds = [question["kind"] for question in load_questions(part)]
        print(f"{part}: {len(kinds)} questions\n")
        header = ["Method", *figures(places[OURS])]
        print(table(header, [(name, figures(found).values()) for name, found in places.items()]), end="\n\n")
        by_kind = [
            (
                name,
                [
                    figures([at for at, k in zip(found, kinds, strict=True) if k == kind])["MRR"]
                    for kind in KINDS
                ],
            )
            for name, found in places.items()
        ]
        print(table(["MRR", *(f"{kind} ({kinds.count(kind)})" for kind in KINDS)], by_kind), end="\n\n")


if __name__ == "__main__":
    main()
