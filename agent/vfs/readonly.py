"""A view that passes on only the reading operations; whatever else a volume can do stays out of reach."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.vfs.backend import Backend
from agent.vfs.file import Entry, File
from agent.vfs.volume import Volume


class ReadOnly(Backend):
    def __init__(self, volume: Volume) -> None:
        self._volume = volume

    def entries(self, folder: str) -> list[Entry]:
        return self._volume.entries(folder)

    def walk(self, path: str) -> list[Entry]:
        return self._volume.walk(path)

    def load(self, path: str) -> File:
        return self._volume.load(path)

    def load_many(self, wanted: Iterable[str]) -> Iterator[tuple[str, File]]:
        return self._volume.load_many(wanted)

    def get(self, path: str) -> bytes:
        return self._volume.get(path)

    def local(self, path: str) -> Path | None:
        return self._volume.local(path)
