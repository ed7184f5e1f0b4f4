"""Excel: every sheet as a table of what its cells show.

Sheets are streamed from their XML. openpyxl's streaming mode trusts the declared dimensions, needs a second
pass for formulas, and leaves out merges and comments.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from openpyxl.formula.translate import Translator
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string, get_column_letter, range_boundaries

from agent.documents.reading.drawings import Drawings
from agent.documents.reading.messages import Note, note
from agent.documents.reading.number_formats import show_stored, show_text
from agent.documents.reading.package import Package, value
from agent.documents.reading.result import MERGED, Extracted, assemble, check_length, table, with_address

# What these formats show depends on the reader's locale, so they get a form that cannot be misread.
_BUILT_IN = {
    **BUILTIN_FORMATS,
    **dict.fromkeys((5, 6), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 44), "#,##0.00;(#,##0.00)"),
    42: "#,##0;(#,##0)",
    14: "yyyy-mm-dd",
    22: "yyyy-mm-dd hh:mm",
    47: "mm:ss.0",
    **dict.fromkeys((27, 36, 50, 52, 57), "yyyy年m月"),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), "m月d日"),
    30: "yyyy-mm-dd",
    31: "yyyy年m月d日",
    **dict.fromkeys((32, 34, 55), "h时mm分"),
    **dict.fromkeys((33, 35, 56), "h时mm分ss秒"),
}
_YES = ("1", "true")


def read(package: Package, main: str) -> Extracted:
    book = _Book(package, main)
    return assemble(book.lines(), book.notes)


class _Book:
    def __init__(self, package: Package, main: str) -> None:
        self.package, self.main = package, main
        self.notes: list[Note] = []
        self.root = package.tree(main)
        self.from_1904 = value(self.root, "workbookPr", "date1904") in _YES
        self.never_calculated = value(self.root, "calcPr", "fullCalcOnLoad") in _YES
        self.strings = list(self._strings())
        self.formats = self._formats()
        self.characters = 0

    def _strings(self) -> Iterator[str]:
        for part in self.package.related(self.main, "sharedStrings"):
            for element in self.package.stream(part):
                if element.tag == "si":
                    yield _string(element)
                    element.clear()

    def _formats(self) -> dict[str, str]:
        styles = next(self.package.trees(self.main, "styles"), Element("styleSheet"))
        own = {int(f.get("numFmtId", 0)): f.get("formatCode", "") for f in styles.iterfind("numFmts/numFmt")}
        codes = _BUILT_IN | own
        used = (int(style.get("numFmtId", 0)) for style in styles.iterfind("cellXfs/xf"))
        return {str(index): codes.get(number, "General") for index, number in enumerate(used)}

    def lines(self) -> Iterator[str]:
        for entry in self.root.iterfind("sheets/sheet"):
            hidden = "" if entry.get("state", "visible") == "visible" else " (hidden)"
            yield from ("", f"## Sheet: {entry.get('name')}{hidden}")
            if not (part := self.package.target(self.main, entry.get("r:id"))):
                continue  # a macro module
            yield from _Sheet(self, part).lines()
            for comments in self.package.trees(part, "comments"):
                for comment in comments.iter("comment"):
                    yield f"Comment on {comment.get('ref')}: {' '.join(map(_string, comment))}"
            for drawing in self.package.related(part, "drawing"):
                yield from Drawings(self.package, drawing, self.notes).lines(self.package.tree(drawing))


class _Sheet:
    def __init__(self, book: _Book, part: str) -> None:
        self.book, self.part = book, part
        self.rows: dict[int, dict[int, str]] = {}
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.merges: list[str] = []
        self.margins: list[str] = []
        self.shared_formulas: dict[str | None, tuple[str, str]] = {}

    def lines(self) -> Iterator[str]:
        self._load()
        if self.rows:
            self._mark_merges()
            yield from table(self._grid())
        yield from self.margins

    def _load(self) -> None:
        number = 0
        for element in self.book.package.stream(self.part):
            match element.tag:
                case "row":
                    number = int(element.get("r", number + 1))
                    self._add_row(number, element)
                    element.clear()
                case "col" if element.get("hidden") in _YES:
                    first, last = int(element.get("min", 1)), int(element.get("max", 0))
                    self.hidden_columns.update(range(first, min(last, 16384) + 1))
                case "mergeCell":
                    self.merges.append(element.get("ref", "A1"))
                case "hyperlink":
                    self._add_address(element)
                case "oddHeader" | "oddFooter" if element.text:
                    words = (
                        re.sub(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Z])', " ", element.text).replace("&&", "&").split()
                    )
                    self.margins += [f"Page {element.tag[3:].lower()}: {' '.join(words)}"] if words else []

    def _add_row(self, number: int, row: Element) -> None:
        column = 0
        for cell in row.findall("c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            if len(cell) and (text := self._shown(cell, column, number)):
                self.rows.setdefault(number, {})[column] = text
                self.book.characters += len(text) + 3
        check_length(self.book.characters)
        if row.get("hidden") in _YES:
            self.hidden_rows.add(number)

    def _shown(self, cell: Element, column: int, row: int) -> str:
        kind, stored = cell.get("t", "n"), cell.findtext("v") or ""
        code = self.book.formats.get(cell.get("s", "0"), "General")
        if (formula := cell.find("f")) is not None:
            place = f"{get_column_letter(column)}{row}"
            if formula.text and formula.get("t") == "shared":
                self.shared_formulas[formula.get("si")] = (f"={formula.text}", place)
            # Libraries that cannot calculate store nothing, or a 0 with a request to recalculate.
            if (not stored and kind != "str") or (stored == "0" and self.book.never_calculated):
                return self._formula(formula, place)
        if kind == "inlineStr":
            return show_text("".join(map(_string, cell.findall("is"))) or stored, code)
        if not stored:
            return ""
        if kind == "s":
            return show_text(self.book.strings[int(stored)], code)
        if kind == "b":
            return "TRUE" if stored in _YES else "FALSE"
        return show_stored(stored, code, self.book.from_1904) if kind in ("n", "d") else _unescape(stored)

    def _formula(self, formula: Element, place: str) -> str:
        self.book.notes.append(note("formulas_as_written"))
        if not formula.text and (first := self.shared_formulas.get(formula.get("si"))):
            return str(Translator(*first).translate_formula(place))
        return f"={formula.text or ''}"

    def _add_address(self, link: Element) -> None:
        column, row, _, _ = range_boundaries(link.get("ref", "A1"))
        link_id = next((text for key, text in link.items() if key.endswith("}id")), None)
        if column and row and column in (cells := self.rows.get(row, {})):
            cells[column] = with_address(cells[column], self.book.package.target(self.part, link_id))

    def _mark_merges(self) -> None:
        numbers = sorted(self.rows)
        for left, top, _, bottom in map(range_boundaries, self.merges):
            if left and top and bottom and left in self.rows.get(top, {}):
                for number in numbers[bisect_right(numbers, top) : bisect_right(numbers, bottom)]:
                    self.rows[number].setdefault(left, MERGED)

    def _grid(self) -> Iterator[list[str]]:
        """Only the rows and columns in use, so that a stray cell far away costs nothing."""
        columns = sorted({column for cells in self.rows.values() for column in cells})
        yield ["Row", *(get_column_letter(c) + " (hidden)" * (c in self.hidden_columns) for c in columns)]
        for number, cells in sorted(self.rows.items()):
            used = columns[: bisect_right(columns, max(cells))]
            yield [
                f"{number}" + " (hidden)" * (number in self.hidden_rows),
                *(cells.get(c, "") for c in used),
            ]


def _string(item: Element) -> str:
    """Plain or rich text, without its phonetic guides."""
    pieces = (child.text if child.tag == "t" else child.findtext("t") for child in item if child.tag != "rPh")
    return _unescape("".join(filter(None, pieces)))


def _unescape(text: str) -> str:
    return (
        re.sub(r"_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
    )
