"""What leaves a history: by age, by size, or because the user forgets it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from agent import limits
from agent.vfs.storage import bodies
from agent.vfs.storage.history import numbered_log, read_log, relist
from agent.vfs.storage.listing import Listing
from agent.vfs.storage.log import LOG, Log, LogEntry, log_key, tag_of
from agent.vfs.storage.records import Record, batches
from agent.vfs.storage.store import StoreRecords
from agent.vfs.storage.transaction import LISTING, Transaction, new_token

KEPT = 250
DELETED_FILES_KEPT = 10_000
# Pruning reads the whole log, so it waits until there is this much to do.
_SLACK = 25


def prune_if_due(transaction: Transaction, path: str) -> None:
    """The revision before the current one always stays, so that the latest change can be undone."""
    record = Listing(transaction).record(path) or {}
    if record.get("count", 0) > KEPT + _SLACK or record.get("past", 0) > limits.FILE_HISTORY_BYTES:
        prune(transaction, path, KEPT, limits.FILE_HISTORY_BYTES * 3 // 4, at_least=2)


def prune(transaction: Transaction, path: str, count: int, room: int, at_least: int = 1) -> None:
    log = read_log(transaction, path)
    # During a race another branch may yet win, and would need what is dropped here.
    if log.head is None or log.unmerged() or not transaction.is_undisturbed():
        return
    log = numbered_log(transaction, path)
    latest = [entry for entry in log.line[-count:] if not entry.from_format_1]
    while len(latest) > at_least and log.past_bytes(latest) > room:
        del latest[0]
    spared = [entry for entry in log.line if entry.from_format_1]
    del spared[: max(len(spared) + len(latest) - count, 0)]
    floor = (latest or spared)[0]
    _mark_floor(transaction, log, floor)
    keys, origins = ({getattr(entry, name) for entry in spared + latest} for name in ("key", "origin"))
    old = [entry for entry in log.entries if entry.id < floor.id and entry.key not in keys]
    drop(transaction, log, [entry for entry in old if not (entry.is_first and entry.origin in origins)])
    _drop_staged(transaction, log, before=datetime.now(UTC) - timedelta(days=1))
    relist(transaction, path)


def leave_only_move(transaction: Transaction, path: str) -> None:
    """Drops the revisions that went along with a file, if it has moved away."""
    if not (Listing(transaction).record(path) or {}).get("is_moved"):
        return
    log = numbered_log(transaction, path)
    if log.head and log.head.operation == "move" and not log.unmerged():
        _mark_floor(transaction, log, log.head)
        drop(transaction, log, [entry for entry in log.entries if entry.token != log.head.token])
        relist(transaction, path)


def forget(transaction: Transaction, path: str) -> None:
    """Leaves one mark, with no name or text: it outlaws what stalled writers bring, and keeps ids unique."""
    log = read_log(transaction, path)
    drop(transaction, log, [*log.entries, *log.dead])
    _drop_staged(transaction, log, before=datetime.max.replace(tzinfo=UTC))
    for key in log.keys:
        transaction.set(key, None)
    life = f"{int(log.life[:8] or 0) + 1:08}{new_token()}"
    transaction.set(log_key(path, life), {"file": tag_of(path), "forgotten": life, "last_id": log.last_id})
    relist(transaction, path, show=True)
    # A move that was cut short has left a copy of the history.
    for earlier in sorted({entry.was for entry in log.entries if entry.was}):
        leave_only_move(transaction, earlier)


def clear(records: StoreRecords) -> None:
    """Removes all that is left of an owner."""
    with records.lock():
        small = [(f"{LOG}/{key[:2]}", key) for key in records.find(LOG, {})]
        for batch in batches([*small, *((LISTING, key) for key in records.find(LISTING, {}))], 1000):
            records.put(dict.fromkeys(batch))
        records.clear()


def drop(transaction: Transaction, log: Log, doomed: Sequence[LogEntry]) -> None:
    gone = {entry.key for entry in doomed}
    needed = {key for entry in log.entries if entry.key not in gone for key in bodies.keys_of(entry.body)}
    for entry in doomed:
        for key in {entry.key, *bodies.keys_of(entry.body)} - needed:
            transaction.set(key, None)
        transaction.touched.append(entry.path)


def is_crowded(usage: Record, share: float = 1) -> bool:
    return bool(usage["deleted"] > DELETED_FILES_KEPT * share or usage["past"] > limits.HISTORY_BYTES * share)


def oldest_first(transaction: Transaction) -> list[str]:
    """The files that have a past to give up."""
    found = ((key, record) for key, record in transaction.find(LISTING).items() if key.startswith("/"))
    ranked = (
        (record["modified_at"], key)
        for key, record in found
        if record.get("past") or record["kind"] == "deleted"
    )
    return [path for _, path in sorted(ranked)]


def give_way(transaction: Transaction, path: str, share: float) -> None:
    usage, record = transaction.usage, Listing(transaction).record(path) or {}
    if record.get("kind") == "deleted" and usage["deleted"] > DELETED_FILES_KEPT * share:
        forget(transaction, path)
    elif record.get("past") and usage["past"] > limits.HISTORY_BYTES * share:
        prune(transaction, path, KEPT, 0)


def _mark_floor(transaction: Transaction, log: Log, oldest_kept: LogEntry) -> None:
    for key in log.floors:
        transaction.set(key, None)
    mark = {
        "file": tag_of(log.path),
        "floor": oldest_kept.token,
        "depth": log.line[-1].depth,
        "life": log.life,
    }
    transaction.set(log_key(log.path, f"floor/{log.line[-1].token}"), mark)


def _drop_staged(transaction: Transaction, log: Log, before: datetime) -> None:
    for note, record in log.staged.items():
        if datetime.fromisoformat(record["at"]) < before:
            for key in (note, *bodies.keys_of(record["staged"])):
                transaction.set(key, None)
