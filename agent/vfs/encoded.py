"""Saved mail and RTF: text that hides its words. It is edited as source, and read as a document."""

import re

from agent.vfs.file import File

_MAIL_NAME = re.compile(r"\.(eml|mht|mhtml)$", re.I)
_HEADER = re.compile(r"\ufeff?\s*(?:From |[\w-]+:)")
_HIDDEN = re.compile(
    r"^Content-Transfer-Encoding:\s*(?:base64|quoted-printable)|^Content-Type:\s*multipart/"
    r"|=\?[\w-]+\?[BQ]\?|\x1b\$",
    re.I | re.M,
)
_MIME = re.compile(r"^(?:MIME-Version|Content-Type):", re.I | re.M)
_RTF = re.compile(r"\ufeff?\s*\{\\rtf")


def is_encoded(path: str, file: File) -> bool:
    """A mail that was typed in plain words is not: its source reads well, and shows every header."""
    if file.is_extracted:
        return False
    is_mail = _MAIL_NAME.search(path) and _HEADER.match(file.text)
    return bool(_RTF.match(file.text) or (is_mail and (not file.is_plain or _HIDDEN.search(file.text))))


def is_source(path: str, text: str) -> bool:
    """As against what reading such a file shows."""
    return bool(_RTF.match(text) or _MIME.search(text) or is_encoded(path, File(text)))
