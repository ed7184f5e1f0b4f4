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
    # How many rows came before each group, and their sums.
    starts = deque([(0, Figures())], maxlen=_GROUPS)
    previous, above, had_label, has_bare_totals = 0, Figures(), False, False
    for number, row in rows.items():
        if number != previous + 1:
            starts.append((count, dict(sums)))
        figures = {at: cell for at, cell in enumerate(row) if isinstance(cell, Decimal) and cell}
        # In a column of serial numbers, 3 is not the total of 1 and 2.
        amounts = {at: cell for at, cell in figures.items() if cell - 1 != above.get(at)}
        has_word = bool(amounts and _WORD.search(" ".join(cell for cell in row if isinstance(cell, str))))
        has_label = any(isinstance(cell, str | date) for cell in row)
        is_bare = had_label and not has_label
        since = [(0, Figures()), *(starts if has_word or is_bare else [starts[-1]])]
        summed = _summed(amounts, sums, count, since)
        if has_word:
            # Prices and shares do not add up, so over several rows the largest amount decides.
            largest = dict([max(amounts.items(), key=lambda pair: abs(pair[1]))])
            is_total = summed > 0 or _summed(largest, sums, count, since) > 1
        else:
            is_total = is_bare and summed > (0 if has_bare_totals else 1)
        if is_total:
            found.certain.append(number)
            has_bare_totals |= is_bare
            continue
        previous, above, had_label, count = number, figures, has_label, count + 1
        for at, cell in figures.items():
            sums[at] = sums.get(at, 0) + cell
        if has_word or (summed > 1 and has_label):
            found.doubtful.append(number)
            starts.append((count, dict(sums)))
    return found


def _summed(amounts: Figures, sums: Figures, count: int, since: list[tuple[int, Figures]]) -> int:
    """The most rows just above whose sums these amounts are."""
    lengths = (
        count - start
        for start, before in since
        if amounts and all(cell == sums.get(at, 0) - before.get(at, 0) for at, cell in amounts.items())
    )
    return max(lengths, default=0)


def signatures(rows: Mapping[int, Sequence[Any]], after: int) -> list[int]:
    """Lines such as "Checked by: Li", if they are all that follows the row `after`."""
    below = {number: row for number, row in rows.items() if number > after}
    are_signed = all(
        any(isinstance(cell, str) and re.search("[:：]", cell) for cell in row)
        and not any(isinstance(cell, Decimal) for cell in row)
        for row in below.values()
    )
    return list(below) if are_signed else []
