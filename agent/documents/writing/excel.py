"""CSV or Markdown tables as a workbook, a sheet for each table."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook  # type: ignore[import-untyped]

from agent.documents.tables import delimited, markdown, values
from agent.documents.tables.values import Number
from agent.documents.writing.errors import UnwritableError
from agent.documents.writing.inline import is_chinese, plain_cell, width

_SHEETS, _COLUMNS, _CELL_CHARS, _NAME_CHARS = 200, 16_384, 32_767, 31
_CELLS = 1_000_000
_NARROWEST, _WIDEST, _PORTRAIT = 8, 50, 85
_LINE_POINTS, _TALLEST = 15, 409
_MOST_PLACES = 6
_A4 = 9
_GRID = {"border": 1, "border_color": "#D0D7E2", "valign": "vcenter"}
_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3864", "text_wrap": True}
_TOTAL = {"bold": True, "bg_color": "#E9EEF6"}
_NOTE = {"font_color": "#595959", "valign": "top", "text_wrap": True}
# No number format can show these as they were written.
_SCALED = ("万", "万元", "亿", "亿元")


@dataclass
class _Sheet:
    rows: list[list[str]]
    headings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bold: set[tuple[int, int]] = field(default_factory=set)
    decimal: str = "."


def write(text: str) -> bytes:
    sheets = [_from_markdown(table) for table in markdown.tables(text)] or [_from_csv(text)]
    _check(sheets)
    out = BytesIO()
    book = _Book(out, "Microsoft YaHei" if is_chinese(text) else "Calibri")
    for sheet in sheets:
        book.add(sheet)
    book.close()
    return out.getvalue()


def _from_markdown(table: markdown.Table) -> _Sheet:
    cells = [[plain_cell(cell) for cell in row] for row in table.rows]
    return _Sheet(
        [[text for text, _ in row] for row in cells],
        [plain_cell(heading)[0] for heading in table.headings],
        [plain_cell(line)[0] for line in table.prose],
        {(r, c) for r, row in enumerate(cells) for c, (_, bold) in enumerate(row) if bold},
    )


def _from_csv(text: str) -> _Sheet:
    text = re.sub(r"\A```\w*\n(.*)\n```\s*\Z", r"\1", text, flags=re.S).strip("\n")
    separator = delimited.separator_of(text)
    try:
        rows = delimited.split(text, separator)
    except delimited.TableError as error:
        raise UnwritableError(str(error)) from error
    top = _header_row(rows)
    for at, row in enumerate(rows[top:], top + 1):
        # An amount such as 1,200 without quotes would be cut in two, and push its neighbours along.
        if any(row[len(rows[top]) :]):
            raise UnwritableError(
                f"Row {at} has {len(row)} cells, and the header {len(rows[top])}. Put quotes around a cell "
                f"that holds {separator!r}. For several sheets, write Markdown tables, each under a heading."
            )
    decimal = values.decimal_mark(cell for row in rows for cell in row) if separator != "," else None
    return _Sheet(rows, decimal=decimal or ".")


def _header_row(rows: list[list[str]]) -> int:
    """The first row, unless titles, each alone in its row, stand above a wider table."""
    first = next((at for at, row in enumerate(rows[:6]) if any(row[1:])), 0)
    return 0 if first and values.number(rows[first][0]) else first


def _check(sheets: list[_Sheet]) -> None:
    widths = [max(map(len, sheet.rows), default=0) for sheet in sheets]
    cells = sum(len(sheet.rows) * columns for sheet, columns in zip(sheets, widths, strict=True))
    longest = max((len(cell) for s in sheets for row in (*s.rows, s.notes) for cell in row), default=0)
    for found, limit, what in (
        (len(sheets), _SHEETS, "sheets"),
        (max(widths), _COLUMNS, "columns"),
        (cells, _CELLS, "cells"),
        (longest, _CELL_CHARS, "characters in one cell"),
    ):
        if found > limit:
            raise UnwritableError(
                f"The workbook would have {found:,} {what}; the limit is {limit:,}. Split it."
            )


class _Book:
    def __init__(self, out: BytesIO, font: str) -> None:
        defaults = {"font_name": font, "font_size": 11 if font == "Calibri" else 10, "font_scheme": "none"}
        self._book = Workbook(out, {"in_memory": True, "default_format_properties": defaults})
        # A fixed date, so that the same text gives the same bytes.
        self._book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        self._formats: dict[tuple[Any, ...], Any] = {}
        self._names = {"history"}  # Excel keeps this one for itself.

    def close(self) -> None:
        self._book.close()

    def add(self, sheet: _Sheet) -> None:
        page = self._book.add_worksheet(self._name(sheet.headings))
        if not any(map(any, sheet.rows)):
            return
        top, count = _header_row(sheet.rows), max(map(len, sheet.rows))
        rows = [row + [""] * (count - len(row)) for row in sheet.rows]
        totals = {at for at in range(top + 1, len(rows)) if values.is_total(next(filter(None, rows[at]), ""))}
        for at in range(top):
            page.write_string(at, 0, rows[at][0], self._format(bold=True, font_size=14 if at == 0 else 11))
        widths = [self._column(page, sheet, rows, top, totals, at) for at in range(count)]
        for at in range(top, len(rows)):
            if (lines := max(map(_lines, rows[at], widths))) > 1 or at == top:
                page.set_row(at, min(lines * _LINE_POINTS + 7, _TALLEST))
        for at, note in enumerate(sheet.notes, len(rows) + 1):
            if count > 1:
                page.merge_range(at, 0, at, count - 1, "", self._format(**_NOTE))
            page.write_string(at, 0, note, self._format(**_NOTE))
            page.set_row(at, min(_lines(note, sum(widths)) * _LINE_POINTS + 3, _TALLEST))
        page.set_default_row(_LINE_POINTS + 4)
        page.freeze_panes(top + 1, 0)
        # Sorting must leave a closing total where it is.
        page.autofilter(top, 0, len(rows) - 1 - (len(rows) - 1 in totals), count - 1)
        _set_up_printing(page, " · ".join(sheet.headings), top, sum(widths))

    def _column(
        self, page: Any, sheet: _Sheet, rows: list[list[str]], top: int, totals: set[int], column: int
    ) -> int:
        heading, *texts = (row[column] for row in rows[top:])
        read = values.read_column(heading, texts, sheet.decimal, values.day_order(set(texts)))
        numbers = [value for text in texts if isinstance(value := read.get(text), Number)]
        places, grouped = _usual_form(heading, numbers)
        side = "right" if len(numbers) * 2 > sum(map(bool, texts)) else "left"
        # The filter's button covers the right end of a heading.
        indent = 2 if side == "right" else 1
        page.write_string(top, column, heading, self._format(**_GRID, **_HEADER, align=side, indent=indent))
        widest = width(heading) + 3
        for at, text in enumerate(texts, top + 1):
            look = _GRID | (_TOTAL if at in totals else {"bold": (at, column) in sheet.bold})
            look |= {"align": side, "indent": int(side == "left")}
            value, room = read.get(text), width(text)
            if isinstance(value, Number) and value.after.strip() not in _SCALED:
                code, room = _number_format(value, places, grouped)
                page.write_number(at, column, float(value.value), self._format(**look, num_format=code))
            elif isinstance(value, date) and value.year >= 1900:
                code = _date_format(value, text)
                room = width(code.replace('"', ""))
                page.write_datetime(at, column, value, self._format(**look, num_format=code))
            elif text:
                # The text format keeps 0012 and =1+1 as they are when someone edits the cell.
                code = "@" if len(text) < 256 else "General"
                page.write_string(at, column, text, self._format(**look, num_format=code, text_wrap=True))
            else:
                page.write_blank(at, column, None, self._format(**look))
            widest = max(widest, room)
        fitted = min(max(math.ceil(widest * 1.1) + 3, _NARROWEST), _WIDEST)
        page.set_column(column, column, fitted)
        return fitted

    def _format(self, **look: Any) -> Any:
        if (key := tuple(look.items())) not in self._formats:
            self._formats[key] = self._book.add_format(look)
        return self._formats[key]

    def _name(self, headings: list[str]) -> str:
        wanted = re.sub(r"[\[\]:*?/\\\s]+", " ", "".join(headings[-1:]).removeprefix("Sheet: "))
        wanted = _shortened(wanted, _NAME_CHARS) or f"Sheet{len(self._names)}"
        name, copy = wanted, 1
        while name.lower() in self._names:
            copy += 1
            name = f"{_shortened(wanted, _NAME_CHARS - 6)} ({copy})"
        self._names.add(name.lower())
        return name


def _shortened(text: str, units: int) -> str:
    """Excel counts in UTF-16."""
    return text.encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore").strip("' ")


def _usual_form(heading: str, numbers: list[Number]) -> tuple[int, bool]:
    """The decimal places and the grouping that make a column's figures line up."""
    bare = [number for number in numbers if "%" not in number.after]
    places = Counter(min(number.places, 2) for number in bare)
    is_amount = values.is_amount(heading)
    is_fractional = places[0] < places.total() and (is_amount or places[0] * 2 <= places.total())
    return max(places) if is_fractional else 0, is_amount or is_fractional or any(n.grouped for n in bare)


