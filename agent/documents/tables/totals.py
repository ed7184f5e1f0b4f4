"""The total rows that only their figures give away. `layout.py` finds those that a label settles."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

_WORD = re.compile(r"[合总總小累共]\s*[计計]|[汇匯彙][总總]|\b(?:sub-?)?totals?\b", re.I)
# A total may span this many groups, or all of them.
_GROUPS = 40

Figures = dict[int, Decimal]


@dataclass
class Totals:
    """Rows by their numbers. A doubtful one has a total's word or a total's figures, but not both."""

    certain: list[int] = field(default_factory=list)
    doubtful: list[int] = field(default_factory=list)


def find(rows: Mapping[int, Sequence[Any]]) -> Totals:
    """A gap in the rows' numbers, such as a blank line or a labelled total, starts a group."""
    found, sums, count = Totals(), Figures(), 0
    starts = deque[tuple[int, Figures]](maxlen=_GROUPS)
    previous, had_label, has_bare_totals = 0, False, False
    for number, row in rows.items():
        if number != previous + 1:
            starts.append((count, dict(sums)))
        figures = {at: cell for at, cell in enumerate(row) if isinstance(cell, Decimal) and cell}
        has_word = bool(figures and _WORD.search(" ".join(cell for cell in row if isinstance(cell, str))))
        has_label = any(isinstance(cell, str | date) for cell in row)
        is_bare = had_label and not has_label
        since = [(0, Figures()), *(starts if has_word or is_bare else [starts[-1]] if starts else [])]
        # How many rows each span has, and what share of this row's figures are its sums.
        spans = [(count - start, _share(figures, sums, before)) for start, before in since if start < count]
        adds_up = any(length > 1 and share == 1 for length, share in spans)
        repeats = any(share == 1 for _, share in spans)
        # Prices, shares and balances do not add up.
        mostly = any(length > 1 and share >= 0.5 for length, share in spans)
        if (has_word and (repeats or mostly)) or (is_bare and (adds_up or (repeats and has_bare_totals))):
            found.certain.append(number)
            has_bare_totals |= is_bare
            continue
        previous, had_label, count = number, has_label, count + 1
        for at, cell in figures.items():
            sums[at] = sums.get(at, 0) + cell
        if has_word or (adds_up and has_label):
            found.doubtful.append(number)
            starts.append((count, dict(sums)))
    return found


def _share(figures: Figures, sums: Figures, before: Figures) -> float:
    equal = sum(cell == sums.get(at, 0) - before.get(at, 0) for at, cell in figures.items())
    return equal / len(figures) if figures else 0


def signatures(rows: Mapping[int, Sequence[Any]], after: int) -> list[int]:
    """Lines such as "Checked by: Li", if they are all that follows the row `after`."""
    below = {number: row for number, row in rows.items() if number > after}
    are_signed = all(
        any(isinstance(cell, str) and re.search("[:：]", cell) for cell in row)
        and not any(isinstance(cell, Decimal) for cell in row)
        for row in below.values()
    )
    return list(below) if are_signed else []
