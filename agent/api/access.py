"""From a request to the caller's filesystem, with a thread's files where the path needs them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote_to_bytes

from fastapi import Depends, HTTPException, Query, Request
from starlette.convertors import PathConvertor, register_url_convertor

from agent.api.caller import Caller, SignedIn
from agent.api.threads import APPROVAL_PENDING, OwnThread
from agent.vfs import mounts, paths
from agent.vfs.filesystem import Filesystem
from agent.vfs.state import difference
from agent.vfs.tree import Mount
from agent.vfs.workers import off_loop

T = TypeVar("T")

_THREAD_MOUNTS = (paths.ROOT, mounts.WORKSPACE, mounts.CONVERSATION_HISTORY, mounts.LARGE_TOOL_RESULTS)


class _AnyPath(PathConvertor):
    # With `path`, a line break would give a bare 404 in place of the reason.
    regex = "(?s:.*)"


register_url_convertor("virtual", _AnyPath())


async def _own_files(caller: Caller) -> Filesystem:
    return await off_loop(_filesystem, caller, None, {})


OwnFiles = Annotated[Filesystem, Depends(_own_files)]


async def _virtual_path(request: Request, path: str) -> str:
    try:
        unquote_to_bytes(request.scope.get("raw_path") or b"").decode()
    except UnicodeDecodeError:
        # The server has put U+FFFD in place of each such byte, so two names could become one.
        raise HTTPException(400, "The path is not UTF-8. Percent-encode its UTF-8 bytes.") from None
    return paths.normalise(f"/{path}")


VirtualPath = Annotated[str, Depends(_virtual_path)]


@dataclass(frozen=True)
class Place:
    """The path that a request names, and the means to act on it."""

    path: str
    names_folder: bool
    mount: Mount
    filesystem: Filesystem
    thread: OwnThread | None

    async def read(self, action: Callable[[Filesystem], T]) -> T:
        if (thread := self.thread) is None:
            return await off_loop(action, self.filesystem)
        files = (await thread.snapshot()).files
        return await off_loop(lambda: action(_filesystem(thread.caller, thread.id, files)))

    async def change(self, action: Callable[[Filesystem], T]) -> T:
        if (thread := self.thread) is None:
            return await off_loop(action, self.filesystem)

        async def commit() -> T:
            before = await thread.at_rest()
            if before.interrupts:
                raise HTTPException(409, APPROVAL_PENDING)
            files = dict(before.files)
            # Not `off_loop`: its workers may all be waiting for the lock that is held here.
            result = await asyncio.to_thread(lambda: action(_filesystem(thread.caller, thread.id, files)))
            if changes := difference(before.files, files):
                await thread.update_files(changes)
            return result

        return await thread.exclusively(commit)


async def _place(
    request: Request,
    caller: Caller,
    filesystem: OwnFiles,
    path: VirtualPath,
    thread_id: Annotated[
        str | None, Query(description="Needed for /workspace/ and other thread files.")
    ] = None,
) -> Place:
    mount = filesystem.mount_of(path)
    thread = None
    if mount.path in _THREAD_MOUNTS and thread_id:
        thread = await OwnThread.find(caller, thread_id)
    elif mount.path in _THREAD_MOUNTS and path != paths.ROOT:
        raise HTTPException(
            400, f"{path} belongs to a thread: add ?thread_id=, or use a path in /memories/ or /uploads/."
        )
    return Place(path, request.path_params["path"].endswith("/"), mount, filesystem, thread)


At = Annotated[Place, Depends(_place)]


def _filesystem(caller: SignedIn, thread_id: str | None, files: dict[str, Any]) -> Filesystem:
    return mounts.build_backend(store=caller.store, user=caller.user, thread_id=thread_id, files=files)
