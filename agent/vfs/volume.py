"""The few operations that a kind of storage provides. `backend.py` derives the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent.vfs import paths
from agent.vfs.errors import (
    BadContentError,
    ChangedError,
    FileError,
    IsFileError,
    IsFolderError,
    NotFoundError,
    ReadOnlyError,
)
from agent.vfs.file import Entry, File

# From the current file, if there is one, to its replacement. Runs under the volume's lock.
Make = Callable[[File | None], File]
# Whether a change may go ahead, given the current version, or None if there is no such file.
Expect = Callable[[str | None], bool]


class Volume:
    """Takes normalised paths from its own root and raises `FileError`. Read-only unless it says otherwise."""

    def walk(self, path: str) -> list[Entry]:
        """Every file at or below `path`."""
        raise NotImplementedError

    def load(self, path: str) -> File:
        raise NotImplementedError

    def change(self, path: str, make: Make, operation: str) -> None:
        raise ReadOnlyError(path)

    def remove(self, path: str, expect: Expect | None = None) -> None:
        """Deletes a file, or a folder with all that it holds."""
        raise ReadOnlyError(path)

    def entries(self, folder: str) -> list[Entry]:
        """What lies directly in `folder`."""
        found: dict[str, Entry] = {}
        for entry in self.walk(folder):
            if entry.path == folder:
                raise IsFileError(folder)
            name, deeper, _ = paths.below(folder, entry.path)[1:].partition("/")
            found[name] = Entry(paths.join(folder, f"/{name}"), is_dir=True) if deeper else entry
        if not found and folder != paths.ROOT:
            raise NotFoundError(folder)
        return list(found.values())

    def load_many(self, wanted: Iterable[str]) -> Iterator[tuple[str, File]]:
        """Lazily, leaving out what has gone since it was listed."""
        for path in wanted:
            with suppress(FileError):
                yield path, self.load(path)

    def find(self, path: str) -> File | None:
        try:
            return self.load(path)
        except NotFoundError:
            return None

    def get(self, path: str) -> bytes:
        return self.load(path).data

    def put(self, path: str, data: bytes, expect: Expect | None = None) -> str:
        """Saves a user's bytes, and returns their version as stored."""

        def make(current: File | None) -> File:
            require(expect, path, current.version if current else None)
            if given.problem:
                raise BadContentError(
                    path, f"takes text only, and documents go to /uploads/: {given.problem}"
                )
            return file

        given = File.from_bytes(data)
        file = File(given.text)
        self.change(path, make, "write")
        return file.version

    def local(self, path: str) -> Path | None:
        """The real path, for what is kept on disk."""
        return None

    def check_room(self, path: str, taken: Iterable[str]) -> None:
        """Refuses a new file whose name, or whose folder's name, is `taken` by the other kind."""
        for other in taken:
            if other != path and paths.overlap(path, other):
                raise IsFolderError(path) if paths.within(other, path) else IsFileError(other)


def require(expect: Expect | None, path: str, version: str | None) -> None:
    if expect and not expect(version):
        raise ChangedError(path, "already exists. Choose another name." if expect(None) else None)
