"""The tree, with what only a user's stored files have: history, search and erasure."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from agent import search
from agent.text import unix_newlines
from agent.vfs import paths
from agent.vfs.errors import BadPathError, NotFoundError
from agent.vfs.file import File
from agent.vfs.history import HISTORY, REVISIONS, Revision
from agent.vfs.listing import LISTING
from agent.vfs.memory import Adoption, Memory
from agent.vfs.once import CLAIMS
from agent.vfs.records import TEXTS, batches, locked
from agent.vfs.scope import Scope
from agent.vfs.tree import Mount, Tree
from agent.vfs.uploads import Uploads, read_document
from agent.vfs.volume import Expect, require


class Filesystem(Tree):
    """What `build_backend` returns. Beyond deepagents' protocol, its methods block and raise `FileError`."""

    def __init__(self, default: Mount, mounts: Sequence[Mount], scope: Scope, memory: Memory) -> None:
        super().__init__(default, mounts)
        self.scope = scope
        self.memory = memory
        self.uploads = Uploads(scope)

    def view(self, path: str) -> File:
        """The file as the assistant reads it: a document outside /uploads, such as a skill's, as text too."""
        file = self.load(path)
        return read_document(path, file.raw) if file.problem and file.raw else file

    def history(self, path: str) -> list[Revision]:
        """Newest first."""
        with self._in_memory(path) as inner:
            return self.memory.history(inner)

    def revision(self, path: str, number: int) -> File:
        with self._in_memory(path) as inner:
            return self.memory.revision(inner, number)

    def restore(self, path: str, number: int, expect: Expect | None = None) -> File:
        """Makes an old text current, as a new revision."""

        def make(current: File | None) -> File:
            require(expect, inner, current.version if current else None)
            return file

        with self._in_memory(path) as inner:
            file = self.memory.revision(inner, number)
            self.memory.change(inner, make, "restore")
            return file

    def forget(self, path: str, expect: Expect | None = None) -> None:
        """Deletes, and erases history and search entries too."""
        with self._at(path, changing=True) as (mount, _, inner):
            if mount.backend is self.memory:
                self.memory.forget(inner, expect)
        if mount.backend is not self.memory:
            self.remove(path, expect)
        search.drop(self.scope.user)

    def adopt(self) -> Adoption:
        with self._at(self.memory.root):
            return self.memory.adopt()

    def search(self, query: str, limit: int = 8) -> list[search.Hit]:
        """Over memories and uploads, best first."""
        return search.search(self.scope.user, _Corpus(self), query, limit)

    def erase(self) -> None:
        """Removes all that is stored for this user, but for their threads, which are the platform's."""
        with suppress(NotFoundError):
            self.memory.forget(paths.ROOT)
        with suppress(NotFoundError):
            self.uploads.remove(paths.ROOT)
        with locked(self.uploads.records()) as transaction:
            for space in (TEXTS, HISTORY, REVISIONS, CLAIMS, LISTING):
                for batch in batches(transaction.records.find(space, {})):
                    transaction.records.put(dict.fromkeys((space, key) for key in batch))
        with suppress(FileNotFoundError):
            shutil.rmtree(self.scope.user_folder)
        search.drop(self.scope.user)

    @contextmanager
    def _in_memory(self, path: str) -> Iterator[str]:
        with self._at(path) as (mount, _, inner):
            if mount.backend is not self.memory or inner == paths.ROOT:
                raise BadPathError(inner, "has no history: only files in /memories/ do.")
            yield inner


class _Corpus:
    def __init__(self, filesystem: Filesystem) -> None:
        self._filesystem = filesystem

    def stamp(self) -> str | None:
        # Where memory has a stamp, it shares it with the uploads.
        return self._filesystem.memory.stamp()

    def versions(self) -> Mapping[str, str]:
        roots = (Memory.root, Uploads.root)
        return {entry.path: entry.mark for root in roots for entry in self._filesystem.walk(root)}

    def texts(self, paths: Sequence[str]) -> Iterable[tuple[str, str]]:
        return ((path, unix_newlines(file.text)) for path, file in self._filesystem.load_many(sorted(paths)))
