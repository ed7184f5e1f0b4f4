"""The mount table."""

from collections.abc import Sequence
from typing import Any

from deepagents.backends import StateBackend
from deepagents.backends.protocol import BackendProtocol
from langgraph.store.base import BaseStore

from agent import limits
from agent.settings import Settings, load_settings
from agent.vfs import paths
from agent.vfs.disk import DiskFiles
from agent.vfs.disk_memory import DiskMemory
from agent.vfs.filesystem import Filesystem
from agent.vfs.memory import Memory
from agent.vfs.readonly import ReadOnly
from agent.vfs.scope import Scope
from agent.vfs.state import StateFiles
from agent.vfs.tree import Mount
from agent.vfs.uploads import Uploads

__all__ = ["Mount", "build_backend"]

SKILLS = "/skills"
WORKSPACE = "/workspace"
CONVERSATION_HISTORY = "/conversation_history"
LARGE_TOOL_RESULTS = "/large_tool_results"


def build_backend(
    store: BaseStore | None = None,
    user: str | None = None,
    *,
    thread_id: str | None = None,
    files: dict[str, Any] | None = None,
    default: BackendProtocol | None = None,
    mounts: Sequence[Mount] = (),
    settings: Settings | None = None,
) -> Filesystem:
    """One user's virtual filesystem, as a `CompositeBackend`.

    Args:
        store, user, thread_id: Each is looked up in the run at every call, unless it is given here.
            `user` is a signed-in name or its id.
        files: A snapshot of a thread's `files` state, for use outside a run. It is changed in place.
        default: Holds the paths that are under no mount, in place of the thread's state.
        mounts: More top-level folders.
        settings: In place of the environment's.
    """
    settings = settings or load_settings()
    scope = Scope(settings, store, user, thread_id)
    on_disk = settings.storage == "disk"
    memory = DiskMemory(scope) if on_disk else Memory(scope)
    workspace = (
        DiskFiles(lambda: scope.thread_folder / "workspace") if on_disk else StateFiles(WORKSPACE, files)
    )
    # Uploads come from a program that acts for a named user, never from a run.
    uploads = ReadOnly(Uploads(scope)) if user is None and store is None else Uploads(scope)
    skills = ReadOnly(DiskFiles(lambda: settings.skills_dir, dot_names=False))
    table = [
        Mount(SKILLS, skills, "instructions for kinds of work"),
        Mount(Memory.root, memory, "this user's memory, in every thread, with history", True, True),
        Mount(Uploads.root, uploads, "this user's documents, read as text", False, True, limits.UPLOAD_BYTES),
        Mount(WORKSPACE, workspace, "drafts and results, in this thread only", True, True),
        Mount(
            CONVERSATION_HISTORY, StateFiles(CONVERSATION_HISTORY, files), "summarised messages", limit=None
        ),
        Mount(
            LARGE_TOOL_RESULTS, StateFiles(LARGE_TOOL_RESULTS, files), "oversized tool results", limit=None
        ),
    ]
    for mount in mounts:
        if (
            paths.normalise(mount.path) != mount.path
            or mount.path.count("/") != 1
            or mount.path == paths.ROOT
        ):
            raise ValueError(f"A mount's path is one top-level name, such as /handbook, not {mount.path!r}.")
        if any(mount.path == other.path for other in table):
            raise ValueError(f"{mount.path} is mounted already.")
        table.append(mount)
    if default is None or type(default) is StateBackend:
        default = StateFiles(paths.ROOT, files)
    return Filesystem(Mount(paths.ROOT, default, "", True, True), table, scope, memory)
