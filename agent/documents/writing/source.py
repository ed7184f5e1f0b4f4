"""A written document carries the text that it was made from, so that it can be edited wherever it is stored.

Nothing in the package refers to the part, so Word and Excel pass over it, and leave it out when they save.
"""

import hashlib
import json
import zipfile
import zlib
from io import BytesIO
from xml.sax.saxutils import escape, unescape

from agent import limits

_PART = "deepshelf/source.xml"
_OPEN, _CLOSE = "<source>", "</source>"
_LARGEST = 8 * limits.FILE_BYTES  # with every character escaped


def with_source(data: bytes, text: str) -> bytes:
    out = BytesIO(data)
    with zipfile.ZipFile(out, "a") as archive:
        record = json.dumps({"text": text, "parts": _checksum(archive)})
        archive.writestr(zipfile.ZipInfo(_PART), _OPEN + escape(record) + _CLOSE, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def carried(data: bytes) -> str | None:
    """The text that a file claims to be made from. None if it has none, or was changed since."""
    if not data.startswith(b"PK") or _PART.encode() not in data[-200_000:]:
        return None
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            if archive.getinfo(_PART).file_size > _LARGEST:
                return None
            record = json.loads(unescape(archive.read(_PART).decode()[len(_OPEN) : -len(_CLOSE)]))
            is_whole = record["parts"] == _checksum(archive) and isinstance(record["text"], str)
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, RuntimeError, EOFError):
        return None
    return record["text"] if is_whole else None


def _checksum(archive: zipfile.ZipFile) -> str:
    parts = sorted((p.filename, p.CRC, p.file_size) for p in archive.infolist() if p.filename != _PART)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
