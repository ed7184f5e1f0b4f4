"""Marks what liteparse's runs of text do not tell: struck-out and raised glyphs, symbols, and guesses.

PDFium knows each glyph, but a call for each is slow. So only the few that could matter are asked about.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from ctypes import c_double, c_int, create_string_buffer
from difflib import SequenceMatcher
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from agent.documents.reading.marks import PLAIN, Look, joined, symbol_font
from agent.documents.reading.pdf.pieces import Piece, Rule

UNKNOWN = "\ufffd"
_NONSENSE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]+")
_DIGIT = re.compile(r"\d")
_WITH_DIGITS = re.compile(r"(?<!\S)[^\s\d]*+\d\S*+")
_MAYBE_RAISED = re.compile(r"(?<=[^\s.,])[\d+−-]|(?<=\d)[a-z]")
_MAYBE_SYMBOL = re.compile("[\uf020-\uf0ffO-Tox£¨û-þ](?:(?<=[\uf020-\uf0ff])|(?<![A-Za-z].)(?![A-Za-z]))")
_SHORT_NUMBER = re.compile(r"[0-9O](?<!\S.)[0-9O]?(?!\S)")
_FINE = 16  # PDFium maps a point to whole pixels
# Ligatures, and radicals that browsers and macOS write for look-alike characters, defeat a search.
_LOOKALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07))
}
_LOOKALIKES |= dict(
    zip(
        map(ord, "⺠⻄⻅⻆⻋⻓⻔⻘⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰⻉⻙"),
        "民西见角车长门青页风飞食马骨鬼鱼鸟麦黄齐齿龙贝韦",
        strict=True,
    )
)


class _Glyph(NamedTuple):
    y: float
    x: float
    at: int


def mend(pieces: list[Piece], rules: list[Rule], page: pypdfium2.PdfPage, turn: int) -> bool:
    """Rewrite the pieces' text, and say whether any of it is unknown."""
    page.set_rotation((page.get_rotation() - turn) % 360)
    glyphs = _Glyphs(page)
    pieces += glyphs.dropped_numbers(pieces)
    strikes = _strikes(pieces, rules)
    if strikes or glyphs.looks or glyphs.unmapped:
        glyphs.mark(pieces, strikes)
    glyphs.textpage.close()
    unknown = bool(glyphs.unmapped)
    for piece in pieces:
        if not (piece.text.isascii() and piece.text.isprintable()):
            piece.text, count = _NONSENSE.subn(UNKNOWN, piece.text.translate(_LOOKALIKES))
            unknown |= count > 0
    return unknown


def _strikes(pieces: list[Piece], rules: list[Rule]) -> dict[int, list[Rule]]:
    """By piece, the rules through it. One that ends away from the text is a table's or a chart's."""
    crossed: dict[Rule, list[int]] = {}
    for number, piece in enumerate(pieces if rules else ()):
        first, last = (bisect_left(rules, (piece.top + share * piece.size,)) for share in (0.35, 0.7))
        for rule in rules[first:last] if piece.upright else ():
            if rule.left < piece.right and rule.right > max(piece.left, rule.left + piece.size / 3):
                crossed.setdefault(rule, []).append(number)
    strikes: dict[int, list[Rule]] = {}
    for rule, numbers in crossed.items():
        under = [pieces[number] for number in numbers]
        if (
            min(p.left - p.size for p in under)
            < rule.left
            < rule.right
            < max(p.right + p.size for p in under)
        ):
            for number in numbers:
                strikes.setdefault(number, []).append(rule)
    return strikes


