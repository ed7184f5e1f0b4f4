"""RTF. The marks are written into the source, as text, before anydoc reads it."""

import re
from collections.abc import Iterator

from agent.documents.reading.converted.blocks import Blocks, parse
from agent.documents.reading.marks import PLAIN, Look, marked, symbol_font
from agent.documents.reading.messages import Note, UnreadableError
from agent.documents.reading.result import Extracted, assemble, require_words

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]++|\\'\w\w|\\u-?\d++ ?|\\[\\{}~_-])++)"
    r"|\\(?P<word>[a-zA-Z]++)(?P<number>-?\d{1,9})? ?|\\.|.",
    re.S,
)
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*\}|\s)*+([^\\{};]+)")
_CHARACTER = re.compile(r"\\u(-?\d+) ?(?:\\'\w\w|\?)?|\\'([0-9a-fA-F]{2})|\\?([^\r\n])")
# Groups whose content is data.
_NOT_TEXT = {
    "fonttbl",
    "colortbl",
    "stylesheet",
    "info",
    "pict",
    "objdata",
    "fldinst",
    "listtable",
    "xe",
    "tc",
}


def read(data: bytes) -> Extracted:
    if not data.rstrip(b"\0\r\n\t \x1a").endswith(b"}"):
        raise UnreadableError("damaged", cause="its end is missing")
    notes: list[Note] = []
    source = "".join(_with_marks(_source(data[data.index(b"{") :]))).encode("latin-1")
    return require_words(assemble(Blocks(notes).lines(parse(source, "rtf")), notes))


def _source(data: bytes) -> str:
    """RTF has no UTF-8, but programs that fill in a template write it all the same."""
    try:
        return re.sub("[^\0-\x7f]+", lambda found: _escaped(found[0]), data.decode())
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16-le", "replace")).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"


def _with_marks(source: str) -> Iterator[str]:
    fonts = {int(number): symbol_font(name) for number, name in reversed(_FONT.findall(source[:100_000]))}
    # None inside a group of data.
    looks: list[Look | None] = [PLAIN]
    at = 0
    while token := _TOKEN.match(source, at):
        look, word, number, at = looks[-1], token["word"], int(token["number"] or 1), token.end()
        if token["text"] and look not in (None, PLAIN):
            yield _marked(token[0], look or PLAIN)
            continue
        if word == "bin":
            at += max(number, 0)
        elif token[0] == "{":
            looks.append(look)
        elif token[0] == "}" and len(looks) > 1:
            looks.pop()
        elif word in _NOT_TEXT or token[0] == "\\*":
            looks[-1] = None
        elif word and look:
            looks[-1] = _changed(look, word, number, fonts)
        yield source[token.start() : at]


def _changed(look: Look, word: str, number: int, fonts: dict[int, str]) -> Look:
    match word:
        case "plain":
            return PLAIN
        case "super" | "up":
            return look._replace(raised=number > 0)
        case "sub" | "nosupersub":
            return look._replace(raised=False)
        case "v":
            return look._replace(hidden=number > 0)
        case "f":
            return look._replace(font=fonts.get(number, ""))
    return look


def _marked(source: str, look: Look) -> str:
    if not source.strip():
        return source
    if not look.font:
        return marked(source.replace("\r", "").replace("\n", ""), look)
    codes = (
        chr(int(wide) % 0x10000) if wide else chr(int(byte, 16)) if byte else char
        for wide, byte, char in _CHARACTER.findall(source)
    )
    text = "".join(codes)
    if any("\xff" < char < "\uf000" for char in text) or re.search(r"(?:\\'[89a-fA-F]\w){2}", source):
        return marked(source, look._replace(font=""))  # Chinese, which is drawn in a font of its own
    return _escaped(marked(text, look))
