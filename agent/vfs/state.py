"""Files in a thread's state, which rewind and go with the thread."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NotRequired

from deepagents.backends import StateBackend
from deepagents.backends.protocol import FileData
from langchain.agents.middleware import AgentState
from langgraph.channels.delta import DeltaChannel

from agent.vfs import paths
from agent.vfs.backend import Backend
from agent.vfs.errors import BadPathError, IsFolderError, NotFoundError
from agent.vfs.file import Entry, File, now
from agent.vfs.scope import in_run
from agent.vfs.volume import Expect, Make, require


class StateFiles(Backend, StateBackend):
    """The part of the `files` channel below `root`, or of a `snapshot` of it, which is changed in place."""

    def __init__(self, root: str, snapshot: dict[str, Any] | None) -> None:
        self._root = root
        self._snapshot = snapshot

    def walk(self, path: str) -> list[Entry]:
        return [
            Entry(name, False, len(File.from_record(record).data), _modified_at(record))
            for name, (_, record) in self._files().items()
            if paths.within(name, path)
        ]

    def load(self, path: str) -> File:
        files = self._files()
        if path in files:
            return File.from_record(files[path][1])
        is_folder = path == paths.ROOT or any(paths.within(name, path) for name in files)
        raise IsFolderError(path) if is_folder else NotFoundError(path)

    def change(self, path: str, make: Make, operation: str) -> None:
        files = self._files()
        if path in files:
            key, current = files[path][0], File.from_record(files[path][1])
        else:
            self.check_room(path, files)
            key, current = paths.join(self._root, path), None
        self._update(path, {key: make(current).record(current, now())})

    def remove(self, path: str, expect: Expect | None = None) -> None:
        files = self._files()
        keys = [key for name, (key, _) in files.items() if paths.within(name, path)]
        require(expect, path, File.from_record(files[path][1]).version if path in files else None)
        if not keys:
            raise NotFoundError(path)
        self._update(path, dict.fromkeys(keys))

    def _files(self) -> dict[str, tuple[str, object]]:
        """Path -> key and record. Run input can put any key into the state."""
        state = self._snapshot if self._snapshot is not None else self._read_files() if in_run() else {}
        files = {}
        for key, record in state.items():
            with suppress(BadPathError):
                path = paths.normalise(str(key))
                if path != self._root and paths.within(path, self._root):
                    files[paths.below(self._root, path)] = (key, record)
        return files

    def _update(self, path: str, changes: dict[str, Any]) -> None:
        if self._snapshot is None:
            if not in_run():
                raise BadPathError(path, "belongs to a thread. Use it in a run, or give the thread's files.")
            self._send_files_update(changes)
            return
        for key, record in changes.items():
            if record is None:
                del self._snapshot[key]
            else:
                self._snapshot[key] = record


def _apply(files: dict[str, Any] | None, updates: Sequence[Any]) -> dict[str, Any]:
    """Any run's input comes through here, now and at every later read, so it must not raise."""
    result = dict(files or {})
    for update in updates:
        for key, record in update.items() if isinstance(update, Mapping) else ():
            with suppress(BadPathError):
                key = paths.normalise(str(key))
            if record is None:
                result.pop(key, None)
            else:
                result[key] = record
    return result


class FilesState(AgentState[Any]):
    """deepagents' `files` channel, with one key for each path however it was spelled."""

    files: Annotated[NotRequired[dict[str, FileData]], DeltaChannel(_apply, snapshot_frequency=50)]


def difference(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The update that turns one `files` state into the other, and touches nothing else."""
    changed = {key: record for key, record in after.items() if before.get(key) != record}
    return changed | dict.fromkeys(before.keys() - after.keys())


def _modified_at(record: object) -> str:
    return str(record.get("modified_at") or "") if isinstance(record, Mapping) else ""
