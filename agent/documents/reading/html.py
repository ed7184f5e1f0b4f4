"""HTML: the words that a browser shows, with headings, lists, tables and link targets."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import (
    MERGED,
    Extracted,
    assemble,
    bounded,
    encoding_notes,
    table,
    with_address,
)
from agent.text import decode, unix_newlines

_CHARSET = re.compile(rb"""<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
_UNSEEN = {"script", "style", "template", "xml"}
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|div|fieldset|figcaption|figure|footer|form|"
    "h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|title|t[dhr]|table"
)


def read(data: bytes) -> Extracted:
    declared = _CHARSET.search(data[:8192])
    decoded = decode(data, declared[1].decode() if declared else None)
    result = assemble(to_lines(decoded.text), encoding_notes(decoded))
    if not result.text:
        raise UnreadableError("empty_web_page")
    return result


def to_lines(markup: str) -> list[str]:
    parser = _Parser()
    # Word's conditional marks are not valid declarations, and older Pythons raise on them.
    parser.feed(re.sub(r"<!\[(?!CDATA)[^<>]{0,80}>", "", unix_newlines(markup)))
    parser.close()
    return parser.finish()


@dataclass
class _Table:
    outer: list[str]
    rows: list[list[list[str]]] = field(default_factory=list)
    merged_until: dict[int, int] = field(default_factory=dict)

    def add_cell(self, across: int, down: int) -> list[str]:
        if not self.rows:
            self.rows.append([])
        row = self.rows[-1]
        while self.merged_until.get(len(row), 0) >= len(self.rows):
            row.append([MERGED])
        cells: list[list[str]] = [[] for _ in range(across)]
        self.merged_until |= dict.fromkeys(range(len(row), len(row) + across), len(self.rows) + down - 1)
        row += cells
        return cells[0]

    def lines(self) -> list[str]:
        rows = [row for row in self.rows if any(row)]
        lines = [line for row in rows for cell in row for line in cell]
        # Mail is laid out with nested and one-column tables, which hold no data.
        if all(len(row) == 1 for row in rows) or any(line.startswith("| --- |") for line in lines):
            return lines
        return bounded(table(["\n".join(cell) for cell in row] for row in rows))


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []
        self._words: list[str] = []
        self._prefix = ""
        self._unseen: str | None = None
        self._verbatim = False
        self._lists: list[int | None] = []
        self._tables: list[_Table] = []
        self._link = ("", 0)

    def finish(self) -> list[str]:
        self._end_line()
        while self._tables:
            self._end_table()
        return self._lines

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._words.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        given = {name: text or "" for name, text in attrs}
        if _BLOCK.fullmatch(tag):
            self._end_line()
        match tag:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                self._lines.append("")
                self._prefix = "#" * int(tag[1]) + " "
            case "ul" | "ol":
                self._lists.append(_number(given.get("start"), 10**9) if tag == "ol" else None)
            case "li":
                self._start_item()
            case "pre":
                self._verbatim = True
            case "a":
                self._link = (given.get("href", ""), len(self._words))
            case "img" if given.get("alt"):
                self._words.append(f"[Image: {given['alt']}]")
            case "input":
                self._words.append(_input(given))
            case "sup":
                self._words.append("^")  # or 10² would read as 102
            case "table":
                self._tables.append(_Table(self._lines))
            case "tr" if self._tables:
                self._tables[-1].rows.append([])
            case "td" | "th" if self._tables:
                spans = _number(given.get("colspan"), 1000), _number(given.get("rowspan"), 65534)
                self._lines = self._tables[-1].add_cell(*spans)
            case _ if tag in _UNSEEN:
                self._unseen = tag

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag == self._unseen else self._unseen
            return
        if _BLOCK.fullmatch(tag):
            self._end_line()
        match tag:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li":
                self._prefix = ""
            case "ul" | "ol" if self._lists:
                self._lists.pop()
            case "pre":
                self._verbatim = False
            case "a":
                (address, start), self._link = self._link, ("", 0)
                if address:
                    self._words[start:] = [with_address("".join(self._words[start:]), address)]
            case "table" if self._tables:
                self._end_table()

    def _start_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        self._prefix = "  " * min(len(self._lists) - 1, 8) + ("- " if number is None else f"{number}. ")
        if number is not None:
            self._lists[-1] = number + 1

    def _end_line(self) -> None:
        text, self._words = "".join(self._words), []
        if text.strip():
            self._lines.append(
                self._prefix + (text.strip("\n") if self._verbatim else " ".join(text.split()))
            )
            self._prefix = ""

    def _end_table(self) -> None:
        finished = self._tables.pop()
        self._lines = finished.outer
        self._lines += finished.lines()


def _number(text: str | None, most: int) -> int:
    digits = (text or "").strip()[:10]
    return min(max(int(digits), 1), most) if digits.isdecimal() else 1


def _input(given: dict[str, str]) -> str:
    kind = given.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return "☑ " if "checked" in given else "☐ "
    return "" if kind in ("hidden", "password") else f" {given.get('value', '')} "
