"""Search over the caller's memories and uploads."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from agent.api.access import OwnFiles
from agent.api.routing import new_router
from agent.vfs.workers import off_loop

router = new_router("Files")


class SearchHit(BaseModel):
    path: str
    line: int = Field(description="Where the passage starts, from 1.")
    text: str
    score: float = Field(description="Compares only within one search.")


class SearchHits(BaseModel):
    hits: list[SearchHit]


@router.get("/search")
async def search_files(
    filesystem: OwnFiles,
    q: Annotated[str, Query(description="Words or a question, in Chinese or English.")],
    limit: Annotated[int, Query(ge=1, le=100)] = 8,
) -> SearchHits:
    """The passages that fit best, best first."""
    hits = await off_loop(filesystem.search, q, limit)
    return SearchHits(hits=[SearchHit.model_validate(hit, from_attributes=True) for hit in hits])
