"""What search needs to know about a user's files."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Protocol


class Corpus(Protocol):
    def stamp(self) -> Hashable | None:
        """Cheap, and changes whenever any file does. None means unknown, so versions are compared."""

    def versions(self) -> Mapping[str, str]:
        """An opaque version of each file's text, by path."""

    def texts(self, paths: Sequence[str]) -> Iterable[tuple[str, str]]:
        """(path, text), fetched lazily. A file that has vanished is left out."""
