"""What stands on a page, in points from its top left corner."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from liteparse.types import ParsedPage

# Chinese and Japanese, with their punctuation: written without spaces, so a line can end inside a word.
UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_UNSPACED = re.compile(f"[{UNSPACED}]")


@dataclass(slots=True)
class Piece:
    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    upright: bool = True

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


def pieces_of(page: ParsedPage) -> list[Piece]:
    # A font's stated size can be 1, with the real one in a matrix, so the box is the safer measure.
    return [
        Piece(
            i.text, i.x, i.x + i.width, i.y, i.y + i.height, max(i.height, 1), quarter_turn(i.rotation) == 0
        )
        for i in page.text_items
    ]


def rules_of(page: ParsedPage) -> list[Rule]:
    lines = page.vector_graphics.lines if page.vector_graphics else []
    rules = [Rule(at.y1, min(at.x1, at.x2), max(at.x1, at.x2)) for at in lines if abs(at.y1 - at.y2) < 1]
    for annotation in page.annotations or ():
        if annotation.subtype.lower() == "strikeout":
            rules += [Rule(r.y + r.height / 2, r.x, r.x + r.width) for r in annotation.quadpoint_rects]
    return sorted(rules)


def quarter_turn(angle: float) -> int | None:
    """The nearest right angle; None for a slant, such as a watermark's. A scan's text is a bit askew."""
    nearest = round(angle / 90) * 90
    return nearest % 360 if abs(angle - nearest) < 10 else None


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def run_on(first: str, second: str) -> str:
    """The text of two lines as one."""
    return first + ("" if is_unspaced(first[-1]) or is_unspaced(second[0]) else " ") + second
