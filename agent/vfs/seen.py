"""Which versions of memory files a thread has seen, so that it overwrites nothing unread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from agent.vfs import paths
from agent.vfs.errors import ChangedError
from agent.vfs.file import File

MEMORIES = "/memories"


@dataclass
class Witness:
    """Follows one tool call. The stock tools pass nothing but arguments, hence the context variable."""

    has_seen: Callable[[str, str], bool]
    # What the call let the thread see: path -> version.
    saw: dict[str, str] = field(default_factory=dict)


_CURRENT: ContextVar[Witness | None] = ContextVar("deepshelf_witness", default=None)


@contextmanager
def witnessed(witness: Witness) -> Iterator[None]:
    token = _CURRENT.set(witness)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def _witness(path: str) -> Witness | None:
    return _CURRENT.get() if paths.within(path, MEMORIES) else None


def is_known(path: str, file: File | None) -> bool:
    witness = _witness(path)
    return file is None or witness is None or witness.has_seen(path, file.version)


def require_known(path: str, file: File | None) -> None:
    if not is_known(path, file):
        raise ChangedError(
            path,
            "holds text that this thread has not seen, and writing would replace it. "
            "Read it first with read_file, to its end, or change one part with edit_file.",
        )


def mark_known(path: str, file: File) -> None:
    if witness := _witness(path):
        witness.saw[path] = file.version
