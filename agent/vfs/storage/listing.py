"""A small record for each stored file and folder, and the owner's totals, so that nothing lists by download.

All of it follows from the files' logs, and is worked out afresh after a race.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable

from agent import limits
from agent.vfs import paths
from agent.vfs.errors import IsFileError, IsFolderError, TooLargeError
from agent.vfs.file import Entry
from agent.vfs.storage.records import Key, Record
from agent.vfs.storage.transaction import LISTING, USAGE, Transaction

RECENT_FILES = 30

# How many changed paths are remembered, so that a search index can catch up without a listing.
_TOUCHED = 10
# The store filters by equality only, so a file names its outer folders; deeper ones are sifted here.
_TAGGED_DEPTH = 4


def file_key(path: str) -> Key:
    return (LISTING, path)


def folder_key(path: str) -> Key:
    return (LISTING, f"{path}/")


def _reserved_key(path: str) -> Key:
    return (LISTING, f"{path}\t")  # No path holds a tab.


def own_keys(path: str) -> list[Key]:
    """Enough to change a file that exists, and stays."""
    return [file_key(path), _reserved_key(path)]


def keys_to_change(names: Iterable[str]) -> list[Key]:
    """What a change to these files reads, to be fetched in one query."""
    names = list(names)
    every = dict.fromkeys(name for path in names for name in (path, *paths.ancestors(path)))
    return [*map(file_key, every), *map(folder_key, every), *map(_reserved_key, names)]


class Listing:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def record(self, path: str) -> Record | None:
        """A file's record, also after its deletion."""
        return self._transaction.get(file_key(path))

    def file(self, path: str) -> Record | None:
        record = self.record(path)
        return record if record and record["kind"] == "file" else None

    def version(self, path: str) -> str | None:
        return (self.file(path) or {}).get("version")

    def files_in(self, folder: str) -> int:
        return int((self._transaction.get(folder_key(folder)) or {}).get("files", 0))

    def children(self, folder: str) -> list[Entry]:
        return self._find(parent=_tag(folder))

    def below(self, folder: str) -> list[Entry]:
        lineage = paths.ancestors(f"{folder}/any")[:_TAGGED_DEPTH]
        found = self._find(**{f"in{len(lineage) - 1}": _tag(lineage[-1])})
        return [entry for entry in found if paths.within(entry.path, folder)]

    def walk(self, path: str) -> list[Entry]:
        self._transaction.fetch([file_key(path), folder_key(path)])
        own = [_entry(path, record)] if (record := self.file(path)) else []
        return own + (self.below(path) if self.files_in(path) else [])

    def deleted(self) -> dict[str, Record]:
        """Files of which only the history is left."""
        return self._transaction.find(LISTING, kind="deleted")

    def check_kind(self, path: str) -> None:
        if self.files_in(path):
            raise IsFolderError(path)
        if blocker := next(filter(self.file, paths.ancestors(path)), None):
            raise IsFileError(blocker)

    def check(self, path: str, size: int) -> None:
        """Refuses a file that clashes with a folder or takes the owner past a limit."""
        if not self.file(path):
            self.check_kind(path)
        self._check_quota(path, size)

    def reserve(self, path: str, size: int | None) -> None:
        """Counts what another is about to write to the mirror, until it is listed. None is a deletion."""
        old = self.file(path)
        if size is not None:
            self._check_quota(path, size)
        more = {
            "kind": "reserved",
            "files": int(not old),
            "size": max((size or 0) - (old or {}).get("size", 0), 0),
        }
        self._replace(_reserved_key(path), None if size is None else more)

    def is_reserved(self, path: str) -> bool:
        return self._transaction.get(_reserved_key(path)) is not None

    def _check_quota(self, path: str, size: int) -> None:
        old, own = self.file(path), _totals([self._transaction.get(_reserved_key(path))])
        usage = {name: self._transaction.usage[name] - own[name] for name in own}
        if old is None and usage["files"] >= limits.USER_FILES:
            raise TooLargeError(path, f"would pass the limit of {limits.USER_FILES:,} files. Delete some.")
        growth = size - (old["size"] if old else 0)
        if growth > 0 and usage["bytes"] + growth > limits.USER_BYTES:
            limit = f"{limits.USER_BYTES / (1024 * limits.MB):g} GB"
            raise TooLargeError(path, f"would pass the limit of {limit} per user. Delete some files.")

    def put(self, path: str, new: Record | None) -> None:
        transaction, old = self._transaction, self.record(path)
        if new and new["kind"] == "file":
            lineage = paths.ancestors(path)[:_TAGGED_DEPTH]
            new = new | {f"in{depth}": _tag(folder) for depth, folder in enumerate(lineage)}
            new["parent"] = _tag(paths.parent(path))
        if transaction.get(_reserved_key(path)):
            self._replace(_reserved_key(path), None)
        before, after = _totals([old]), _totals([new])
        # `by` lets a reader tell that the record was written again, even with the same content.
        self._replace(file_key(path), new and new | {"by": transaction.id[:6]})
        if (old or {}).get("version") != (new or {}).get("version") or not new:
            noted = _noted(transaction.usage, path, is_there=bool(after["files"]), is_forgotten=not new)
            transaction.set(USAGE, transaction.usage | noted)
        transaction.touched.append(path)
        for folder in paths.ancestors(path) if after["files"] != before["files"] else ():
            self._put_folder(folder, self.files_in(folder) + after["files"] - before["files"])

    def recount(self) -> None:
        transaction = self._transaction
        records = transaction.find(LISTING)
        files = sorted(
            (record["modified_at"], path) for path, record in records.items() if _is(record, "file")
        )
        held = Counter(folder for _, path in files for folder in paths.ancestors(path))
        had = {key[:-1]: record["files"] for key, record in records.items() if _is(record, "folder")}
        for folder in held.keys() | had.keys():
            if held[folder] != had.get(folder):
                self._put_folder(folder, held[folder])
        recent: dict[str, list[str]] = {}
        for _, path in reversed(files):
            if len(named := recent.setdefault(paths.top(path), [])) < RECENT_FILES:
                named.append(path)
        totals = _totals(record for key, record in records.items() if key.startswith("/"))
        fresh = {"recent": recent, "touched": {}, "epoch": transaction.id}
        transaction.set(USAGE, transaction.usage | totals | fresh)

    def _replace(self, key: Key, new: Record | None) -> None:
        transaction, usage = self._transaction, self._transaction.usage
        before, after = _totals([transaction.get(key)]), _totals([new])
        totals = {name: usage[name] + after[name] - before[name] for name in after}
        transaction.set(USAGE, {"epoch": transaction.id} | usage | totals)
        transaction.set(key, new)

    def _put_folder(self, folder: str, files: int) -> None:
        record = {"kind": "folder", "files": files, "parent": _tag(paths.parent(folder))}
        self._transaction.set(folder_key(folder), record if files > 0 else None)

    def _find(self, **equal: str) -> list[Entry]:
        found = self._transaction.find(LISTING, **equal)
        return [_entry(key.rstrip("/"), record) for key, record in found.items()]


