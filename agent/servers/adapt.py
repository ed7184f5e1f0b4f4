"""Gives the server around an app what it lacks: a fair queue, safe deletion and, for `serve`, storage."""

from fastapi import FastAPI

from agent.servers.aegra.install import adapt_aegra
from agent.servers.local.install import adapt_development_server, adapt_embedded_server
from agent.servers.platform import is_aegra, is_development_server, is_embedded, lock_url
from agent.settings import Settings


def adapt(app: FastAPI, settings: Settings) -> None:
    """Call this before adding middleware that must see a request first."""
    if is_embedded():
        adapt_embedded_server(app, settings)
    elif is_development_server():
        adapt_development_server(settings)
    elif is_aegra():
        adapt_aegra(app, settings)
    else:
        # The first call tries to connect, which no request should wait for.
        lock_url(settings)
