"""All that is recorded of one file: a tree of entries, whose longest branch is its history.

Each entry has a key of its own, so no writer overwrites another's. Two that start from the same entry make a
fork, and may claim the same id.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

from agent.vfs.file import Revision
from agent.vfs.storage.records import Key, Record

LOG = "log"


def tag_of(path: str) -> str:
    return hashlib.sha256(path.encode()).hexdigest()[:24]


def log_key(path: str, name: str) -> Key:
    """Spread over 256 spaces, since a store looks through all of a space to filter it."""
    tag = tag_of(path)
    return (f"{LOG}/{tag[:2]}", f"{tag}/{name}")


@dataclass(frozen=True, kw_only=True)
class Authorship:
    author: str  # assistant, user or external
    name: str | None = None  # the person, where several share the files
    thread_id: str | None = None
    message_id: str | None = None  # what the user said to begin the turn
    change: str | None = None  # shared by all that one turn or request did
    undoes: str | None = None


@dataclass(frozen=True, kw_only=True)
class LogEntry(Authorship):
    path: str
    at: str
    operation: str
    size: int = 0
    version: str | None = None  # None for a deletion
    body: Record | None = None
    # Its place in the tree. `base` is the parent's version.
    id: int = 0
    token: str = ""
    parent: str | None = None
    depth: int = 0
    base: str | None = None
    # The token under which this change was first made. Only that first entry is ever made again.
    origin: str = ""
    is_first: bool = False
    # Entries of an earlier life were forgotten, and count for nothing if a stalled writer brings one.
    life: str = ""
    batch: str = ""
    page: str = ""  # groups entries by age, for finding the latest changes
    was: str | None = None  # the path that the file had then, if it has moved since
    moved_from: str | None = None  # its path on a mount with no history, where an undo puts it back
    conflict: str | None = None  # where the text went that could not be merged
    from_format_1: bool = False

    @property
    def key(self) -> Key:
        return log_key(self.path, f"{self.id}/{self.token}")

    def record(self) -> Record:
        # A store filters by equality only, hence the two tags.
        tags = {"file": tag_of(self.path), "kind": self.undoes and "undo"}
        return {name: value for name, value in (vars(self) | tags).items() if value}

    def revision(self) -> Revision:
        """To a client, a file that has moved away is deleted here."""
        shown = Revision(*(getattr(self, field.name) for field in fields(Revision)))
        return shown if self.version else replace(shown, operation="delete")

    @classmethod
    def of(cls, record: Record) -> "LogEntry":
        return cls(**{name: value for name, value in record.items() if name in cls.__dataclass_fields__})


class Log:
    def __init__(
        self, path: str, records: Mapping[str, Record], listed: str | None, late: str | None
    ) -> None:
        """Of branches of one length, that of the batch `late` loses, and the `listed` one wins."""
        self.path = path
        space = log_key(path, "")[0]
        self.keys = [(space, key) for key in records]
        marks = [record for record in records.values() if "forgotten" in record]
        self.life: str = max((mark["forgotten"] for mark in marks), default="")
        # Bodies that were written ahead of an entry that has not come.
        self.staged = {(space, key): record for key, record in records.items() if "staged" in record}
        # Where prunings cut the history, and how long it was then.
        self.floors = {(space, key): record for key, record in records.items() if "floor" in record}
        found = [LogEntry.of(record) for record in records.values() if "token" in record]
        self.dead = [entry for entry in found if entry.life != self.life]
        self.entries = sorted((entry for entry in found if entry.life == self.life), key=lambda e: e.id)
        self.last_id = max([0, *(entry.id for entry in found), *(mark["last_id"] for mark in marks)])
        # An entry that was given a new id is stored under both; the newer counts.
        self._by_token = {entry.token: entry for entry in self.entries}
        self._claims = Counter(entry.id for entry in self.entries)
        self.head = max(
            self._above_floor() or self._by_token.values(),
            key=lambda entry: (entry.depth, entry.batch != late, entry.token == listed, entry.token),
            default=None,
        )

    def _above_floor(self) -> list[LogEntry]:
        """What was pruned cannot be made again, so a branch that lacks it loses, however long it is."""
        floors = [floor for floor in self.floors.values() if floor["life"] == self.life]
        latest = max((floor["depth"] for floor in floors), default=0)
        above = {floor["floor"] for floor in floors if floor["depth"] == latest}
        entries = sorted(self._by_token.values(), key=lambda entry: entry.depth) if above else []
        for entry in entries:
            if entry.parent in above:
                above.add(entry.token)
        return [entry for entry in entries if entry.token in above]

    @cached_property
    def line(self) -> list[LogEntry]:
        """The history, oldest first."""
        line, entry = [], self.head
        while entry:
            line.append(entry)
            entry = self._by_token.get(entry.parent or "")
        # The limit on bytes spares format 1's revisions, which can leave a gap after them.
        spared = (e for e in self._by_token.values() if e.from_format_1 and e.depth < line[-1].depth)
        return [*sorted(spared, key=lambda entry: entry.depth), *reversed(line)]

    def unmerged(self) -> list[LogEntry]:
        """The changes that lie only on other branches, oldest first."""
        merged = {entry.origin for entry in self.line}
        left = (entry for entry in self.entries if entry.is_first and entry.origin not in merged)
        return sorted(left, key=lambda entry: (entry.depth, entry.token))

    def is_disputed(self, number: int) -> bool:
        return self._claims[number] > 1

    def unnumbered(self) -> list[LogEntry]:
        """The end of the history, from the first entry whose id is disputed or out of order."""
        before = 0
        for index, entry in enumerate(self.line):
            if self.is_disputed(entry.id) or entry.id <= before:
                return self.line[index:]
            before = entry.id
        return []

    def past_bytes(self, entries: Iterable[LogEntry] | None = None) -> int:
        """What the bodies take, beyond the current one and those of format 1."""
        counted = (e for e in (self.entries if entries is None else entries) if not e.from_format_1)
        sizes = {entry.body["id"]: entry.size for entry in counted if entry.body}
        return sum(
            size for id_, size in sizes.items() if id_ != ((self.head and self.head.body) or {}).get("id")
        )
