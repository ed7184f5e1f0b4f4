"""Format 1's records as entries of a log. A file moves over at its first change; its bodies stay put."""

from dataclasses import replace

from agent.vfs import paths
from agent.vfs.file import File
from agent.vfs.storage.log import LogEntry, tag_of
from agent.vfs.storage.records import Record
from agent.vfs.storage.transaction import Transaction

_SLOTS = 250


def is_old(record: Record | None) -> bool:
    """For a file's record in the listing."""
    return record is not None and record["format"] == 1


def take_over(transaction: Transaction, path: str, record: Record) -> None:
    """Every writer that does this writes the same entries under the same keys."""
    if "revision" not in record:
        found = [_entry(path, 1, record | {"author": "user", "operation": "write"}, upload_body(path))]
    else:
        numbers = range(max(record["revision"] - _SLOTS, 0) + 1, record["revision"] + 1)
        slots = {number: f"{_inner(path)}#{number % _SLOTS}" for number in numbers}
        transaction.fetch(("history", slot) for slot in slots.values())
        found = []
        for number, slot in slots.items():
            if (old := transaction.get(("history", slot))) and old["id"] == number:
                body = {"id": token(path, number), "data": [["revisions", slot]]}
                found.append(_entry(path, number, old, body if old["version"] else None))
                transaction.set(("history", slot), None)
    for before, entry in zip([None, *found], found, strict=False):
        transaction.set(entry.key, replace(entry, base=before.version if before else None).record())


def token(path: str, number: int) -> str:
    return f"{tag_of(path)}-{number}"


def upload_body(path: str) -> Record:
    return {"id": token(path, 1), "data": [["uploads", _inner(path)]], "spent": [["extracts", _inner(path)]]}


def extract_of(transaction: Transaction, body: Record, file: File) -> File:
    """`file`, unless the present readers find no text where the first ones did."""
    for space, key in body.get("spent", []) if file.problem else []:
        if space == "extracts" and (old := transaction.get((space, key))) and old["text"]:
            return File(old["text"], file.data, old["note"], is_read=True, is_extracted=True)
    return file


def _inner(path: str) -> str:
    return paths.below(paths.top(path), path)


def _entry(path: str, number: int, old: Record, body: Record | None) -> LogEntry:
    return LogEntry(
        path=path,
        at=old.get("at") or old["modified_at"],
        **{name: old.get(name) for name in ("author", "thread_id", "operation", "size", "version")},  # type: ignore[arg-type]
        body=body,
        id=number,
        depth=number,
        token=token(path, number),
        origin=token(path, number),
        parent=token(path, number - 1),
        from_format_1=True,
    )
