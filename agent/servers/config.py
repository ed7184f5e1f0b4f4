"""`langgraph.json`, for a server that is started from any folder."""

import json
from pathlib import Path
from typing import Any

from agent.settings import BUNDLED

# The folder that holds the `agent` package: the checkout, or site-packages.
_ROOT = Path(__file__).resolve().parents[2]


def server_config() -> dict[str, Any]:
    """The graphs, auth and http sections, with their paths made absolute."""
    config = json.loads((BUNDLED / "langgraph.json").read_bytes())
    return {
        "graphs": {name: _absolute(path) for name, path in config["graphs"].items()},
        "auth": config["auth"] | {"path": _absolute(config["auth"]["path"])},
        "http": config["http"] | {"app": _absolute(config["http"]["app"])},
    }


def _absolute(path: str) -> str:
    return f"{_ROOT.as_posix()}/{path.removeprefix('./')}" if path.startswith("./") else path