class _Glyphs:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.page, self.textpage = page, page.get_textpage()
        self.handle = self.textpage.raw
        self.sideways = page.get_rotation()
        self.view = (page.raw, 0, 0, *(round(side * _FINE) for side in page.get_size()), 0)
        self.text: str = self.textpage.get_text_range()
        if len(self.text) != (count := self.textpage.count_chars()):  # It leaves out control codes.
            codes = (raw.FPDFText_GetUnicode(self.handle, at) for at in range(count))
            self.text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self.unmapped = self._unmapped()
        self.looks = dict(self._raised()) | dict(self._symbols())
        self.unmapped -= {at for at, look in self.looks.items() if look.font}

    def _unmapped(self) -> set[int]:
        """For a glyph that its font does not name, PDFium gives the glyph's number as if it were a letter."""

        def guessed(at: int) -> bool:
            return not self.text[at].isspace() and raw.FPDFText_HasUnicodeMapError(self.handle, at) == 1

        letters = set(self.text)
        sample = {
            *map(self.text.find, letters),
            *map(self.text.rfind, letters),
            *range(0, len(self.text), 64),
        }
        return set(filter(guessed, range(len(self.text)))) if any(map(guessed, sample)) else set()

    def _maybe_raised(self) -> Iterator[int]:
        for word in _WITH_DIGITS.finditer(self.text) if _DIGIT.search(self.text) else ():
            start, end = word.span()
            # A word that was drawn in one go has one box, and one height.
            if end - start > 1 and raw.FPDFText_CountRects(self.handle, start, end - start) > 1:
                yield from (found.start() for found in _MAYBE_RAISED.finditer(self.text, start, end))

    def _raised(self) -> Iterator[tuple[int, Look]]:
        for at in self._maybe_raised():
            (x, y), (before_x, before_y) = self._origin(at), self._origin(at - 1)
            if 0.5 < y - before_y < 1.5 * (x - before_x) + 3 and self._height(at) < 0.95 * self._height(
                at - 1
            ):
                yield at, Look(raised=True)

    def _symbols(self) -> Iterator[tuple[int, Look]]:
        name = create_string_buffer(128)
        for found in _MAYBE_SYMBOL.finditer(self.text):
            name.value = b""
            raw.FPDFText_GetFontInfo(self.handle, found.start(), name, len(name), None)
            font = symbol_font(name.value.decode("latin-1"))
            if found[0] > "\uf000":
                # A program that lacks the font draws the same code in another one.
                yield found.start(), Look(font=font or ("symbol" if found[0] == "\uf0b7" else "wingdings"))
            elif font not in ("", "symbol"):
                yield found.start(), Look(font=font)

    def _origin(self, at: int) -> tuple[float, float]:
        """Along the line, and upwards from it."""
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(self.handle, at, x, y)
        if not self.sideways:
            return x.value, y.value
        turned = complex(x.value, y.value) * (-1j) ** (self.sideways // 90)
        return turned.real, turned.imag

    def _height(self, at: int) -> float:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self.handle, at, matrix)
        return float(raw.FPDFText_GetFontSize(self.handle, at) * abs(complex(matrix.c, matrix.d)))

    def _box(self, at: int) -> tuple[float, float, float, float]:
        """Left, right, top and bottom, measured as the pieces are."""
        box, points = raw.FS_RECTF(), []
        raw.FPDFText_GetLooseCharBox(self.handle, at, box)
        for corner in ((box.left, box.top), (box.right, box.bottom)):
            x, y = c_int(), c_int()
            raw.FPDF_PageToDevice(*self.view, *corner, x, y)
            points.append((x.value / _FINE, y.value / _FINE))
        (left, right), (top, bottom) = map(sorted, zip(*points, strict=True))
        return left, right, top, bottom

    def _placed(self) -> Iterator[_Glyph]:
        for found in re.finditer(r"[^ \r\n]", self.text):
            left, right, top, bottom = self._box(found.start())
            yield _Glyph((top + bottom) / 2, (left + right) / 2, found.start())

    def dropped_numbers(self, pieces: list[Piece]) -> list[Piece]:
        """liteparse takes a short number in the middle of the page for a line number, and drops it."""
        middle, dropped = self.page.get_width() / 2, []
        central = [piece for piece in pieces if piece.left < middle + 50 and piece.right > middle - 50]
        for found in _SHORT_NUMBER.finditer(self.text):
            left, right, top, bottom = self._box(found.start())
            x, y = (left + right) / 2, (top + bottom) / 2
            if abs(x - middle) < 40 and not any(
                p.left <= x <= p.right and p.top <= y <= p.bottom for p in central
            ):
                dropped.append(
                    Piece(found[0], left, self._box(found.end() - 1)[1], top, bottom, max(bottom - top, 1))
                )
        return dropped

    def mark(self, pieces: list[Piece], strikes: dict[int, list[Rule]]) -> None:
        placed = sorted(self._placed())
        for number, piece in enumerate(pieces):
            band = placed[
                bisect_left(placed, (piece.top - 0.5,)) : bisect_left(placed, (piece.bottom + 0.5,))
            ]
            inside = [glyph for glyph in band if piece.left - 0.5 <= glyph.x <= piece.right + 0.5]
            if not piece.upright and len(inside) > len(piece.text):
                continue  # A slanted box takes in its neighbours.
            if number in strikes or any(g.at in self.looks or g.at in self.unmapped for g in inside):
                inside.sort(key=lambda glyph: glyph.at)
                piece.text = joined(self._runs(piece.text, inside, strikes.get(number, [])))

    def _runs(self, text: str, glyphs: list[_Glyph], rules: list[Rule]) -> Iterator[tuple[str, Look]]:
        """The two libraries differ in spaces, ligatures and overprinting, so their texts are aligned."""
        matcher = SequenceMatcher(
            None, text, "".join(self.text[glyph.at] for glyph in glyphs), autojunk=False
        )
        pairs = {a + n: glyphs[b + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        doubtful = any(glyph.at in self.unmapped for glyph in glyphs)
        look, previous = PLAIN, -1
        for at, character in enumerate(text):
            if glyph := pairs.get(at):
                # What follows a raised glyph at its height is raised too.
                level = look.raised and abs(self._origin(glyph.at)[1] - self._origin(previous)[1]) < 0.3
                look, previous = self.looks.get(glyph.at, Look(raised=level)), glyph.at
                look = look._replace(struck=any(rule.left <= glyph.x <= rule.right for rule in rules))
            unknown = glyph.at in self.unmapped if glyph else doubtful and character != " "
            yield UNKNOWN if unknown else character, look
