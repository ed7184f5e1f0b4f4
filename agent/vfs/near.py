"""The file that a nearly right path means. Models put spaces into Chinese names, and straighten quotes."""

import unicodedata
from collections.abc import Callable

from agent.vfs import paths
from agent.vfs.errors import FileError
from agent.vfs.file import Entry

_ALIKE = str.maketrans("“”‘’–—−【】。", "\"\"''---[].")


def near_match(entries: Callable[[str], list[Entry]], path: str) -> str | None:
    """`path` with each missing name replaced by the only one that looks like it; None if none was.

    What lies below the last folder that exists stays as it is, so the result need not exist.
    """
    found = _respell(entries, path)
    return None if found == path else found


def _respell(entries: Callable[[str], list[Entry]], path: str) -> str:
    if path == paths.top(path) and "." not in path:
        # A mount's name: the table knows the near misses of those.
        return path
    parent, name = paths.parent(path), path.rpartition("/")[2]
    if (names := _names(entries, parent)) is None:
        meant = _respell(entries, parent)
        names = _names(entries, meant) if meant != parent else None
        parent = meant
    alike = [other for other in names or () if _look(other) == _look(name)]
    return paths.join(parent, "/" + (alike[0] if len(alike) == 1 else name))


def _names(entries: Callable[[str], list[Entry]], folder: str) -> list[str] | None:
    try:
        return [entry.path.rpartition("/")[2] for entry in entries(folder)]
    except FileError:
        return None


def _look(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold().translate(_ALIKE)
    return "".join(char for char in plain if not char.isspace() and unicodedata.category(char) != "Cf")
