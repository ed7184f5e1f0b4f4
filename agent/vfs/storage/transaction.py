"""One batch of changes, and how a race between two batches comes to light.

A store has no compare-and-swap. So every batch leaves a tip under a key of its own, and deletes the tips that
it was built on. While batches follow one another there is one tip. A batch built on an outdated read leaves a
second, which stays until someone has settled the race: see `races.py`.
"""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace

from agent.vfs.errors import UnavailableError
from agent.vfs.file import File
from agent.vfs.storage.records import Changes, Key, Mirror, Record, Records, mirror_keys, mirror_of

FORMAT = 2
LISTING, TIPS = "listing", "tips"
USAGE = (LISTING, "usage")
# Written once, so that a writer can tell that the owner was erased under it.
BEGUN = (LISTING, "begun")

_CARRIED = 8
_UNUSED = {"files": 0, "bytes": 0, "deleted": 0, "past": 0, "serial": 0, "recent": {}, "touched": {}}


def new_token() -> str:
    return uuid.uuid4().hex[:18]


class Transaction:
    """Reads each record once, sees its own changes, and holds them back until `commit`."""

    def __init__(self, records: Records, mirror: Mirror | None, keys: Iterable[Key] | None) -> None:
        """With `keys` None it asks the store nothing yet, and so knows of no race."""
        self.records, self._mirror = records, mirror
        wanted = list(dict.fromkeys(keys or ()))
        found, self.tips = ([], {}) if keys is None else records.get_with(wanted, TIPS)
        self._known: Changes = {}
        self._learn(wanted, found)
        self._found: dict[tuple[str, ...], dict[str, Record]] = {}
        # The last batch that was committed, the paths that all have changed, and those that they answer for.
        self.landed: str | None = None
        self.own: list[str] = []
        self.written: list[str] = []
        # A new path -> the file that its text was taken from, that file's life, and the batch that took it.
        self.copies: dict[str, tuple[str, str, str]] = {}
        self._begin()

    def _begin(self) -> None:
        self.id = new_token()
        self._changes: Changes = {}
        self._files: dict[str, File | None] = {}
        self.weight = 0  # bytes of bodies
        self.touched: list[str] = []

    @property
    def usage(self) -> Record:
        record = self.get(USAGE)
        return record if record and record["format"] == FORMAT else _UNUSED

    @property
    def is_settled(self) -> bool:
        """The totals name the batch that landed last. Format 1's name none, and are counted afresh."""
        record = self.get(USAGE)
        return list(self.tips) == ([record.get("tip")] if record else [])

    def is_undisturbed(self) -> bool:
        """Whether there was no race to settle, and no other batch has landed since."""
        (usage,), tips = self.records.get_with([USAGE], TIPS)
        return list(self.tips) == list(tips) == [(usage or {}).get("tip")]

    def trust(self, keys: Iterable[Key]) -> bool:
        """Reads without the search for tips, which is a sixth of an edit's time. For a lock's holder.

        The tip that it replaces may be one side of a race, so this batch answers for that one's files too.
        False if there are too many of those, and every so often, so that no race goes unseen for long.
        """
        self.fetch(keys)
        carried = self.usage.get("carried")
        if carried is None or not self.usage["serial"] % _CARRIED:
            return False
        self.tips, self.written = {self.usage["tip"]: {}}, list(carried)
        return True

    def mirror_of(self, path: str) -> Mirror | None:
        return mirror_of(self._mirror, path)

    def mirror_keys(self, names: Iterable[str]) -> list[Key]:
        return mirror_keys(self._mirror, names)

    def mirrored(self, path: str) -> File | None:
        if path in self._files or not (mirror := self.mirror_of(path)):
            return self._files.get(path)
        return mirror.read(path, self.get)

    def fetch(self, keys: Iterable[Key], *, again: bool = False) -> None:
        known = self._changes if again else self._known
        if missing := [key for key in dict.fromkeys(keys) if key not in known]:
            self._learn(missing, self.records.get(missing))

    def get(self, key: Key) -> Record | None:
        if key not in self._known:
            self.fetch([key])
        return self._known[key]

    def pending(self, key: Key) -> Record | None:
        return self._changes.get(key)

    def find(self, space: str, **equal: str) -> dict[str, Record]:
        if (query := (space, *equal, *equal.values())) not in self._found:
            self._found[query] = self.records.find(space, equal)
        found = dict(self._found[query])
        for (changed_space, key), record in self._changes.items():
            if changed_space == space and record and equal.items() <= record.items():
                found[key] = record
            elif changed_space == space:
                found.pop(key, None)
        return found

    def set(self, key: Key, record: Record | None) -> None:
        self._known[key] = self._changes[key] = None if record is None else record | {"format": FORMAT}

    def show(self, path: str, file: File | None) -> None:
        """Puts the file in the mirror, at the commit."""
        before = self._known.get(next(iter(self.mirror_keys([path])), ("", "")))
        created_at = before and before.get("created_at")
        self._files[path] = (
            replace(file, created_at=created_at) if file and isinstance(created_at, str) else file
        )

    def is_showing(self, path: str) -> bool:
        return path in self._files

    def write_ahead(self, changes: Mapping[Key, Record]) -> None:
        """For records that nothing refers to until the commit."""
        self.records.put({key: record | {"format": FORMAT} for key, record in changes.items()})

    def commit(self) -> None:
        if not self._changes:
            return
        if not self.get(BEGUN):
            self.set(BEGUN, {"kind": "mark"})
        # A second commit has not looked at the tips again, so it answers for the first one's files too.
        self.own += self.touched
        self.written = sorted({*self.written, *self.touched})
        carried = self.written if len(self.written) <= _CARRIED and not self.copies else None
        self.set(USAGE, self.usage | {"tip": self.id, "carried": carried})
        tip = {"paths": self.written, "copies": {to: list(of) for to, of in self.copies.items()}}
        for key in self.tips:
            self.set((TIPS, key), None)
        self.set((TIPS, self.id), tip)
        if self._mirror and self._files:
            self._mirror.write(self._files, self._changes)
        else:
            self.records.put(self._changes)
        self.tips, self._found = {self.id: tip}, {}
        self._known = {key: self._known[key] for key in (USAGE, BEGUN)}
        self.landed = self.id
        self._begin()

    def _learn(self, keys: list[Key], found: list[Record | None]) -> None:
        for key, record in zip(keys, found, strict=True):
            if record and key[0] == LISTING and record["format"] > FORMAT:
                problem = (
                    f"is stored in format {record['format']}, and this Deepshelf reads {FORMAT}. Upgrade it."
                )
                raise UnavailableError(key[1] if key[1][0] == "/" else "Everything", problem)
            self._known[key] = record
