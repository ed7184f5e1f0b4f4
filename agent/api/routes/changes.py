"""What each turn or request did to files with a history, and taking it back."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel

from agent.api.access import OwnFiles
from agent.api.routing import new_router
from agent.vfs.changes import Change
from agent.vfs.workers import off_loop

router = new_router("Files")


class Changes(BaseModel):
    changes: list[Change]


@router.get("/changes")
async def list_changes(
    filesystem: OwnFiles,
    thread_id: Annotated[
        str | None, Query(pattern=r"^[\w-]{1,128}$", description="Only this thread's.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Changes:
    """Newest first, the caller's teams' among them."""
    return Changes(changes=await off_loop(filesystem.changes, thread_id, limit))


@router.post("/changes/{change_id}/undo")
async def undo_change(filesystem: OwnFiles, change_id: str) -> Change:
    """Reverts it as a new change. 409, naming the files, if a later change is in the way."""
    return await off_loop(filesystem.undo, change_id)
