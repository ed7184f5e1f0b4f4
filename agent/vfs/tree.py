"""All mounts as one tree. The rules on paths, content and size are here, for tools and routes alike."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from deepagents.backends import CompositeBackend
from deepagents.backends.protocol import BackendProtocol

from agent import limits
from agent.text import unstorable
from agent.vfs import paths
from agent.vfs.backend import Backend
from agent.vfs.errors import BadContentError, FileError, ReadOnlyError, TooLargeError
from agent.vfs.file import Entry, File
from agent.vfs.foreign import Foreign
from agent.vfs.readonly import ReadOnly
from agent.vfs.volume import Expect, Make


@dataclass(frozen=True)
class Mount:
    """A top-level folder and what holds it. `about` is its line in the prompt."""

    path: str
    backend: BackendProtocol
    about: str
    agent_writes: bool = False
    user_writes: bool = False
    # The size of the largest file, if there is a limit.
    limit: int | None = limits.FILE_BYTES


class Tree(Backend, CompositeBackend):
    def __init__(self, default: Mount, mounts: Sequence[Mount]) -> None:
        self.default_mount = default
        self.mounts = {mount.path: mount for mount in mounts}
        self._volumes = {mount.path: _volume(mount) for mount in (default, *mounts)}
        routes: dict[str, BackendProtocol] = {f"{path}/": self._volumes[path] for path in self.mounts}
        CompositeBackend.__init__(self, self._volumes[paths.ROOT], routes)

    def mount_of(self, path: str) -> Mount:
        """For a normalised path."""
        mount = self.mounts.get("/" + path[1:].partition("/")[0])
        if mount is None:
            paths.refuse_near_miss(path, self.mounts)
        return mount or self.default_mount

    def refuse_root(self, path: str) -> None:
        if path == self.mount_of(path).path:
            raise ReadOnlyError(
                path, "is a mount's root, which cannot be written or deleted. Name a path in it."
            )

    def entries(self, folder: str) -> list[Entry]:
        with self._at(folder) as (mount, volume, inner):
            found = self._outer(mount, volume.entries(inner))
        at_top = mount is self.default_mount and inner == paths.ROOT
        return found + [Entry(path, is_dir=True) for path in self.mounts if at_top]

    def walk(self, path: str) -> list[Entry]:
        with self._at(path) as (mount, volume, inner):
            found = self._outer(mount, volume.walk(inner))
        at_top = mount is self.default_mount and inner == paths.ROOT
        return found + [entry for root in self.mounts if at_top for entry in self.walk(root)]

    def load(self, path: str) -> File:
        with self._at(path) as (_, volume, inner):
            return volume.load(inner)

    def load_many(self, wanted: Iterable[str]) -> Iterator[tuple[str, File]]:
        for root, group in groupby(wanted, key=lambda path: self.mount_of(path).path):
            for inner, file in self._volumes[root].load_many(paths.below(root, path) for path in group):
                yield paths.join(root, inner), file

    def get(self, path: str) -> bytes:
        with self._at(path) as (_, volume, inner):
            return volume.get(inner)

    def local(self, path: str) -> Path | None:
        with self._at(path) as (_, volume, inner):
            return volume.local(inner)

    def change(self, path: str, make: Make, operation: str) -> None:
        def checked(current: File | None) -> File:
            try:
                file = make(current)
            except FileError as error:
                # It names the full path already, and is about to pass through `_at`.
                error.path = inner
                raise
            if file.raw is None and (reason := unstorable(file.text)):
                raise BadContentError(inner, f"was not changed: {reason}")
            # A file that came in over the limit some other way may still shrink.
            if current is None or len(file.data) > len(current.data):
                _check_size(mount, inner, len(file.data))
            return file

        with self._at(path, changing=True) as (mount, volume, inner):
            volume.change(inner, checked, operation)

    def put(self, path: str, data: bytes, expect: Expect | None = None) -> str:
        with self._at(path, changing=True) as (mount, volume, inner):
            if not mount.user_writes:
                raise ReadOnlyError(inner)
            _check_size(mount, inner, len(data))
            if not mount.agent_writes:
                return volume.put(inner, data, expect)
        return super().put(paths.normalise(path), data, expect)

    def remove(self, path: str, expect: Expect | None = None) -> None:
        with self._at(path, changing=True) as (mount, volume, inner):
            if not (mount.user_writes or mount.agent_writes):
                raise ReadOnlyError(inner)
            volume.remove(inner, expect)

    @contextmanager
    def _at(self, path: str, *, changing: bool = False) -> Iterator[tuple[Mount, Backend, str]]:
        path = paths.normalise(path)
        mount = self.mount_of(path)
        if changing:
            self.refuse_root(path)
        try:
            yield mount, self._volumes[mount.path], paths.below(mount.path, path)
        except FileError as error:
            error.path = paths.join(mount.path, error.path)
            raise

    def _outer(self, mount: Mount, entries: list[Entry]) -> list[Entry]:
        if mount is not self.default_mount:
            return [Entry(mount.path + entry.path, *entry[1:]) for entry in entries]
        # Run input can put `/skills/x` into the state; a mount hides what lies beneath it.
        return [entry for entry in entries if self._is_unmounted(entry.path)]

    def _is_unmounted(self, path: str) -> bool:
        try:
            return self.mount_of(path) is self.default_mount
        except FileError:
            return False


def _volume(mount: Mount) -> Backend:
    if isinstance(mount.backend, Backend):
        return mount.backend
    volume = Foreign(mount.backend)
    return volume if mount.agent_writes or mount.user_writes else ReadOnly(volume)


def _check_size(mount: Mount, path: str, size: int) -> None:
    if mount.limit is not None and size > mount.limit:
        limit = f"{mount.limit / limits.MB:g} MB ({mount.limit:,} bytes)"
        raise TooLargeError(
            path, f"would be {size:,} bytes; the limit is {limit}. Split it into smaller files."
        )
