"""PDF: page by page, with what was typed into forms and comments."""

import re
import unicodedata
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

from pypdf import PageObject, PdfReader
from pypdf.errors import LimitReachedError

from agent.documents.reading.messages import UnreadableError, note
from agent.documents.reading.result import Extracted, assemble, bounded, too_large

_DAMAGED, _UNMAPPED, _BLANK = "damaged_pages", "unmapped_fonts", "scanned_pages"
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


def read(data: bytes) -> Extracted:
    try:
        return _read(_open(data))
    except LimitReachedError as error:
        raise too_large(f"expands past a limit of the PDF reader ({str(error).rstrip('.')})") from None


def _open(data: bytes) -> PdfReader:
    try:
        reader = PdfReader(BytesIO(data))
    except NotImplementedError:  # encrypted with a certificate
        raise UnreadableError("encrypted") from None
    # A PDF that only forbids printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise UnreadableError("encrypted")
    return reader


def _read(reader: PdfReader) -> Extracted:
    flaws: dict[str, list[int]] = {_DAMAGED: [], _UNMAPPED: [], _BLANK: []}
    lines = bounded(_pages(reader, flaws))
    notes = [note(flaw, pages=_ranges(pages)) for flaw, pages in flaws.items() if pages]
    if "/EmbeddedFiles" in reader.root_object.get("/Names", reader.root_object).get_object():
        notes.append(note("inner_files_not_read"))
    return assemble(lines, notes)


def _pages(reader: PdfReader, flaws: dict[str, list[int]]) -> Iterator[str]:
    for number, page in enumerate(reader.pages, 1):
        yield from ("", f"## Page {number}")
        try:
            text, complete = _text(page)
            if not (complete and text):
                flaws[_BLANK if complete else _UNMAPPED].append(number)
            yield text
            yield from dict.fromkeys(_annotations(page))
        except (MemoryError, LimitReachedError):
            raise
        except Exception:  # One bad page should not cost the others.
            flaws[_DAMAGED].append(number)


def _text(page: PageObject) -> tuple[str, bool]:
    """The page's text, and whether that is all of it."""
    pieces: list[tuple[str, bool]] = []

    def visit(text: str, _matrix: Any, _text_matrix: Any, font: Any, _size: Any) -> None:
        pieces.append((text, not text.strip() or _mapped(font)))

    text = page.extract_text(visitor_text=visit) if "/Contents" in page else ""
    complete = all(mapped for _, mapped in pieces)
    if not complete:
        text = "".join(piece if mapped else "\n" * piece.count("\n") for piece, mapped in pieces)
    if len(re.findall("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]", text)) > 0.3 * len(text):
        return "", False
    return text.translate(_LOOKALIKES).strip(), complete


def _mapped(font: Any) -> bool:
    """Without a map, such a font's codes are glyph numbers, which read as random letters."""
    return not font or "/ToUnicode" in font or font.get("/Encoding") not in ("/Identity-H", "/Identity-V")


def _annotations(page: PageObject) -> Iterator[str]:
    for reference in page.annotations or ():
        item = reference.get_object()
        if not isinstance(item, dict):
            continue
        if item.get("/Subtype") == "/Widget":
            field = item["/Parent"] if "/T" not in item and "/Parent" in item else item
            if "/V" in field and isinstance(answer := field["/V"], str | list) and answer:
                shown = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
                shown = shown.removeprefix("/") if field.get("/FT") == "/Btn" else shown
                yield f"Form field {field.get('/TU') or field.get('/T', '')}: {shown}"
        elif item.get("/Subtype") not in ("/Link", "/Popup") and "/Contents" in item and item["/Contents"]:
            yield f"Comment: {item['/Contents']}"


def _ranges(pages: list[int]) -> str:
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:30])
    return f"page{'s' * (len(pages) > 1)} {listed}{' and more' * (len(runs) > 30)}"
