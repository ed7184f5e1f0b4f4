"""A file's content and its line in a listing."""

import base64
import binascii
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from agent.text import NotTextError, decode


def digest(data: bytes) -> str:
    """The version of a file's bytes, which is also its ETag."""
    return hashlib.sha256(data).hexdigest()[:32]


def now() -> str:
    return datetime.now(UTC).isoformat()


class Entry(NamedTuple):
    path: str
    is_dir: bool = False
    size: int = 0
    modified_at: str = ""
    # Changes whenever the content does; set where a search index needs it.
    mark: str = ""


@dataclass(frozen=True)
class File:
    text: str
    # The bytes as saved, where they are not simply `text` in UTF-8.
    raw: bytes | None = None
    note: str | None = None
    # Why there is no text.
    problem: str | None = None
    image_type: str | None = None
    created_at: str | None = None

    @cached_property
    def data(self) -> bytes:
        return self.text.encode("utf-8", "replace") if self.raw is None else self.raw

    @cached_property
    def version(self) -> str:
        return digest(self.data)

    @classmethod
    def from_bytes(cls, data: bytes) -> "File":
        if data.startswith(b"%PDF-") and b"%%EOF" in data[-1024:]:
            # An uncompressed one can pass for text.
            return cls("", data, problem="it is a PDF.")
        try:
            decoded = decode(data)
        except NotTextError as error:
            return cls("", data, problem=str(error))
        note = f"Read as {decoded.encoding}, which is a guess." if decoded.assumed else None
        return cls(decoded.text, None if decoded.text.encode() == data else data, note)

    @classmethod
    def from_record(cls, record: object) -> "File":
        """From deepagents' value format. Anyone may have written it, so nothing is taken for granted."""
        fields = record if isinstance(record, Mapping) else {"content": record}
        content = fields.get("content")
        if isinstance(content, list) and all(isinstance(line, str) for line in content):
            content = "\n".join(content)
        if not isinstance(content, str):
            return cls("", repr(record).encode(), problem='its stored value has no text under "content".')
        if fields.get("encoding") != "base64":
            created_at = fields.get("created_at")
            return cls(content, created_at=created_at if isinstance(created_at, str) else None)
        try:
            return cls.from_bytes(base64.b64decode(content))
        except (binascii.Error, ValueError):
            return cls(
                "", content.encode("utf-8", "replace"), problem="its stored value is not valid base64."
            )

    def content(self) -> dict[str, Any]:
        if self.raw is None:
            return {"content": self.text, "encoding": "utf-8"}
        return {"content": base64.b64encode(self.raw).decode(), "encoding": "base64"}

    def record(self, replaces: "File | None", at: str) -> dict[str, Any]:
        """In deepagents' value format."""
        return self.content() | {"created_at": (replaces and replaces.created_at) or at, "modified_at": at}
