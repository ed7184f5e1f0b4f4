"""The history of the caller's memory files."""

from fastapi import Request, Response
from pydantic import BaseModel, Field, StrictInt

from agent.api.access import OwnFiles, VirtualPath
from agent.api.downloads import Conditional, etag
from agent.api.routes.files import SavedFile
from agent.api.routing import new_router
from agent.vfs import paths
from agent.vfs.errors import BadPathError, NotFoundError
from agent.vfs.filesystem import Filesystem
from agent.vfs.memory import Memory
from agent.vfs.workers import off_loop

router = new_router("Files")


class FileRevision(BaseModel):
    id: int
    at: str
    author: str = Field(description="assistant, user or external")
    thread_id: str | None
    operation: str = Field(description="write, edit, delete, restore or adopt")
    size: int


class DeletedFile(BaseModel):
    path: str
    at: str


class FileHistory(BaseModel):
    revisions: list[FileRevision]
    deleted: list[DeletedFile] = Field(default=[], description="Only for a folder.")


class RestoreRequest(BaseModel):
    restore: StrictInt = Field(description="The revision's id.")


@router.get("/revisions/{path:virtual}", response_model_exclude_unset=True)
async def list_revisions(request: Request, filesystem: OwnFiles, path: VirtualPath) -> FileHistory:
    """A file's revisions, or the deleted files below a folder that can be restored. Newest first."""
    return await off_loop(_history, filesystem, path, request.path_params["path"].endswith("/"))


@router.post("/revisions/{path:virtual}")
async def restore_revision(
    response: Response, filesystem: OwnFiles, path: VirtualPath, body: RestoreRequest, conditions: Conditional
) -> SavedFile:
    """Makes an old text current, as a new revision."""
    file = await off_loop(filesystem.restore, path, body.restore, conditions.expect)
    response.headers["ETag"] = tag = etag(file.version)
    return SavedFile(path=path, size=len(file.data), etag=tag, note=file.note, problem=file.problem)


def _history(filesystem: Filesystem, path: str, names_folder: bool) -> FileHistory:
    if names_folder or path in (paths.ROOT, Memory.root):
        return FileHistory(revisions=[], deleted=_deleted(filesystem, path))
    try:
        revisions = filesystem.history(path)
    except NotFoundError:
        if not (deleted := _deleted(filesystem, path)) and not filesystem.walk(path):
            raise
        return FileHistory(revisions=[], deleted=deleted)
    return FileHistory(revisions=[FileRevision.model_validate(vars(each)) for each in revisions])


def _deleted(filesystem: Filesystem, folder: str) -> list[DeletedFile]:
    if folder != paths.ROOT and filesystem.mount_of(folder).path != Memory.root:
        raise BadPathError(folder, "has no history: only files in /memories/ do.")
    found = [
        DeletedFile(path=Memory.root + entry.path, at=entry.modified_at)
        for entry in filesystem.memory.listing().deleted()
        if paths.within(Memory.root + entry.path, folder)
    ]
    return sorted(found, key=lambda file: file.at, reverse=True)
