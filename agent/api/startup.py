"""An app with no routes yet, set up to behave the same on every server."""

from importlib.metadata import version

from fastapi import FastAPI, HTTPException
from fastapi.exception_handlers import http_exception_handler

from agent.api.gate import Gate
from agent.api.request_limits import RequestLimits
from agent.servers.adapt import adapt
from agent.servers.config import server_config
from agent.settings import load_settings


def new_app() -> FastAPI:
    # A bad setting stops the server now, rather than failing each request.
    settings = load_settings()
    app = FastAPI(title="Deepshelf", version=version("deepshelf"))
    adapt(app, settings)
    app.add_middleware(RequestLimits, only_our_graph=len(server_config()["graphs"]) == 1)
    app.add_middleware(Gate, origins=server_config()["http"].get("cors", {}).get("allow_origins", []))
    # Aegra would otherwise put in its own handler, whose errors have no `detail`.
    app.exception_handler(HTTPException)(http_exception_handler)
    return app
