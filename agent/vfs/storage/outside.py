"""Takes in what others wrote to the mirror: the store API, a stock backend, or an editor on disk."""

from collections.abc import Mapping, Sequence

from agent import limits
from agent.text import unstorable
from agent.vfs import paths
from agent.vfs.errors import BadContentError, FileError
from agent.vfs.file import File
from agent.vfs.storage.history import append, read_log, relist
from agent.vfs.storage.listing import Listing, file_key, keys_to_change
from agent.vfs.storage.log import Authorship, log_key, tag_of
from agent.vfs.storage.records import batches, by_weight
from agent.vfs.storage.transaction import Transaction


def differing(transaction: Transaction, names: Sequence[str]) -> list[str]:
    """The files whose mirror is not as listed. A change of ours between the two reads looks the same."""
    listing, names = Listing(transaction), [path for path in names if transaction.mirror_of(path)]
    transaction.fetch(map(file_key, names))
    _fetch_mirror(transaction, names, again=False)
    return [path for path in names if _version(transaction.mirrored(path)) != listing.version(path)]


def changes(transaction: Transaction, names: Sequence[str]) -> dict[str, File | None]:
    """What was certainly written from outside. We write a file's mirror and listing in one batch."""
    listing, found = Listing(transaction), {}
    # The logs first: what is read after them cannot be text that they say was forgotten.
    doubtful = suspects = differing(transaction, names)
    if not suspects:
        return {}
    for path in suspects:
        read_log(transaction, path)
    while doubtful:
        before = {path: listing.record(path) for path in doubtful}
        _fetch_mirror(transaction, doubtful, again=True)
        transaction.fetch(map(file_key, doubtful), again=True)
        doubtful = [path for path in doubtful if listing.record(path) != before[path]]
    for path in differing(transaction, suspects):
        if _is_left_over(transaction, path) or _is_ours(transaction, path):
            relist(transaction, path, show=True)
        else:
            found[path] = transaction.mirrored(path)
    return found


def _is_left_over(transaction: Transaction, path: str) -> bool:
    """Whether the last batch removed this very text, and died before its deletions: the old tip is one."""
    if not transaction.records.deletes_apart or len(transaction.tips) < 2:
        return False
    head = read_log(transaction, path).head
    removal = (transaction.usage.get("tip"), _version(transaction.mirrored(path)), None)
    return head is not None and (head.batch, head.base, head.version) == removal


def _is_ours(transaction: Transaction, path: str) -> bool:
    """In a race, a listing record that was written alone can land beside any text of ours."""
    if not (Listing(transaction).record(path) or {}).get("is_alone") or transaction.is_undisturbed():
        return False
    # As it was and as it is: the text's entry may have come since, or been pruned since.
    space, file = log_key(path, "")[0], {"file": tag_of(path)}
    log = transaction.find(space, **file) | transaction.records.find(space, file)
    version = _version(transaction.mirrored(path))
    return any(entry.get("version") == version for entry in log.values() if "floor" not in entry)


def record(transaction: Transaction, files: Mapping[str, File | None]) -> dict[str, str]:
    """Gives each its revision. Returns those that cannot have one, with the reason."""
    by, skipped = Authorship(author="external", change=transaction.id), {}
    transaction.fetch(keys_to_change(files))
    # Those that are gone come first: they may be in the way of the others.
    for path, file in sorted(files.items(), key=lambda pair: pair[1] is not None):
        try:
            _check(transaction, path, file)
            if file or Listing(transaction).file(path):
                append(transaction, path, by, "adopt" if file else "delete", file, is_shown=True)
        except FileError as error:
            skipped[path] = error.problem
    return skipped


def adoptable(transaction: Transaction, path: str) -> bool:
    """Whether `catch_up` may have something to do."""
    if not differing(transaction, [path]):
        return False
    try:
        _check(transaction, path, transaction.mirrored(path))
    except FileError:
        return False
    return True


def make_way(transaction: Transaction, path: str) -> None:
    """Catches up with the file, and with whatever the listing has in its way."""
    catch_up(transaction, [path])
    if not (listing := Listing(transaction)).file(path):
        transaction.fetch(keys_to_change([path]))
    if not listing.file(path) and transaction.mirror_of(path):
        inside = [entry.path for entry in listing.below(path)] if listing.files_in(path) else []
        for batch in batches([*inside, *filter(listing.file, paths.ancestors(path))]):
            catch_up(transaction, batch)
            if any(map(listing.file, batch)):
                return


def catch_up(transaction: Transaction, names: Sequence[str]) -> None:
    if found := changes(transaction, names):
        record(transaction, found)


def _check(transaction: Transaction, path: str, file: File | None) -> None:
    if file and file.is_plain and (reason := unstorable(file.text)):
        raise BadContentError(path, f"cannot be stored: {reason}")
    if file and not Listing(transaction).file(path):
        Listing(transaction).check_kind(path)


def _fetch_mirror(transaction: Transaction, names: Sequence[str], *, again: bool) -> None:
    listing = Listing(transaction)
    for batch in by_weight(names, lambda path: (listing.file(path) or {"size": limits.FILE_BYTES})["size"]):
        transaction.fetch(transaction.mirror_keys(batch), again=again)


def _version(file: File | None) -> str | None:
    return file.version if file else None