def _number_format(number: Number, places: int, grouped: bool) -> tuple[str, int]:
    """The format's code, and the room that the number takes in it."""
    is_share = "%" in number.after
    places = number.places if is_share else max(number.places, places)
    if places > _MOST_PLACES:
        # Keep the first digits of a very small number in sight.
        places = min(places, max(_MOST_PLACES, 2 - number.value.adjusted()), 30)
    digits = ("#,##0" if grouped else "0") + ("." + "0" * places if places else "")
    before, after = (f'"{unit}"' if unit else "" for unit in (number.before, number.after))
    shown = f"{number.before}{number.value * (100 if is_share else 1):,.{places}f}{number.after}"
    return before + digits + ("%" if is_share else after) + "_ ", width(shown)


def _date_format(value: date, text: str) -> str:
    day = 'yyyy"年"mm"月"dd"日"' if "年" in text else "yyyy-mm-dd"
    if not isinstance(value, datetime):
        return day
    return f"{day} hh:mm:ss" if text.count(":") > 1 else f"{day} hh:mm"


def _lines(text: str, room: int) -> int:
    if len(text) * 2 < room and "\n" not in text:
        return 1
    return sum(math.ceil(width(line) * 1.05 / (room - 2)) or 1 for line in text.split("\n"))


def _set_up_printing(page: Any, title: str, top: int, total_width: int) -> None:
    page.set_paper(_A4)
    if total_width > _PORTRAIT:
        page.set_landscape()
    if total_width < 3 * _PORTRAIT:
        page.fit_to_pages(1, 0)
    page.repeat_rows(top)
    page.set_header(f"&C&B {title[:100].replace('&', '&&')}" if title else "")
    page.set_footer("&C&P / &N")
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
