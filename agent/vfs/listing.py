"""A small record for each stored file and folder, so that nothing lists by downloading contents."""

import hashlib
import uuid
from collections.abc import Iterable

from agent import limits
from agent.vfs import paths
from agent.vfs.errors import IsFileError, IsFolderError, NotFoundError, TooLargeError
from agent.vfs.file import Entry
from agent.vfs.records import Key, Record, Transaction

LISTING = "listing"
RECENT_FILES = 30

_USAGE = (LISTING, "usage")
# The store filters by equality only, so a file names its outer folders; deeper ones are sifted here.
_TAGGED_DEPTH = 3


class Listing:
    """The records of one mount. Keys are full virtual paths, so all mounts share a namespace and a quota."""

    def __init__(self, transaction: Transaction, root: str) -> None:
        self.transaction = transaction
        self._root = root

    def keys(self, touched: Iterable[str]) -> list[Key]:
        """What a change to these files reads, to be fetched in one query."""
        names = {name for path in touched for name in (path, *paths.ancestors(path))}
        return [*self.file_keys(names), *map(self._folder_key, names)]

    def file_keys(self, names: Iterable[str]) -> list[Key]:
        return [_USAGE, *map(self._key, names)]

    def record(self, path: str) -> Record | None:
        """A file's record, also after its deletion."""
        return self.transaction.get(self._key(path))

    def file(self, path: str) -> Record | None:
        record = self.record(path)
        return record if record and record["kind"] == "file" else None

    def is_folder(self, path: str) -> bool:
        return path == paths.ROOT or self.transaction.get(self._folder_key(path)) is not None

    @property
    def usage(self) -> Record:
        empty = {"files": 0, "bytes": 0, "deleted": 0, "stamp": "", "recent": []}
        return self.transaction.get(_USAGE) or empty

    def entries(self, folder: str) -> list[Entry]:
        # No folder is empty, so its entries prove it in one query. But the delete tool lists files too,
        # and a name with an extension is cheaper to look up first than to search for in vain.
        if "." in folder.rpartition("/")[2]:
            self._require_folder(folder)
        if not (found := self._find(parent=self._tag(folder))):
            self._require_folder(folder)
        return found

    def walk(self, path: str) -> list[Entry]:
        if path != paths.ROOT:
            self.transaction.fetch([self._key(path), self._folder_key(path)])
            if record := self.file(path):
                return [_entry(path, record)]
        if not self.is_folder(path):
            return []
        lineage = self._lineage(paths.join(path, "/any"))
        found = self._find(**{f"in{len(lineage) - 1}": self._tag(lineage[-1])})
        return [entry for entry in found if paths.within(entry.path, path)]

    def deleted(self) -> list[Entry]:
        """Files of which only the history is left."""
        return self._find(kind="deleted")

    def in_the_way(self, path: str) -> list[str]:
        """The files that keep `path` from becoming one."""
        inside = [entry.path for entry in self.walk(path)] if self.is_folder(path) else []
        return inside + [folder for folder in paths.ancestors(path) if self.file(folder)]

    def check_kind(self, path: str) -> None:
        if self.is_folder(path):
            raise IsFolderError(path)
        if blocker := next(filter(self.file, paths.ancestors(path)), None):
            raise IsFileError(blocker)

    def check(self, path: str, size: int) -> None:
        """Refuses a file that clashes with a folder or takes the user past a limit."""
        self.check_kind(path)
        old = self.file(path)
        if old is None and self.usage["files"] >= limits.USER_FILES:
            raise TooLargeError(path, f"would pass the limit of {limits.USER_FILES:,} files. Delete some.")
        growth = size - (old["size"] if old else 0)
        if growth > 0 and self.usage["bytes"] + growth > limits.USER_BYTES:
            limit = f"{limits.USER_BYTES / (1024 * limits.MB):g} GB"
            raise TooLargeError(path, f"would pass the limit of {limit} per user. Delete some files.")

    def add(self, path: str, size: int, at: str, version: str, **more: int) -> None:
        tags = {f"in{depth}": self._tag(folder) for depth, folder in enumerate(self._lineage(path))}
        record = {"kind": "file", "size": size, "modified_at": at, "version": version, **more}
        self._replace(path, record | tags | {"parent": self._tag(paths.parent(path))})

    def drop(self, path: str, remains: Record | None = None) -> None:
        self._replace(path, remains and remains | {"kind": "deleted"})

    def _require_folder(self, path: str) -> None:
        if path != paths.ROOT:
            self.transaction.fetch([self._key(path), self._folder_key(path)])
        if not self.is_folder(path):
            raise IsFileError(path) if self.file(path) else NotFoundError(path)

    def _replace(self, path: str, new: Record | None) -> None:
        old, usage, name = self.record(path), dict(self.usage), self._key(path)[1]
        files = _count(new, "file") - _count(old, "file")
        usage["files"] += files
        usage["deleted"] += _count(new, "deleted") - _count(old, "deleted")
        usage["bytes"] += (new or {}).get("size", 0) - (old or {}).get("size", 0)
        others = [other for other in usage["recent"] if other != name]
        # Only files with a history, that is memories, are named in the prompt.
        named = [name] if new and _count(new, "file") and "revision" in new else []
        usage["recent"] = (named + others)[:RECENT_FILES]
        usage["stamp"] = uuid.uuid4().hex
        self.transaction.set(_USAGE, usage)
        self.transaction.set(self._key(path), new)
        for folder in paths.ancestors(path) if files else ():
            key = self._folder_key(folder)
            held = (self.transaction.get(key) or {}).get("files", 0) + files
            record = {"kind": "folder", "files": held, "parent": self._tag(paths.parent(folder))}
            self.transaction.set(key, record if held > 0 else None)

    def _find(self, **equal: str) -> list[Entry]:
        found = self.transaction.records.find(LISTING, equal)
        return [_entry(key[len(self._root) :].rstrip("/"), record) for key, record in found.items()]

    def _key(self, path: str) -> Key:
        return (LISTING, self._root + path)

    def _folder_key(self, path: str) -> Key:
        return (LISTING, f"{self._root}{path}/")

    def _lineage(self, path: str) -> list[str]:
        return [paths.ROOT, *paths.ancestors(path)[:_TAGGED_DEPTH]]

    def _tag(self, folder: str) -> str:
        return hashlib.sha256(paths.join(self._root, folder).encode()).hexdigest()[:16]


def _count(record: Record | None, kind: str) -> int:
    return int(record is not None and record["kind"] == kind)


def _entry(path: str, record: Record) -> Entry:
    get = record.get
    return Entry(path, record["kind"] == "folder", get("size", 0), get("modified_at", ""), get("version", ""))
