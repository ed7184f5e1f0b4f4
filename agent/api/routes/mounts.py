"""The mount table, as the caller has it."""

from pydantic import BaseModel, Field

from agent.api.access import OwnFiles
from agent.api.routing import new_router

router = new_router("Files")


class MountInfo(BaseModel):
    path: str = Field(description="Ends in `/`.")
    about: str
    owner: str = Field(description="deployment, team, user or thread. A thread's needs ?thread_id=.")
    writable: bool = Field(description="By the caller.")
    deletable: bool
    history: bool
    searchable: bool


class Mounts(BaseModel):
    mounts: list[MountInfo]


@router.get("/mounts")
async def list_mounts(filesystem: OwnFiles) -> Mounts:
    """The folders that the caller reaches, and what each is."""
    role = filesystem.scope.actor.role
    found = [
        MountInfo(
            path=f"{path}/",
            about=mount.about,
            owner=mount.owner,
            writable=mount.allows(role, "write"),
            deletable=mount.allows(role, "delete"),
            history=mount.history,
            searchable=mount.searchable,
        )
        for path, mount in filesystem.mounts.items()
        if mount.is_listed
    ]
    return Mounts(mounts=found)
