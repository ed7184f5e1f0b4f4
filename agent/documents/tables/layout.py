"""Which rows of a sheet are its header and its data, among titles, totals and remarks."""

import re
from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Any

from agent.documents.tables import values
from agent.documents.tables.sheets import Sheet

Row = list[Any]

_LOOKED_AT, _PREAMBLE = 200, 30
_SUBTOTAL = re.compile(
    r".{1,40}(?:[合小总]计|汇总| (?:sub)?total)|(?:sub)?total(?: for | of |: ?| - | ?\().{1,40}", re.I
)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def is_figure(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, Decimal | date)
    return bool(values.number(cell) or values.number(cell, ",") or _is_day(cell))


def _is_day(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, date)
    return bool(values.moment(cell, True) or values.moment(cell, False))


def header_row(sheet: Sheet) -> int:
    """Neither level of a header of two need be full, so the data may seem to begin with one."""
    rows, top = sheet.rows, _first_full(sheet.rows)
    for (r1, _), (r2, _) in sheet.merges:
        levels = rows[r1 : r2 + 1] if r1 < r2 == top - 1 else []
        if levels and all(filled(row) > 1 for row in levels) and not any(map(is_figure, levels[0])):
            return r1
    return top


def _first_full(rows: list[Row]) -> int:
    """The first row that is as full as the rows of data are."""
    used = [at for at, row in enumerate(rows[: _LOOKED_AT * 5]) if filled(row)][:_LOOKED_AT]
    if not used:
        return next(at for at, row in enumerate(rows) if filled(row))
    counts = Counter(filled(rows[at]) for at in used)
    if counts[1] < len(used) - 1 and any(rows[at][0] and filled(rows[at]) > 1 for at in used[:_PREAMBLE]):
        del counts[1]  # titles and remarks
    usual = max(counts, key=lambda count: (counts[count], count))
    first = next(at for at in used if filled(rows[at]) >= usual)
    words = [at for at in used[:_PREAMBLE] if not any(map(is_figure, rows[at]))]
    # A header may leave its corner, or a column or two, without a name.
    above = [at for at in words if at < first and filled(rows[at]) >= max(2, usual * 0.6)]
    if first not in words and above and above[-1] == used[used.index(first) - 1]:
        return above[-1]
    # Pairs such as "Account: 6222" or "Printed, 2025-03-01" may stand above the table.
    for at in words:
        if at > first and filled(rows[at]) >= usual and at + 1 in used and at + 1 not in words:
            before = [rows[other] for other in used if first <= other < at]
            labelled = all(any(re.search("[:：]", str(cell)) for cell in row) for row in before)
            apart = not filled(rows[at - 1]) and len(before) < len(used) - used.index(at)
            if rows[at] != rows[first] and (labelled or (apart and not _repeats_form(before))):
                return at
    return first


def _repeats_form(rows: list[Row]) -> bool:
    """Whether these rows are a table of their own: words above figures."""
    return (
        len(rows) > 1 and not any(map(is_figure, rows[0])) and all(any(map(is_figure, r)) for r in rows[1:])
    )


def names(sheet: Sheet, top: int) -> tuple[list[str], int]:
    """The columns' headings, with those of a group above them, and the header's last row."""
    rows, first, last = sheet.rows, top, top
    for (r1, c1), (r2, c2) in sheet.merges:
        is_group = c2 > c1 and filled(rows[r1]) > 1 if r1 < len(rows) else False
        if r1 <= top <= r2 < r1 + 3 and r2 < len(rows):
            first, last = min(first, r1), max(last, r2)
        if is_group and r2 == top and top + 1 < len(rows) and not any(map(is_figure, rows[top + 1])):
            last = max(last, top + 1)
    levels = [list(row) for row in rows[first : last + 1]]
    for (r1, c1), (_, c2) in sheet.merges:
        if first <= r1 < last and c2 < len(rows[r1]):
            levels[r1 - first][c1 : c2 + 1] = [rows[r1][c1]] * (c2 - c1 + 1)
    joined = (" ".join(dict.fromkeys(map(str, column))) for column in zip(*levels, strict=True))
    return [" ".join(name.split()) for name in joined], last


def fill_merges(sheet: Sheet, below: int) -> None:
    """A label merged over several rows belongs to each. A figure counts once."""
    for (r1, column), (r2, _) in sheet.merges:
        if below < r1 < len(sheet.rows) and column < len(sheet.rows[r1]):
            cell = sheet.rows[r1][column]
            if _is_day(cell) or not is_figure(cell):
                for row in sheet.rows[r1 + 1 : r2 + 1]:
                    row[column] = cell


def is_total(row: Row, columns: int) -> bool:
    """A firm called Total, in a row as full as the others, is data."""
    texts = [cell for cell in row if isinstance(cell, str) and cell]
    exact = any(map(values.is_total, texts))
    if not exact and (filled(row) == columns or not any(map(_SUBTOTAL.fullmatch, texts))):
        return False
    labels = sum(not is_figure(cell) and cell[0] not in "-—/=#" for cell in texts)
    if any(map(_is_day, row)):
        return False
    return labels == 1 or (exact and labels == 2 and (filled(row) < columns or not values.is_total(texts[0])))
