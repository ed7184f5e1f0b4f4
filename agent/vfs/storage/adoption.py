"""Looks through a whole folder of the mirror for what was written from outside."""

import os
from dataclasses import dataclass, field

from agent.vfs import paths
from agent.vfs.errors import BadPathError
from agent.vfs.storage import outside
from agent.vfs.storage.listing import Listing, keys_to_change
from agent.vfs.storage.records import batches
from agent.vfs.storage.writing import Writer


@dataclass
class Adoption:
    adopted: list[str] = field(default_factory=list)
    # Path -> why it stays out of listings.
    skipped: dict[str, str] = field(default_factory=dict)


def adopt(writer: Writer, folder: str, *, listed_too: bool) -> Adoption:
    """Files that the listing lacks, and with `listed_too` changes to those that it has."""
    result = Adoption()
    with writer.step() as transaction:
        if not (mirror := transaction.mirror_of(folder)):
            return result
        sizes = {entry.path: entry.size for entry in Listing(transaction).below(mirror.root)}
    if listed_too:
        for gone in _take(writer, [path for path in sizes if paths.within(path, folder)], result):
            sizes.pop(gone, None)
    unlisted = []
    for path in sorted({path for path in mirror.names(sizes) if paths.within(path, folder)} - sizes.keys()):
        if reason := _why_misnamed(mirror.root, path):
            result.skipped[os.fsencode(path).decode(errors="backslashreplace")] = reason
        else:
            unlisted.append(path)
    _take(writer, unlisted, result)
    return result


def _take(writer: Writer, names: list[str], result: Adoption) -> list[str]:
    """Returns those that have gone."""
    gone = []
    for batch in batches(names):
        with writer.step(keys_to_change(batch)) as transaction:
            changed = outside.changes(transaction, batch)
            result.skipped |= outside.record(transaction, changed)
        result.adopted += [path for path in changed if path not in result.skipped]
        gone += [path for path, file in changed.items() if file is None]
    return gone


def _why_misnamed(root: str, path: str) -> str | None:
    key = path.removeprefix(root).removeprefix("//")
    try:
        proper = paths.below(root, paths.normalise(path))
    except BadPathError:
        return "has a name that is not plain UTF-8, or is too long. Rename it."
    return None if proper == key != paths.ROOT else f"has the key {key!r}; store it as {proper!r}."
