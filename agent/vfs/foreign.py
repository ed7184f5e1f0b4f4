"""Any deepagents backend as a volume, so that the filesystem's rules hold on it too."""

import threading

from deepagents.backends.protocol import BackendProtocol, FileInfo

from agent.vfs import paths
from agent.vfs.backend import Backend
from agent.vfs.errors import IsFileError, IsFolderError, NotFoundError, UnavailableError
from agent.vfs.file import Entry, File
from agent.vfs.volume import Expect, Make, require


class Foreign(Backend):
    def __init__(self, backend: BackendProtocol) -> None:
        self._backend = backend
        self._lock = threading.Lock()

    def entries(self, folder: str) -> list[Entry]:
        found = self._listed(folder)
        if found or folder == paths.ROOT:
            return found
        raise IsFileError(folder) if self._download(folder) is not None else NotFoundError(folder)

    def walk(self, path: str) -> list[Entry]:
        # By listing, since `glob` passes over dot-names.
        waiting = self._listed(path) or [
            entry for entry in self._listed(paths.parent(path)) if entry.path == path
        ]
        found: dict[str, Entry] = {}
        while waiting:
            entry = waiting.pop()
            # A link can lead back to a folder that was listed before.
            if entry.is_dir and entry.path not in found:
                waiting += self._listed(entry.path)
            found[entry.path] = entry
        return [entry for entry in found.values() if not entry.is_dir]

    def load(self, path: str) -> File:
        if (data := self._download(path)) is not None:
            return File.from_bytes(data)
        raise IsFolderError(path) if self._listed(path) else NotFoundError(path)

    def change(self, path: str, make: Make, operation: str) -> None:
        with self._lock:
            self.check_room(
                path, (name for name in paths.ancestors(path) if self._download(name) is not None)
            )
            _check(path, self._backend.write(path, make(self.find(path)).text).error)

    def remove(self, path: str, expect: Expect | None = None) -> None:
        with self._lock:
            data = self._download(path)
            require(expect, path, None if data is None else File.from_bytes(data).version)
            if data is None and not self._listed(path):
                raise NotFoundError(path)
            _check(path, self._backend.delete(path).error)

    def _listed(self, folder: str) -> list[Entry]:
        return [_entry(info) for info in self._backend.ls(folder).entries or []]

    def _download(self, path: str) -> bytes | None:
        return self._backend.download_files([path])[0].content


def _entry(info: FileInfo) -> Entry:
    return Entry(
        paths.ROOT + "/".join(name for name in info["path"].split("/") if name not in ("", ".")),
        info.get("is_dir", False),
        info.get("size", 0),
        info.get("modified_at", ""),
    )


def _check(path: str, error: str | None) -> None:
    if error:
        raise UnavailableError(path, f"was not changed: {error.removeprefix('Error: ')}")
