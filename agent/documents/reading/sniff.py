"""What a file is. Its content decides; its name only settles what text cannot show."""

import re
from pathlib import PurePosixPath

from agent.documents.reading.messages import UnreadableError

_IMAGES = (
    ("image/png", rb"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", rb"\xff\xd8\xff"),
    ("image/gif", rb"GIF8[79]a.{0,8}[\0-\x08\x80-\xff]"),
    ("image/webp", rb"RIFF....WEBP"),
    ("image/tiff", rb"II[*+]\0|MM\0[*+]"),
    ("image/bmp", rb"BM....\0\0\0\0....[\x0c-\x7c]\0\0\0"),
    ("image/avif", rb"\0...ftyp(?:avi[fs]|mif1.{4,16}avif)"),
    ("image/heic", rb"\0...ftyp(?:he[iv][cxms]|m[is]f1)"),
)
_UNSUPPORTED = (
    (rb"\0...ftyp|ID3[\2-\4]|RIFF....(?:WAVE|AVI )|OggS\0|fLaC\0", "audio or video", "Upload a transcript."),
    (rb"Rar!\x1a|7z\xbc\xaf|\x1f\x8b|\xfd7zXZ", "an archive other than a zip", "Zip the files instead."),
)
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".pptx", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".ppt"}
_EXPORTS = (".xls", ".xlsx", ".doc", ".et", ".wps")
_HTML = re.compile(r"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html[\s>])", re.I | re.S)
_MAIL_HEADERS = re.compile(r"(?:From .*\n)?(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)++")
_CUE = re.compile(r"\s*+(?:WEBVTT\b|\d++\s*\n\d+:\d\d:\d\d[,.]\d+ *-->)")


def suffix(name: str) -> str:
    return PurePosixPath(name.strip()).suffix.lower()


def holds_files(name: str) -> bool:
    return suffix(name) in (".zip", ".eml", ".msg")


def image_type(data: bytes) -> str | None:
    kind = next((kind for kind, start in _IMAGES if re.match(start, data, re.S)), None)
    # A model's endpoint rejects the whole request for one cut-off image.
    if kind and not _complete(kind, data):
        raise UnreadableError("damaged_image", cause="its end is missing")
    return kind


def _complete(kind: str, data: bytes) -> bool:
    if kind == "image/png":
        return data[12:16] == b"IHDR" and b"IEND" in data
    if kind == "image/jpeg":
        return 0 < data.find(b"\xff\xda") < data.rfind(b"\xff\xd9")
    if kind == "image/gif":
        return data.rstrip(b"\0\r\n").endswith(b";")
    return kind != "image/webp" or len(data) >= int.from_bytes(data[4:8], "little") + 8


def kind(name: str, data: bytes) -> str:
    """The module that reads the file, or for a zip and a compound file the container."""
    if image_type(data):
        return "image"
    return _binary_kind(name, data) or text_kind(name, data) or "plain"


def _binary_kind(name: str, data: bytes) -> str | None:
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        return "zip"
    if data.startswith(_COMPOUND):
        return "compound"
    if re.match(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf", data[:64]):
        return "converted.rtf"
    if re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d", data[:1024]) or (
        suffix(name) == ".pdf" and b"%PDF-" in data[:65536]
    ):
        return "pdf"
    for start, what, remedy in _UNSUPPORTED:
        if re.match(start, data, re.S):
            raise UnreadableError("unsupported_format", what=what, remedy=remedy)
    return None


def text_kind(name: str, data: bytes) -> str | None:
    """The reader for marked-up text; None for plain text."""
    # The marks are ASCII, so dropping NULs and a BOM shows them in every supported encoding.
    head = data[:16384].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")
    ending = suffix(name)
    headers = _MAIL_HEADERS.match(head.lstrip())
    if ending in (".eml", ".mht", ".mhtml") and headers:
        return "mail"
    if headers and re.search(r"^(?:MIME-Version|Message-ID):", headers[0], re.I | re.M):
        return "mail"
    if ending in (".html", ".htm", ".xhtml") or _HTML.match(head):
        return "html"
    if ending in _EXPORTS and re.match(r"\s*<(?:table|meta|style|head|body)", head, re.I):
        return "html"  # what many web systems call an Excel export
    if ending in (".srt", ".vtt") or _CUE.match(head):
        return "subtitles"
    return None


def not_text(name: str, cause: str) -> UnreadableError:
    if (ending := suffix(name)) in _NEVER_TEXT:
        return UnreadableError("wrong_content", ending=ending)
    return UnreadableError("not_text", cause=cause)
