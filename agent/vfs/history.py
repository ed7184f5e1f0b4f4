"""The revisions of memory files."""

from dataclasses import asdict, dataclass, replace

from agent.vfs.errors import NotFoundError
from agent.vfs.file import File
from agent.vfs.listing import Listing
from agent.vfs.records import Key, Record, batches

HISTORY = "history"
REVISIONS = "revisions"

# Revision n takes slot n % KEPT, so retention costs a write nothing. Changing KEPT changes the stored format.
KEPT = 250
DELETED_FILES_KEPT = 10_000


@dataclass(frozen=True)
class Revision:
    id: int
    at: str
    author: str  # assistant, user or external
    thread_id: str | None
    operation: str  # write, edit, delete, restore or adopt
    size: int
    version: str | None  # None for a deletion


class History:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._transaction = listing.transaction

    def append(self, path: str, revision: Revision, file: File | None) -> None:
        """Records `file` as the newest revision and in the listing. A first revision may bring its id."""
        number = self._newest(path) + 1 if self._newest(path) else revision.id or 1
        self._transaction.set(_slot(HISTORY, path, number), asdict(replace(revision, id=number)))
        self._transaction.set(_slot(REVISIONS, path, number), file.content() if file else None)
        if file:
            self._listing.add(path, revision.size, revision.at, file.version, revision=number)
        else:
            self._listing.drop(path, {"revision": number, "modified_at": revision.at})

    def revisions(self, path: str) -> list[Revision]:
        """Newest first."""
        keys = {number: _slot(HISTORY, path, number) for number in self._kept(path)}
        self._transaction.fetch(keys.values())
        found = ((number, self._transaction.get(key)) for number, key in keys.items())
        return [_revision(record) for number, record in found if record and record["id"] == number]

    def file(self, path: str, number: int) -> File:
        keys = [_slot(HISTORY, path, number), _slot(REVISIONS, path, number)]
        self._transaction.fetch(keys)
        record, body = map(self._transaction.get, keys)
        if record is None or record["id"] != number:
            raise NotFoundError(path, f"has no revision {number}. Its history lists those that are kept.")
        if body is None:
            raise NotFoundError(path, f"was deleted by revision {number}. Choose the revision before it.")
        return File.from_record(body)

    def erase(self, path: str) -> None:
        for number in self._kept(path):
            self._transaction.set(_slot(HISTORY, path, number), None)
            self._transaction.set(_slot(REVISIONS, path, number), None)
        self._listing.drop(path)

    @property
    def is_crowded(self) -> bool:
        return bool(self._listing.usage["deleted"] > DELETED_FILES_KEPT)

    def prune(self) -> None:
        """Forgets the files deleted longest ago; a tenth more than needed, so that this is seldom done."""
        newest_first = sorted(self._listing.deleted(), key=lambda entry: entry.modified_at, reverse=True)
        for batch in batches((entry.path for entry in newest_first[DELETED_FILES_KEPT * 9 // 10 :]), 25):
            self._transaction.fetch(self._listing.keys(batch))
            for path in batch:
                self.erase(path)
            self._transaction.commit()

    def _newest(self, path: str) -> int:
        return int((self._listing.record(path) or {}).get("revision", 0))

    def _kept(self, path: str) -> range:
        newest = self._newest(path)
        return range(newest, max(0, newest - KEPT), -1)


def _slot(space: str, path: str, number: int) -> Key:
    return (space, f"{path}#{number % KEPT}")


def _revision(record: Record) -> Revision:
    return Revision(**{name: record[name] for name in Revision.__dataclass_fields__})
