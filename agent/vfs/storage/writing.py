"""Reading and writing one owner's files, so that no write is lost, with or without a lock."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count

from agent.vfs.errors import FileError, NotFoundError, UnavailableError
from agent.vfs.storage import races, retention
from agent.vfs.storage.bodies import GoneError
from agent.vfs.storage.listing import Listing, file_key, keys_to_change, own_keys
from agent.vfs.storage.records import Key, Mirror, Records, T, batches, mirror_keys, mirror_of
from agent.vfs.storage.transaction import BEGUN, USAGE, Transaction

_ATTEMPTS = 5


@dataclass(frozen=True)
class Storage:
    records: Records
    mirror: Mirror | None = None

    def mirrors(self, path: str) -> bool:
        return mirror_of(self.mirror, path) is not None

    def keys_to_read(self, path: str) -> list[Key]:
        return mirror_keys(self.mirror, [path]) if self.mirrors(path) else [file_key(path)]

    def keys_to_write(self, path: str) -> list[Key]:
        """The listing before the mirror: see `outside.changes`."""
        return [*own_keys(path), *mirror_keys(self.mirror, [path])]

    def reading(self, keys: Iterable[Key] = ()) -> Transaction:
        """Takes the lock only if there is a race to settle, as a killed writer can leave one."""
        wanted = list(keys)
        for _ in range(_ATTEMPTS):
            transaction = Transaction(self.records, self.mirror, wanted)
            if transaction.is_settled if USAGE in wanted else len(transaction.tips) < 2:
                break
            with self.writing() as writer, writer.step():
                pass
        return transaction

    def afresh(self, action: Callable[[], T]) -> T:
        """For an action that looks up a file's body. If that was pruned, there is a newer one."""
        for _ in range(_ATTEMPTS):
            try:
                return action()
            except GoneError:
                self.reading([USAGE])  # settles a race, in which a stalled writer may have listed it again
        return action()

    def listing(self) -> Listing:
        """With a lock, a race that was left unsettled is so rare that it can wait for the next read."""
        return Listing(
            Transaction(self.records, self.mirror, None) if self.records.has_lock() else self.reading()
        )

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        writer, refusal = Writer(self), None
        with self.records.lock() as lock:
            writer.is_locked = lock.is_taken
            try:
                yield writer
            except FileError as error:
                refusal = error  # Steps before it may have landed.
        if writer.landed and not lock.was_held:
            with ExitStack() as stack:
                # Whoever has the lock now does not look for races, so look after them.
                with suppress(UnavailableError):
                    stack.enter_context(self.records.lock())
                writer.confirm()
        if refusal:
            raise refusal


class Writer:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.landed: str | None = None
        self._written: list[str] = []
        self.is_locked = self.has_raced = False

    @contextmanager
    def step(self, keys: Iterable[Key] = (), *, quick: bool = False) -> Iterator[Transaction]:
        """One batch, which lands when the block ends. Under a lock, a `quick` one may not look for a race."""
        wanted, transaction = list(keys), Transaction(self._storage.records, self._storage.mirror, None)
        if not (quick and self.is_locked and transaction.trust([USAGE, BEGUN, *wanted])):
            transaction = self._settled(wanted)
        yield transaction
        for path in dict.fromkeys(transaction.touched):
            retention.prune_if_due(transaction, path)
        transaction.commit()
        self._note(transaction)
        if transaction.landed and retention.is_crowded(transaction.usage):
            self._make_room(retention.oldest_first(transaction))

    def _make_room(self, names: list[str]) -> None:
        """Takes a tenth more than needed, so that it is seldom done."""
        for batch in batches(names, 25):
            transaction = self._settled(keys_to_change(batch))
            for path in batch:
                retention.give_way(transaction, path, 0.9)
            transaction.commit()
            self._note(transaction)
            if not retention.is_crowded(transaction.usage, 0.9):
                return

    def confirm(self) -> None:
        """Settles until our batch is the only tip, or someone has built on it and so taken that duty over."""
        failed = 0
        for attempt in count():
            transaction = self._open([])
            if not transaction.get(BEGUN):
                return self._withdraw(transaction)
            self.has_raced |= list(transaction.tips) != [self.landed]
            if transaction.is_settled or self.landed not in transaction.tips:
                return None
            failed = 0 if self._settle(transaction, failed) else failed + 1
            _pause(attempt)
        return None

    def _open(self, keys: list[Key]) -> Transaction:
        # The totals first: they name the batch that all else here is at least as new as.
        return Transaction(self._storage.records, self._storage.mirror, [USAGE, BEGUN, *keys])

    def _settled(self, keys: list[Key]) -> Transaction:
        for attempt in count():
            transaction = self._open(keys)
            if transaction.is_settled or self._settle(transaction, attempt):
                break
        return transaction

    def _settle(self, transaction: Transaction, attempt: int) -> bool:
        """False if it has to start again."""
        try:
            races.settle(transaction, is_last_try=attempt >= _ATTEMPTS)
        except GoneError:
            return False
        transaction.commit()
        self._note(transaction)
        return True

    def _withdraw(self, transaction: Transaction) -> None:
        """The owner was erased while this writer stalled."""
        for path in (written := list(dict.fromkeys(self._written))):
            retention.forget(transaction, path)
        self._settle(transaction, _ATTEMPTS)
        if written:
            raise NotFoundError(written[0], "was erased meanwhile, with all of its owner's files.")

    def _note(self, transaction: Transaction) -> None:
        self.landed = transaction.landed or self.landed
        self._written += transaction.own


def _pause(attempt: int) -> None:
    """Two who settle at the same moment race again."""
    time.sleep(random.uniform(0, min(attempt, 25) * 0.004))
