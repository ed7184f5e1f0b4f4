"""`deepshelf files where`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from agent.cli.client import Client, RefusedError, thread_option, with_client
from agent.cli.files.remote_files import MEMORIES, SKILLS, UPLOADS, Remote, needs_thread, virtual
from agent.cli.terminal import json_option, note, say, say_json
from agent.settings import load_settings
from agent.vfs import paths
from agent.vfs.errors import FileError

_WORKSPACE = "/workspace"

Place = dict[str, Any]


@click.command()
@click.argument("path")
@json_option
@thread_option()
@with_client
def where(client: Client, path: str, as_json: bool, thread: str | None) -> None:
    """Tell where a path lives: on disk, in the store or in a thread's state.

    For a file on this machine's disk, stdout is its real path and nothing else.
    """
    remote, path, me = Remote(client, thread), virtual(path), client.me()
    if path == paths.ROOT:
        raise click.UsageError("/ only joins the mounts. Name a path such as /memories.")
    if needs_thread(path) and not thread:
        raise click.UsageError(f"{path} is outside /memories, /uploads and /skills, so pass its --thread.")
    try:
        data, exists = remote.read(path), True
    except RefusedError as error:
        if error.status != 404:
            raise
        data, exists = None, False
    place = _place(path, me, thread)
    if place["kind"] == "disk":
        place["file"] = _real_path(remote, path, me, data, exists) if client.is_local else None
    if as_json:
        return say_json({"path": path, "exists": exists} | place)
    if not exists:
        note(f"{path} does not exist. It would be here:")
    return say(_described(place))


def _place(path: str, me: dict[str, Any], thread: str | None) -> Place:
    user, on_disk = me["user"], me["storage"] == "disk"
    if paths.within(path, SKILLS):
        return {"kind": "disk", "on_server": "$DEEPSHELF_SKILLS_DIR" + path.removeprefix(SKILLS)}
    if on_disk and paths.within(path, MEMORIES):
        return {"kind": "disk", "on_server": f"$DEEPSHELF_DATA_DIR/users/{user}{path}"}
    if on_disk and paths.within(path, _WORKSPACE):
        return {"kind": "disk", "on_server": f"$DEEPSHELF_DATA_DIR/users/{user}/threads/{thread}{path}"}
    for mount in (MEMORIES, UPLOADS):
        if paths.within(path, mount):
            return {"kind": "store", "namespace": ["users", user, mount[1:]], "key": paths.below(mount, path)}
    return {"kind": "thread", "thread_id": thread, "key": path}


def _real_path(remote: Remote, path: str, me: dict[str, Any], data: bytes | None, exists: bool) -> str | None:
    """None unless this machine's settings lead to the very file: the server may have others."""
    from agent import build_backend

    settings = replace(load_settings(), storage=me["storage"])
    backend = build_backend(user=me["user"], thread_id=remote.thread, settings=settings)
    with suppress(FileError, OSError):
        file: Path | None = backend.local(path)
        if file and data is not None:
            return str(file) if file.read_bytes() == data else None
        is_ours = paths.within(path, SKILLS) or backend.scope.user_folder.is_dir()
        return (
            str(file) if file and is_ours and not file.is_file() and (exists or not file.exists()) else None
        )
    return None


def _described(place: Place) -> str:
    if place["kind"] == "store":
        namespace = ", ".join(f'"{label}"' for label in place["namespace"])
        return f"In the store: namespace ({namespace}), key {place['key']}"
    if place["kind"] == "thread":
        return f"In the state of thread {place['thread_id']}: `files`, key {place['key']}"
    return str(place["file"] or f"On the server's disk: {place['on_server']}")
