"""Reads and extends a file's log, and keeps its listing record and mirror in step with it."""

from dataclasses import replace
from typing import Any

from agent.vfs.file import Edit, File, now
from agent.vfs.storage import bodies, format1
from agent.vfs.storage.listing import Listing, file_key
from agent.vfs.storage.log import Authorship, Log, LogEntry, log_key, tag_of
from agent.vfs.storage.records import Record
from agent.vfs.storage.transaction import Transaction, new_token

# Entries are tagged in pages of this many, since a store cannot be asked for the newest.
PAGE = 500


def read_log(transaction: Transaction, path: str, late: str | None = None) -> Log:
    space, listed = log_key(path, "")[0], transaction.get(file_key(path))
    if listed and format1.is_old(listed) and not transaction.find(space, file=tag_of(path)):
        format1.take_over(transaction, path, listed)
    return Log(path, transaction.find(space, file=tag_of(path)), (listed or {}).get("head"), late)


def numbered_log(transaction: Transaction, path: str) -> Log:
    """An id that two entries claim names neither, so the history gets new ones from there on."""
    log = read_log(transaction, path)
    if not (disputed := log.unnumbered()):
        return log
    for number, entry in enumerate(disputed, start=log.last_id + 1):
        store(transaction, replace(entry, id=number, is_first=False))
    return relist(transaction, path)


def file_of(transaction: Transaction, entry: LogEntry) -> File | None:
    if entry.body is None or entry.version is None:
        return None
    return bodies.load(transaction, entry.path, entry.body, (entry.version, entry.size))


def store(transaction: Transaction, entry: LogEntry) -> LogEntry:
    transaction.set(entry.key, entry.record())
    transaction.touched.append(entry.path)
    return entry


def append(
    transaction: Transaction,
    path: str,
    by: Authorship,
    operation: str,
    file: File | None,
    edit: Edit | None = None,
    *,
    is_shown: bool = False,
    **given: Any,
) -> LogEntry:
    """Adds a revision after the listed one. `given` sets its fields; `is_shown` if the mirror has it."""
    place, token = _place(transaction, path), given.pop("token", None) or new_token()
    if file and "body" not in given:
        given["body"] = bodies.save(transaction, path, token, file, edit)
    fields = {
        **{name: getattr(by, name) for name in Authorship.__dataclass_fields__},
        "path": path,
        "at": now(),
        "operation": operation,
        "size": file.size if file else 0,
        "version": file and file.version,
        "token": token,
        "parent": place.get("head"),
        "depth": place.get("depth", 0) + 1,
        "base": place.get("version"),
        "origin": token,
        "is_first": True,
        "life": place.get("life", ""),
        "batch": transaction.id,
        "page": str(transaction.usage["serial"] // PAGE),
    }
    number = max(place["revision"] + 1, given.pop("id", 0))
    entry = store(transaction, LogEntry(**fields | given, id=number))
    past = place.get("past", 0) + place.get("size", 0)
    _list(transaction, entry, number, place.get("count", 0) + 1, past, None if is_shown else (file,))
    return entry


def relist(transaction: Transaction, path: str, late: str | None = None, *, show: bool = False) -> Log:
    """Makes the listing say what the log does, and with `show` the mirror too."""
    log, listed = read_log(transaction, path, late), Listing(transaction).version(path)
    # In a race the log can be ahead of what this batch was about to show.
    show |= transaction.is_showing(path) and listed != (log.head and log.head.version)
    if log.head is None:
        Listing(transaction).put(path, None)
        if show and transaction.mirror_of(path):
            transaction.show(path, None)
        return log
    shown = (file_of(transaction, log.head),) if show and transaction.mirror_of(path) else None
    _list(transaction, log.head, log.last_id, len(log.line), log.past_bytes(), shown)
    return log


def _place(transaction: Transaction, path: str) -> Record:
    """Where the next entry goes. It follows what the writer saw, even if the log has gone further."""
    listed = transaction.get(file_key(path))
    if listed and not format1.is_old(listed):
        return listed
    log = read_log(transaction, path)
    if not listed:
        return {"revision": log.last_id, "life": log.life}
    number = listed.get("revision", 1)
    place = {"revision": number, "depth": number, "count": len(log.line), "life": ""}
    return place | {"head": format1.token(path, number), "version": listed.get("version")}


def _list(
    transaction: Transaction,
    head: LogEntry,
    last_id: int,
    count: int,
    past: int,
    shown: tuple[File | None] | None,
) -> None:
    record: Record = {"kind": "deleted", "modified_at": head.at, "is_moved": head.operation == "move"}
    if head.version:
        record = {"kind": "file", "modified_at": head.at, "size": head.size, "version": head.version}
    # Every listing downloads these, so what is empty is left out.
    place = {"revision": last_id, "head": head.token, "depth": head.depth, "life": head.life}
    record |= {name: value for name, value in (place | {"count": count, "past": past}).items() if value}
    if not transaction.mirror_of(head.path):
        record["body"] = head.body
    elif shown:
        transaction.show(head.path, *shown)
    if transaction.mirror_of(head.path) and not transaction.is_showing(head.path):
        record["is_alone"] = True  # written without the mirror, which a stalled writer may thus outdate
    Listing(transaction).put(head.path, record)
