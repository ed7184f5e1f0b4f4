"""Markdown as office workers and models write it, and a line of it as stretches of like-formatted text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

# Control characters, which the text cannot hold, stand in while it is parsed.
_LETTER, _STAR, _BRACKET = "\x01", "\x02", "\x03"
_RESTORE = str.maketrans({_LETTER: None, _STAR: "*", _BRACKET: "["})
_BESIDE_BOLD = re.compile(r"(?<=([^\w\s*\\]))(?=\*\*)|(?<=\*\*)(?=[“‘「『《（【(\[\"'¥￥$€+-])")
_TIMES = re.compile(r"(?<=\w)\*(?=\w)|(?<=[0-9])\*{3,}(?=[0-9])")
# The parser looks for a link at every bracket, and again inside each, which takes minutes for a run of them.
_NO_LINK = re.compile(r"(?<!\\)\[(?![^\[\]]*\]\()")
_BREAK = re.compile(r"<br ?/?>", re.I)
_MARKUP = re.compile(r"[*_`~\[<&\\]")
_ADDRESS = re.compile(r"(https?://[!#-;=?-~]*[A-Za-z0-9/=#_-])")
_SCHEMES = ("http://", "https://", "mailto:")
_MARKS = {"strong": "bold", "em": "italic", "s": "struck"}


class Span(NamedTuple):
    text: str
    marks: frozenset[str] = frozenset()
    link: str = ""


def _prepare(state: StateCore) -> None:
    """CommonMark leaves the stars in `**时间：**下午`, and takes them out of 3*4*5 and 138****0000."""
    for token in state.tokens:
        if token.type == "inline" and _MARKUP.search(token.content):
            kept = _TIMES.sub(lambda stars: _STAR * len(stars[0]), _NO_LINK.sub(_BRACKET, token.content))
            token.content = _BESIDE_BOLD.sub(_LETTER, kept)


# An indented paragraph is not code here, and `[1]: a source` is not a definition to hide.
PARSER = MarkdownIt("js-default").disable(["code", "reference"])
PARSER.core.ruler.before("inline", "prepare", _prepare)


def spans(tokens: Sequence[Token]) -> Iterator[Span]:
    marks: list[str] = []
    link = ""
    for token in tokens:
        text = token.content.translate(_RESTORE)
        kind = token.type.rpartition("_")[0]
        if kind in _MARKS:
            marks = [*marks, _MARKS[kind]] if token.nesting > 0 else marks[:-1]
        elif token.type == "link_open":
            link = str(token.attrs["href"])
        elif token.type == "link_close":
            if link and not link.lower().startswith((*_SCHEMES, "#")):
                yield Span(f" ({PARSER.normalizeLinkText(link)})", frozenset(marks))
            link = ""
        elif token.type in ("softbreak", "hardbreak"):
            yield Span("\n")
        elif token.type == "image":
            yield Span(f"[{text or 'Image'}: {PARSER.normalizeLinkText(str(token.attrs['src']))}]")
        elif token.type == "code_inline":
            yield Span(text, frozenset([*marks, "code"]))
        elif link:
            yield Span(text, frozenset(marks), link if link.lower().startswith(_SCHEMES) else "")
        else:
            for at, piece in enumerate(_ADDRESS.split(_BREAK.sub("\n", text))):
                if piece:
                    yield Span(piece, frozenset(marks), PARSER.normalizeLink(piece) if at % 2 else "")


def plain_cell(source: str) -> tuple[str, bool]:
    """A cell's text without its markup, and whether all of it is bold."""
    if not _MARKUP.search(source) or source.startswith("="):
        return source, False
    parts = list(spans(PARSER.parseInline(source)[0].children or []))
    return "".join(map(_spelled_out, parts)), all("bold" in part.marks for part in parts)


def _spelled_out(span: Span) -> str:
    text = f"~~{span.text}~~" if "struck" in span.marks else span.text
    return (
        text
        if span.link.removeprefix("mailto:") in ("", span.text, PARSER.normalizeLink(span.text))
        else f"{text} ({span.link})"
    )


def width(text: str) -> int:
    """Of the longest line, in Latin letters: a Chinese character takes the room of two."""
    return max(
        len(line) + (0 if line.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in line))
        for line in text.split("\n")
    )


def is_chinese(text: str) -> bool:
    sample = text[:20_000]
    return len(re.findall("[\u4e00-\u9fff]", sample)) * 4 > len(re.findall("[A-Za-z]", sample))
