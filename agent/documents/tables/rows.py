"""A table's rows as exact values, with a word on everything that was left out or is in doubt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

from agent.documents.tables import layout, totals, values
from agent.documents.tables.delimited import TableError
from agent.documents.tables.layout import Row, filled
from agent.documents.tables.sheets import Sheet

_NOTHING = ("-", "–", "—", "--", "/")
_SHOWN = 4
_DAY_HEADING = re.compile(r"\bdate\b|日期", re.I)
_INVISIBLE = " \t\r\n\u00a0\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Rows:
    rows: list[dict[str, Any]]
    notes: list[str]


def read_rows(
    sheets: list[Sheet],
    sheet: str | int | None = None,
    header: int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> Rows:
    """Numbers are Decimal, dates are date or datetime, and an empty cell is None.

    `sheet` is a name or a place from 0. `header` is a row's number; with 0, every row comes, under A, B, C.
    """
    if decimal not in (None, ".", ","):
        raise TableError('decimal must be "." or ",".')
    chosen = _choose(sheets, sheet)
    width = max(map(len, chosen.rows), default=0)
    chosen.rows = [[_bare(cell) for cell in row] + [""] * (width - len(row)) for row in chosen.rows]
    notes = [f"Sheet {chosen.name!r} of {[each.name for each in sheets]}."] if len(sheets) > 1 else []
    if not any(map(filled, chosen.rows)):
        return Rows([], [*notes, "It is empty."])
    if header is not None and not (isinstance(header, int) and 0 <= header <= len(chosen.rows)):
        raise TableError(f"header must be a row's number, up to {len(chosen.rows)}, or 0 for none.")
    if header == 0:
        names, data = [""] * width, {n: row for n, row in enumerate(chosen.rows, 1) if filled(row)}
        left_out: dict[int, Row] = {}
    else:
        top = header - 1 if header else layout.header_row(chosen)
        names, last = layout.names(chosen, top)
        layout.fill_merges(chosen, last)
        data, left_out = _data(chosen.rows, top, last, sum(map(bool, names)))
        notes.append(f"Header on row {top + 1}.")
        if not header and chosen.separator:
            _refuse_shifted(data, names, chosen.separator)
    if chosen.hidden_rows:
        notes.append(f"{chosen.hidden_rows} hidden rows are included.")
    columns = _typed_columns(chosen, _columns(names, data), list(data), decimal, dayfirst)
    typed = dict(zip(data, zip(*columns.values(), strict=True), strict=True))
    if header != 0:
        found = totals.find(typed)
        last_total = max([*left_out, *found.certain], default=len(chosen.rows))
        left_out |= {n: data[n] for n in (*found.certain, *totals.signatures(typed, last_total))}
        typed = {number: row for number, row in typed.items() if number not in left_out}
        notes += _named("Left out as totals or remarks ({}; header=0 gives every row)", left_out)
        notes += _named(
            "Included, though like totals ({}; drop any that is)", {n: data[n] for n in found.doubtful}
        )
    for at, name in enumerate(columns):
        notes += _doubts(name, [row[at] for row in typed.values()], list(typed))
    rows = [dict(zip(columns, row, strict=True)) for row in typed.values()]
    return Rows(rows, [f"{len(rows):,} rows with {list(columns)}.", *notes])


def _typed_columns(
    sheet: Sheet,
    columns: dict[str, list[Any]],
    numbers: list[int],
    decimal: str | None,
    dayfirst: bool | None,
) -> dict[str, list[Any]]:
    marks = {name: values.decimal_mark(_texts(cells)) for name, cells in columns.items()}
    agreed = {*marks.values(), "." if sheet.separator == "," else None} - {None}
    usual = agreed.pop() if len(agreed) == 1 else None if agreed else sheet.decimal
    return {
        name: _typed(name, cells, numbers, decimal or marks[name] or usual, dayfirst)
        for name, cells in columns.items()
    }


def _choose(sheets: list[Sheet], wanted: str | int | None) -> Sheet:
    if wanted is None:
        shown = [sheet for sheet in sheets if not sheet.hidden] or sheets
        return max(shown, key=_likeness, default=Sheet("", []))
    for place, sheet in enumerate(sheets):
        if wanted in (place, sheet.name, sheet.name.strip()):
            return sheet
    raise TableError(f"There is no sheet {wanted!r}. The sheets are {[sheet.name for sheet in sheets]}.")


def _likeness(sheet: Sheet) -> tuple[bool, bool]:
    """A cover sheet has a few words, and no table."""
    return sum(filled(row) > 1 for row in sheet.rows[:1000]) > 1, any(map(filled, sheet.rows))


def _bare(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    cell = cell.strip(_INVISIBLE)
    # Exports write ="0012" to keep Excel from dropping the zeros.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2 else cell


def _data(rows: list[Row], top: int, last: int, columns: int) -> tuple[dict[int, Row], dict[int, Row]]:
    """The rows of data and the rows left out, each by its number."""
    data, left_out = dict[int, Row](), dict[int, Row]()
    for number, row in enumerate(rows[last + 1 :], last + 2):
        if filled(row) and row != rows[top]:  # Printed reports repeat their header.
            (left_out if layout.is_total(row, columns) else data)[number] = row
    if len(data) > 1 and _is_units(data.get(last + 2, []), data):
        left_out[last + 2] = data.pop(last + 2)
    # Remarks and signatures under the table: words alone, after a total or a gap, or in a cell by themselves.
    for number, row in reversed(list(data.items())):
        is_apart = number - 1 not in data and number > last + 2 and filled(row) < columns
        is_lone = filled(row) == 1 and (columns > 2 or (columns == 2 and len(str(row[0])) > 15))
        if any(map(layout.is_figure, row)) or not (is_apart or is_lone):
            break
        left_out[number] = data.pop(number)
    return data, left_out


def _is_units(row: Row, data: dict[int, Row]) -> bool:
    """Such as "kg" and "(元)" under the header, with nothing in the columns that have no figures."""
    following = list(islice(data.values(), 1, 20))
    return (
        bool(row)
        and not row[0]
        and all(
            not layout.is_figure(cell) and any(layout.is_figure(other[at]) for other in following)
            for at, cell in enumerate(row)
            if cell != ""
        )
    )


def _named(heading: str, rows: dict[int, Row]) -> Iterator[str]:
    if rows:
        shown = [
            f"row {n}: {' | '.join(str(c) for c in row if c != '')[:120]}" for n, row in sorted(rows.items())
        ]
        some = shown if len(shown) <= _SHOWN else [*shown[: _SHOWN - 1], "…", shown[-1]]
        yield f"{heading.format(len(rows))}: {'; '.join(some)}."


def _refuse_shifted(data: dict[int, Row], names: list[str], separator: str) -> None:
    named = max(at for at, name in enumerate(names) if name) + 1
    if longer := [number for number, row in data.items() if filled(row[named:])]:
        raise TableError(
            f"Row {longer[0]} has more cells than the header, so a {separator!r} inside a value may have "
            "shifted its columns. To read it as it stands, give header= the header's row number, or 0."
        )


def _columns(names: list[str], data: dict[int, Row]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for at, name in enumerate(names):
        cells = [row[at] for row in data.values()]
        if name or filled(cells):
            key, copy = name or _letters(at), 1
            while key in columns:
                copy += 1
                key = f"{name or _letters(at)} ({copy})"
            columns[key] = cells
    return columns


def _letters(at: int) -> str:
    return (_letters(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)


def _texts(cells: list[Any]) -> set[str]:
    return {cell for cell in cells if isinstance(cell, str) and cell}


def _typed(
    name: str, cells: list[Any], numbers: list[int], decimal: str | None, dayfirst: bool | None
) -> list[Any]:
    texts = _texts(cells)
    if not decimal and (unclear := {text for text in texts if _has_two_readings(text)}):
        row, text = next((n, cell) for n, cell in zip(numbers, cells, strict=True) if cell in unclear)
        raise TableError(
            f"Row {row}, {name!r}: {text} has two readings, and no other number settles it. "
            'Give decimal="," or decimal=".".'
        )
    read = values.read_column(
        name, texts, decimal or ".", values.day_order(texts) if dayfirst is None else dayfirst
    )
    known: dict[str, Any] = {t: v.value if isinstance(v, values.Number) else v for t, v in read.items()}
    if known or any(isinstance(cell, Decimal | date) for cell in cells):
        known |= dict.fromkeys(_NOTHING)
    known[""] = None
    return [known.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _has_two_readings(text: str) -> bool:
    return bool(re.search("[.,]", text) and values.number(text, ".") and values.number(text, ","))


def _doubts(name: str, cells: list[Any], numbers: list[int]) -> Iterator[str]:
    texts = [(number, cell) for number, cell in zip(numbers, cells, strict=True) if isinstance(cell, str)]
    if _DAY_HEADING.search(name) and any(isinstance(c, Decimal) and 20_000 < c < 80_000 for c in cells[:50]):
        yield f"{name!r} may hold Excel's day numbers: date(1899, 12, 30) + timedelta(days=int(n))."
    if not texts:
        return
    first = f"first in row {texts[0][0]}: {texts[0][1][:40]!r}"
    if any(values.moment(text, True) for _, text in texts[:50]):
        yield f"{name!r}: dates with two readings stay text ({first}). Give dayfirst=True or False."
    elif any(text[0] == "=" for _, text in texts):
        yield f"{name!r} has formulas that were saved without a result; they stay text."
    elif any(isinstance(cell, Decimal | date) for cell in cells):
        yield f"{name!r} has {len(texts):,} cells of text among its figures ({first})."
