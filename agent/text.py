"""The one place where bytes become text, and small facts about text."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# Each encoding more is one more way to misread a short Chinese file. The last is for bytes that fit none.
_LIKELY = (*_UNICODE, "gb18030", "big5hkscs", "cp932", "cp1251", "cp1252")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "big5hkscs", "shift_jis": "cp932"}
# What tools write that never looked at the bytes.
_DEFAULT_LABELS = ("ascii", "iso8859-1", "cp1252")
_CONTROL = re.compile(rb"[\0-\x08]")  # in binary data and UTF-16, which have no words to pick
_NON_ASCII_WORD = re.compile(rb"[ -~]{0,4}([\x80-\xff][0-\xff]*)")  # with a little of what leads up to it


class NotTextError(ValueError):
    """The bytes are binary or damaged."""


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    assumed: bool = False


def decode(data: bytes, declared: str | None = None, *, among: Sequence[str] = _LIKELY) -> Decoded:
    """Return the text without its BOM and with its newlines untouched, or raise NotTextError.

    `declared` is the charset that a page or a mail claims. Valid UTF-8 outranks it, since saving a file
    again leaves the old label behind.
    """
    label = _codec(declared)
    # ISO-2022 is written in ASCII bytes, which are also valid UTF-8.
    for stated in filter(None, (label, "utf-8") if data.isascii() else ("utf-8", label)):
        with suppress(ValueError, LookupError):
            return Decoded(_read(data, stated), stated)

    import chardet  # takes 70 ms, which UTF-8 need not pay

    # Rows of figures, or one word in every row, drown the few words that tell GBK from Big5.
    words = {} if _CONTROL.search(data) else {match[1]: match[0] for match in _NON_ASCII_WORD.finditer(data)}
    telling = b" ".join(words.values()) or data
    found = chardet.detect(
        telling,
        max_bytes=len(telling),
        include_encodings=among,
        no_match_encoding=among[-1],
        compat_names=False,
    )["encoding"]
    if not found:
        raise NotTextError("it is binary data, not text; if it is text, save it as UTF-8")
    return Decoded(_read(data, found), found, assumed=found not in ("utf-16", "utf-32"))


def _codec(label: str | None) -> str | None:
    try:
        name = codecs.lookup((label or "").strip().lower().removeprefix("x-")).name
    except (LookupError, ValueError):
        return None
    return None if name.startswith("utf") or name in _DEFAULT_LABELS else _SUPERSETS.get(name, name)


def _read(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding, "deepshelf-euro" if encoding == "gb18030" else "strict")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise NotTextError(
            f"it looks like {encoding.upper()} text but has invalid bytes on line {line}, so it is cut off, "
            "damaged or in another encoding; mend that line and save it as UTF-8"
        ) from None
    if flaw := unstorable(text):
        raise NotTextError(f"it is binary data or damaged text: it holds {flaw}")
    return text.lstrip("\ufeff")


def _euro(error: UnicodeError) -> tuple[str, int]:
    """Windows writes € in GBK as a byte that Python's codec does not know."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.start] == 0x80:
        return "€", error.start + 1
    raise error


codecs.register_error("deepshelf-euro", _euro)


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
