"""The one place where bytes become text, and small facts about text."""

import codecs
from dataclasses import dataclass


class NotTextError(ValueError):
    """The bytes are binary, damaged, or in an encoding that cannot be told."""


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    assumed: bool = False


_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> Decoded:
    """Text without its BOM and with its newlines untouched, or NotTextError."""
    declared = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8")
    for encoding in (declared, "gb18030", "cp1252"):
        try:
            text = data.decode(encoding).lstrip("\ufeff")
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return Decoded(text, encoding, encoding != declared)
    raise NotTextError("it is binary data, not text")


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unstorable(text: str) -> str | None:
    """Name the first character that PostgreSQL cannot store, if there is one."""
    at = text.find("\0")
    what = "a NUL character"
    try:
        (text if at < 0 else text[:at]).encode()
    except UnicodeEncodeError as error:
        at, what = error.start, f"a lone surrogate (U+{ord(text[error.start]):04X})"
    if at < 0:
        return None
    line = text.count("\n", 0, at) + 1
    return f"{what} on line {line}"


def count_tokens(text: str) -> int:
    """Estimate by DeepSeek's guide: 0.3 for an English character, 0.6 for a Chinese one."""
    narrow = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return (3 * narrow + 6 * (len(text) - narrow) + 9) // 10
