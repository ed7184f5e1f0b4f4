"""Memory as plain files, with its listing and history in a SQLite file beside them."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from agent.vfs import paths
from agent.vfs.disk import DiskFiles
from agent.vfs.errors import FileError, IsFolderError, NotFoundError
from agent.vfs.file import Entry, File
from agent.vfs.listing import RECENT_FILES, Listing
from agent.vfs.locks import file_lock
from agent.vfs.memory import Adoption, Memory, Overview
from agent.vfs.records import Key, Record, Records, batches
from agent.vfs.scope import Scope
from agent.vfs.volume import Expect


class DiskRecords:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "history.sqlite3"

    def get(self, keys: Sequence[Key]) -> list[Record | None]:
        query = "SELECT value FROM records WHERE space = ? AND key = ?"
        with self._database() as database:
            rows = [database.execute(query, key).fetchone() for key in keys]
        return [row and json.loads(row[0]) for row in rows]

    def find(self, space: str, equal: Mapping[str, str]) -> dict[str, Record]:
        query = "SELECT key, value FROM records WHERE space = ?" + " AND json_extract(value, ?) = ?" * len(
            equal
        )
        wanted = [part for name, value in equal.items() for part in (f"$.{name}", value)]
        with self._database() as database:
            return {key: json.loads(value) for key, value in database.execute(query, [space, *wanted])}

    def put(self, changes: Mapping[Key, Record | None]) -> None:
        with self._database() as database:
            for key, record in changes.items():
                if record is None:
                    database.execute("DELETE FROM records WHERE space = ? AND key = ?", key)
                else:
                    value = json.dumps(record, ensure_ascii=False)
                    database.execute("REPLACE INTO records VALUES (?, ?, ?)", (*key, value))

    def lock(self) -> AbstractContextManager[None]:
        return file_lock(self._file.with_suffix(".lock"))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with closing(sqlite3.connect(self._file, timeout=30)) as database, database:
            # Forgotten text must not linger in free pages.
            database.execute("PRAGMA secure_delete = ON")
            database.execute(
                "CREATE TABLE IF NOT EXISTS records (space, key, value, PRIMARY KEY (space, key))"
            )
            yield database


class DiskMemory(Memory):
    """Reads and lists the folder itself, so an editor's changes show at once."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._disk = DiskFiles(lambda: scope.user_folder / "memories")

    def records(self) -> Records:
        return DiskRecords(self._scope.user_folder)

    def stamp(self) -> None:
        return None

    def local(self, path: str) -> Path:
        return self._disk.local(path)

    def entries(self, folder: str) -> list[Entry]:
        return self._disk.entries(folder)

    def walk(self, path: str) -> list[Entry]:
        return self._disk.walk(path)

    def load(self, path: str) -> File:
        return self._disk.load(path)

    def load_many(self, wanted: Iterable[str]) -> Iterator[tuple[str, File]]:
        return self._disk.load_many(wanted)

    def remove(self, path: str, expect: Expect | None = None) -> None:
        try:
            super().remove(path, expect)
        except NotFoundError:
            if not self.local(path).is_dir():
                raise
        # A folder that an editor left empty, or with only its litter in it.
        if self.local(path).is_dir():
            with self._locked():
                if self.local(path).is_dir() and not self.walk(path):
                    self._disk.discard(path)

    def adopt(self) -> Adoption:
        result = super().adopt()
        for path in self._disk.unspellable():
            result.skipped[self.root + path] = (
                "has a name that is not plain UTF-8, or is too long. Rename it."
            )
        return result

    def overview(self, wanted: Sequence[str], asked_after: Sequence[str]) -> Overview:
        found = sorted(self.walk(paths.ROOT), key=lambda entry: entry.modified_at, reverse=True)
        names = [entry.path for entry in found]
        listing, read, unreadable = self.listing(), {}, {}
        listing.transaction.fetch(listing.file_keys(wanted))
        for path in wanted:
            try:
                read[path] = self._current(listing, path)
            except FileError as error:
                unreadable[path] = File("", problem=f"it {error.problem}")
        files = self._reconcile(listing, read) | unreadable
        return Overview(files, names[:RECENT_FILES], not set(asked_after) <= set(names))

    def _text_keys(self, names: Iterable[str]) -> list[Key]:
        return []

    def _current(self, listing: Listing, path: str) -> File | None:
        try:
            return self._disk.find(path)
        except IsFolderError:
            return None

    def _everything(self) -> Iterator[tuple[str, File]]:
        return self.load_many(entry.path for entry in self.walk(paths.ROOT))

    def _make_way(self, listing: Listing, path: str) -> File | None:
        self._disk.check_free(path)
        return super()._make_way(listing, path)

    def _commit(self, listing: Listing, files: dict[str, File | None], replaces: File | None = None) -> None:
        # The revision first: if the process dies in between, no text is lost.
        listing.transaction.commit()
        for path, file in files.items():
            if file:
                self._disk.save(path, file)
            elif self.local(path).is_file():
                with suppress(NotFoundError):
                    self._disk.discard(path)

    def _files_at(self, listing: Listing, path: str) -> list[str]:
        """Reading is cheap here, so what an editor changed gets its revision before it goes."""
        names = {entry.path for entry in (*self.walk(path), *listing.walk(path))}
        present = []
        for batch in batches(sorted(names)):
            present += [name for name, file in self._adopt(listing, batch).items() if file]
            listing.transaction.commit()
        return present
