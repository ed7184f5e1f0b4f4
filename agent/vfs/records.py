"""One user's stored records, and changes to them as one step. docs/stored-data.md has the format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Protocol, TypeVar

from langgraph.store.base import GetOp, Item, PutOp, SearchOp

from agent.vfs.errors import UnavailableError
from agent.vfs.locks import store_lock
from agent.vfs.paths import ROOT
from agent.vfs.scope import Scope

T = TypeVar("T")
Record = dict[str, Any]
Key = tuple[str, str]  # space, key

FORMAT = 1
# The one space that is in deepagents' format and that others may write.
TEXTS = "memories"


class Records(Protocol):
    def get(self, keys: Sequence[Key]) -> list[Record | None]: ...

    def find(self, space: str, equal: Mapping[str, str]) -> dict[str, Record]: ...

    def put(self, changes: Mapping[Key, Record | None]) -> None:
        """All together; None deletes."""

    def lock(self) -> AbstractContextManager[None]: ...


class StoreRecords:
    """Each space is the namespace `("users", <id>, <space>)` of the platform's store."""

    def __init__(self, scope: Scope) -> None:
        self._settings, self._store, self._user = scope.settings, scope.store, scope.user

    def get(self, keys: Sequence[Key]) -> list[Record | None]:
        items = self._store.batch([GetOp(self._namespace(space), key, False) for space, key in keys])
        return [item.value if isinstance(item, Item) else None for item in items]

    def find(self, space: str, equal: Mapping[str, str]) -> dict[str, Record]:
        namespace = self._namespace(space)
        # One page for all: paging by offset skips rows on PostgreSQL when their timestamps tie.
        search = SearchOp(namespace, dict(equal) or None, limit=10_000_000, refresh_ttl=False)
        return {item.key: item.value for item in self._search(search) if item.namespace == namespace}

    def put(self, changes: Mapping[Key, Record | None]) -> None:
        # `batch` skips the queue that the store shares between runs, so a failure here is ours alone.
        self._store.batch(
            [
                PutOp(self._namespace(space), key, record, index=None if space == TEXTS else False)
                for (space, key), record in changes.items()
            ]
        )

    def lock(self) -> AbstractContextManager[None]:
        return store_lock(self._settings, self._store, self._user)

    def _namespace(self, space: str) -> tuple[str, ...]:
        return ("users", self._user, space)

    def _search(self, search: SearchOp) -> Any:
        while True:
            try:
                return self._store.batch([search])[0]
            except RuntimeError as error:
                # The in-memory store walks its dicts while other threads add to them.
                if "during iteration" not in str(error):
                    raise


class Transaction:
    """Reads each record once, and holds writes back until `commit`."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self._known: dict[Key, Record | None] = {}
        self._changes: dict[Key, Record | None] = {}

    def fetch(self, keys: Iterable[Key]) -> None:
        if missing := [key for key in dict.fromkeys(keys) if key not in self._known]:
            for key, record in zip(missing, self.records.get(missing), strict=True):
                self._known[key] = record if record is None or key[0] == TEXTS else _readable(record)

    def get(self, key: Key) -> Record | None:
        self.fetch([key])
        return self._known[key]

    def set(self, key: Key, record: Record | None) -> None:
        if record is not None and key[0] != TEXTS:
            record = record | {"format": FORMAT}
        self._known[key] = self._changes[key] = record

    def commit(self) -> None:
        if self._changes:
            self.records.put(self._changes)
        self._known, self._changes = {}, {}


@contextmanager
def locked(records: Records) -> Iterator[Transaction]:
    with records.lock():
        transaction = Transaction(records)
        yield transaction
        transaction.commit()


def batches(items: Iterable[T], size: int = 100) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def _readable(record: Record) -> Record:
    if record.get("format") != FORMAT:
        problem = (
            f"is stored in format {record.get('format')}, and this Deepshelf reads {FORMAT}. Upgrade it."
        )
        raise UnavailableError(ROOT, problem)
    return record
