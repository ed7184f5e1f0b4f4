"""Moving and renaming."""

from pydantic import BaseModel, Field

from agent.api.access import OwnFiles, ThreadId, reach
from agent.api.caller import Caller
from agent.api.routing import new_router
from agent.vfs import paths

router = new_router("Files")


class MoveRequest(BaseModel):
    source: str = Field(description="A file or a folder.")
    destination: str = Field(description="Its full new path.")


class Moved(BaseModel):
    moved: dict[str, str] = Field(description="Each file's old and new path.")


@router.post("/move")
async def move_files(
    caller: Caller, filesystem: OwnFiles, body: MoveRequest, thread_id: ThreadId = None
) -> Moved:
    """Never replaces: 409 if the destination exists. History goes along while the owner stays the same."""
    named = [paths.normalise(body.source), paths.normalise(body.destination)]
    access = await reach(caller, filesystem, named, thread_id)
    return Moved(moved=await access.change(lambda files: files.move(*named)))
