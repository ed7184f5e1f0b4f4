"""The total rows that their figures give away. `layout.py` finds those that a label alone settles."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal

_OPENING = re.compile(r"[合总總小]\s*[计計]")
# At either end of a label only: 综合计划部 is a department.
_WORD = re.compile(
    rf"^(?:{_OPENING.pattern}|(?:sub-?)?totals?\b)|(?:[合总總小累共]\s*[计計]|[汇匯彙][总總]|\b(?:sub-?)?totals?)"
    r"(?: ?[(（][^()（）]*[)）])?[:：]?$",
    re.I,
)
# A ledger's, which have a date as its entries do, and may count what lies before the sheet.
_PERIOD = re.compile(r"本[日周月季年期页]度?[合累小][计計]")
_SIGNED = re.compile(r"\D[:：](?!//)")
# A total may span this many groups, or all of them.
_GROUPS = 40
# A workbook keeps 15 digits of each third, and 100 for their sum.
_ROUNDING = Decimal("1e-13")

Figures = dict[int, Decimal]
Verdict = Literal["total", "doubtful", "data"]


@dataclass
class Totals:
    """Rows by their numbers. A doubtful one has a total's word or a total's figures, but not both."""

    certain: list[int] = field(default_factory=list)
    doubtful: list[int] = field(default_factory=list)


class _Row:
    def __init__(self, cells: Sequence[Any]) -> None:
        self.figures = {at: cell for at, cell in enumerate(cells) if isinstance(cell, Decimal) and cell}
        self.texts = [cell for cell in cells if isinstance(cell, str)]
        self.is_dated = any(isinstance(cell, date) for cell in cells)
        self.has_label = self.is_dated or bool(self.texts)
        self.blanks = cells.count(None)
        self.word = next((text for text in self.texts if len(text) < 80 and _WORD.search(text)), None)


class _Above:
    """The rows of data so far."""

    def __init__(self) -> None:
        self.last, self.count, self.sums = _Row(()), 0, Figures()
        # How many rows came before each group, and their sums.
        self.groups = deque([(0, Figures())], maxlen=_GROUPS)
        # The columns that count up by one, in which 3 is not the total of 1 and 2.
        self.serial: set[int] = set()
        self.has_labels = self.has_entries = self.has_bare_totals = False

    def add(self, row: _Row) -> None:
        self.serial = self._counting(row) if self.count else set(row.figures)
        for at, cell in row.figures.items():
            self.sums[at] = self.sums.get(at, 0) + cell
        self.last, self.count = row, self.count + 1
        self.has_labels |= row.has_label
        self.has_entries |= not row.word

    def start_group(self) -> None:
        self.groups.append((self.count, dict(self.sums)))

    def judge(self, row: _Row) -> Verdict:
        amounts = row.figures.keys() - self._counting(row)
        is_bare = self.last.has_label and not row.has_label
        spans = self._spans(row, amounts, is_likely=is_bare or bool(row.word))
        whole = max((length for length, equal in spans if equal == amounts), default=0)
        if row.word and row.figures:
            return "total" if self._confirms(row, row.word, spans, whole) else "doubtful"
        if is_bare and whole > (0 if self.has_bare_totals else 1):
            self.has_bare_totals = True
            return "total"
        stands_out = not row.has_label and (self.has_labels or row.blanks > self.last.blanks)
        in_part = any(length > 1 for length, _ in spans)
        return "doubtful" if (row.has_label and whole > 1) or (stands_out and in_part) else "data"

    def _confirms(self, row: _Row, word: str, spans: list[tuple[int, set[int]]], whole: int) -> bool:
        if _PERIOD.fullmatch(word):
            return self.has_entries
        if row.is_dated or word in self.last.texts:
            return False
        # Prices and balances do not add up, so over several rows the largest figure decides.
        largest = max(row.figures, key=lambda at: abs(row.figures[at]))
        if whole > 1 or any(length > 1 and largest in equal for length, equal in spans):
            return True
        # An amount may simply come twice, so the total of one row has to name it.
        return whole == 1 and (bool(_OPENING.match(word)) or any(text in word for text in self.last.texts))

    def _counting(self, row: _Row) -> set[int]:
        return {at for at in self.serial if row.figures.get(at) == self.last.figures[at] + 1}

    def _spans(self, row: _Row, amounts: set[int], *, is_likely: bool) -> list[tuple[int, set[int]]]:
        """Runs of rows just above: each one's length, and the columns in which `row` has its sum."""
        found = []
        for start, before in [(0, Figures()), *(self.groups if is_likely else [self.groups[-1]])]:
            gaps = ((at, self.sums.get(at, 0) - before.get(at, 0) - row.figures[at]) for at in amounts)
            if equal := {at for at, gap in gaps if abs(gap) <= abs(row.figures[at]) * _ROUNDING}:
                found.append((self.count - start, equal))
        return found


def find(rows: Mapping[int, Sequence[Any]]) -> Totals:
    """A gap in the rows' numbers, such as a blank line or a labelled total, starts a group."""
    found, above, previous = Totals(), _Above(), 0
    for number, cells in rows.items():
        if number != previous + 1:
            above.start_group()
        if (verdict := above.judge(row := _Row(cells))) == "total":
            found.certain.append(number)
            continue
        previous = number
        above.add(row)
        if verdict == "doubtful":
            found.doubtful.append(number)
            above.start_group()
    return found


def signatures(rows: Mapping[int, Sequence[Any]], after: int) -> list[int]:
    """Lines such as "Checked by: Li", if they are all that follows the row `after`."""
    below = {number: row for number, row in rows.items() if number > after}
    are_signed = all(
        any(isinstance(cell, str) and _SIGNED.search(cell) for cell in row)
        and not any(isinstance(cell, Decimal) for cell in row)
        for row in below.values()
    )
    return list(below) if are_signed else []
