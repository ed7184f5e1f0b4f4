"""What the stored mounts share: they list from the listing, and load by key in batches."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from agent.vfs.backend import Backend
from agent.vfs.errors import IsFolderError, NotFoundError
from agent.vfs.file import Entry, File
from agent.vfs.listing import Listing
from agent.vfs.records import Record, Records, StoreRecords, Transaction, batches
from agent.vfs.scope import Scope


class ListedFiles(Backend):
    root: ClassVar[str]
    # Where the text is, and how many such records to hold at once.
    space: ClassVar[str]
    batch_size: ClassVar[int]

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def records(self) -> Records:
        return StoreRecords(self._scope)

    def listing(self) -> Listing:
        """For reading; it takes no lock."""
        return Listing(Transaction(self.records()), self.root)

    def stamp(self) -> str | None:
        """Changes whenever a file does. None where that cannot be known cheaply."""
        return str(self.listing().usage["stamp"])

    def entries(self, folder: str) -> list[Entry]:
        return self.listing().entries(folder)

    def walk(self, path: str) -> list[Entry]:
        return self.listing().walk(path)

    def load(self, path: str) -> File:
        return self._file(self._record(self.space, path))

    def load_many(self, wanted: Iterable[str]) -> Iterator[tuple[str, File]]:
        for batch in batches(wanted, self.batch_size):
            found = self.records().get([(self.space, path) for path in batch])
            for path, record in zip(batch, found, strict=True):
                if record is not None:
                    yield path, self._file(record)

    def _record(self, space: str, path: str) -> Record:
        (record,) = self.records().get([(space, path)])
        if record is None:
            raise IsFolderError(path) if self.listing().is_folder(path) else NotFoundError(path)
        return record

    def _file(self, record: Record) -> File:
        return File.from_record(record)
