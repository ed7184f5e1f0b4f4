"""Gives an app what the server around it lacks."""

from fastapi import FastAPI

from agent.servers.platform import is_embedded
from agent.settings import Settings


def adapt(app: FastAPI, settings: Settings) -> None:
    """Call this before adding middleware that must see a request first."""
    if is_embedded():
        from agent.servers.local.records import SavedRecords

        records = SavedRecords(settings.data_dir)
        app.router.lifespan_context = records.lifespan
        app.add_middleware(records.middleware)