def state_token(usage: Record) -> str:
    return f"{usage.get('epoch')}:{usage['serial']}"


def changed_since(usage: Record, token: str) -> list[str] | None:
    epoch, _, serial = token.partition(":")
    if epoch != str(usage.get("epoch")) or int(serial) < usage.get("untold", 0):
        return None
    return [path for path, at in usage["touched"].items() if at > int(serial)]


def _noted(usage: Record, path: str, *, is_there: bool, is_forgotten: bool) -> Record:
    """`serial` counts changes. Those up to `untold` are not all in `touched`."""
    serial, top = usage["serial"] + 1, paths.top(path)
    recent = [path] * is_there + [other for other in usage["recent"].get(top, []) if other != path]
    touched = sorted((usage["touched"] | {path: serial}).items(), key=lambda pair: -pair[1])
    # Not even the name of a forgotten file stays.
    kept = 0 if is_forgotten else _TOUCHED
    return {
        "serial": serial,
        "recent": usage["recent"] | {top: recent[:RECENT_FILES]},
        "touched": dict(touched[:kept]),
        "untold": touched[kept][1] if len(touched) > kept else usage.get("untold", 0),
    }


def _totals(records: Iterable[Record | None]) -> dict[str, int]:
    totals = dict.fromkeys(("files", "deleted", "bytes", "past"), 0)
    for record in filter(None, records):
        totals["files"] += record["files"] if _is(record, "reserved") else _is(record, "file")
        totals["deleted"] += _is(record, "deleted")
        totals["bytes"] += record.get("size", 0)
        totals["past"] += record.get("past", 0)
    return totals


def _is(record: Record, kind: str) -> bool:
    return record.get("kind") == kind


def _tag(folder: str) -> str:
    return hashlib.sha256(folder.encode()).hexdigest()[:16]


def _entry(path: str, record: Record) -> Entry:
    get = record.get
    return Entry(path, _is(record, "folder"), get("size", 0), get("modified_at", ""), get("version", ""))
