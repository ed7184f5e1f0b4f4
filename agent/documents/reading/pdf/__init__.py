"""PDF: page by page, with what was typed into forms and comments.

liteparse gives the runs of text, the rules and the pictures of a page. Its own text mode is not used: it
sets columns of prose side by side, and a Chinese label shifts the figures beside it.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial

import pypdfium2
from liteparse import LiteParse
from liteparse.types import ParsedPage
from pypdfium2 import raw

from agent.documents.reading.messages import Note, UnreadableError, note
from agent.documents.reading.pdf.glyphs import UNKNOWN, mend
from agent.documents.reading.pdf.layout import Layout
from agent.documents.reading.pdf.pieces import pieces_of, quarter_turn, rules_of
from agent.documents.reading.result import EMPTY, Extracted, Member, assemble, page_ranges, picture_mark

# A page that is mostly a picture, with less text than this, is a scan with a stamp or a page number.
_STAMP_CHARACTERS = 200
_UNSEEN_ANNOTATIONS = ("link", "popup", "widget")

_parser = partial(
    LiteParse,
    ocr_enabled=False,
    quiet=True,
    output_format="text",
    max_pages=sys.maxsize,
    continue_on_page_error=True,
    preserve_very_small_text=True,
    include_complexity=True,
    extract_annotations=True,
    extract_content_bounds=True,
    extract_form_fields=True,
    extract_vector_graphics=True,
)


def read(data: bytes) -> Extracted:
    document = _Document(data)
    result = assemble(document.lines(), document.notes)
    if len(document.flaws["damaged_pages"]) == len(document.pdf):
        raise UnreadableError("damaged", cause="its pages cannot be read")
    return result if document.has_content else EMPTY


def members(data: bytes) -> Iterator[Member]:
    pdf = opened(data)
    for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
        yield Member(attachment.get_name(), partial(lambda file: bytes(file.get_data()), attachment))


def opened(data: bytes) -> pypdfium2.PdfDocument:
    """A PDF that only forbids printing or copying opens with no password."""
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("encrypted") from None
        raise UnreadableError("damaged", cause="it is cut off, or not a PDF") from None


class _Document:
    def __init__(self, data: bytes) -> None:
        self.data, self.pdf = data, opened(data)
        self.layout = Layout()
        self.notes: list[Note] = []
        self.flaws: dict[str, list[int]] = {"scanned_pages": [], "unmapped_fonts": [], "damaged_pages": []}
        self.has_content = False
        self.open_page: pypdfium2.PdfPage | None = None

    def lines(self) -> Iterator[str]:
        for batch in _parser().parse_batches(self.data):
            pages = {page.page_num: page for page in batch.result.pages}
            turns = {number: turn for number, page in pages.items() if (turn := _sideways(page))}
            pages |= self._upright(turns)
            for number in range(batch.start_page, batch.end_page + 1):
                yield from ("", f"## Page {number}")
                try:
                    lines = list(self._page(pages[number], turns.get(number, 0)))
                except (KeyError, pypdfium2.PdfiumError):  # One bad page should not cost the others.
                    self.flaws["damaged_pages"].append(number)
                    continue
                self.has_content |= any(lines)
                yield from lines
        self.notes += [note(flaw, pages=page_ranges(pages)) for flaw, pages in self.flaws.items() if pages]

    def _upright(self, turns: dict[int, int]) -> dict[int, ParsedPage]:
        if not turns:
            return {}
        parser = _parser(
            target_pages=",".join(map(str, turns)), page_orientation_corrections=list(turns.items())
        )
        return {page.page_num: page for page in parser.parse(self.data).pages}

    def _page(self, page: ParsedPage, turn: int) -> Iterator[str]:
        pieces, rules = pieces_of(page), rules_of(page)
        # PDFium drops its fonts when no page is open, so the next is loaded before the last is closed.
        previous, self.open_page = self.open_page, self.pdf[page.page_num - 1]
        if previous is not None:
            previous.close()
        unmapped = mend(pieces, rules, self.open_page, turn)
        pieces = [piece for piece in pieces if piece.text.strip(f"{UNKNOWN} ")]
        yield from self.layout.lines(pieces, rules)
        yield from dict.fromkeys(_filled_in(page))
        pictured = _pictured(page)
        characters = sum(len(piece.text) for piece in pieces)
        # Letters that were turned into curves leave a page with drawings and no text.
        scanned = (pictured > 0.4 and characters < _STAMP_CHARACTERS) or (page.content_bounds and not pieces)
        if unmapped or scanned:
            self.flaws["unmapped_fonts" if unmapped else "scanned_pages"].append(page.page_num)
            yield picture_mark(f"page {page.page_num}")
        elif pictured:
            self.notes.append(note("pictures_not_read"))
            yield "[Image]"


def _sideways(page: ParsedPage) -> int:
    """The angle at which most of the page is written."""
    angles: Counter[int] = Counter()
    for item in page.text_items:
        angles[quarter_turn(item.rotation) or 0] += len(item.text)
    return max(angles, key=angles.__getitem__, default=0)


def _pictured(page: ParsedPage) -> float:
    """The share of the page that pictures cover."""
    if not page.complexity:
        return 0
    return 1 if page.complexity.full_page_image else page.complexity.image_coverage


def _filled_in(page: ParsedPage) -> Iterator[str]:
    for field in page.form_fields or ():
        answer = ", ".join(field.selected_options) or field.value
        if field.type == "checkbox":
            answer = "☑" if field.checked else "☐"
        if answer:
            yield f"Form field {field.alternate_name or field.name or ''}: {answer}"
    for annotation in page.annotations or ():
        if annotation.contents and annotation.subtype.lower() not in _UNSEEN_ANNOTATIONS:
            yield f"Comment: {annotation.contents}"
