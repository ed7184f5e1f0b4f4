"""ETags, conditional requests, and headers that keep a download from running in the page's origin."""

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Header, Request

from agent.vfs.volumes.base import Expect


def etag(version: str) -> str:
    return f'"{version}"'


def attachment(name: str) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9._ ()-]", "_", name)
    return {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }


@dataclass(frozen=True)
class Conditions:
    """Each is None where its header was not sent. A version is None where there is no file."""

    one_of: frozenset[str] | None
    none_of: frozenset[str] | None

    def matches(self, version: str | None) -> bool:
        return self.one_of is None or _among(version, self.one_of)

    def is_known(self, version: str | None) -> bool:
        return self.none_of is not None and _among(version, self.none_of)

    @property
    def expect(self) -> Expect | None:
        if self.one_of is None and self.none_of is None:
            return None
        return lambda version: self.matches(version) and not self.is_known(version)


async def _conditions(
    request: Request,
    # Declared for the OpenAPI page. A header may come several times, so the request itself is read.
    if_match: Annotated[str | None, Header(description="Only if the file has one of these ETags.")] = None,
    if_none_match: Annotated[str | None, Header(description="`*`: only if there is no such file.")] = None,
) -> Conditions:
    return Conditions(*(_versions(request.headers.getlist(name)) for name in ("if-match", "if-none-match")))


def _versions(headers: list[str]) -> frozenset[str] | None:
    # A proxy that compresses marks our ETag as weak, though it still names the very bytes.
    tags = ",".join(headers).split(",")
    return frozenset(tag.strip().removeprefix("W/").strip('"') for tag in tags) if headers else None


def _among(version: str | None, versions: frozenset[str]) -> bool:
    return version is not None and not versions.isdisjoint((version, "*"))


Conditional = Annotated[Conditions, Depends(_conditions)]
