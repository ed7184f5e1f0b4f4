"""The private parts of the local server that this folder uses."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

Record = dict[str, Any]


def table(name: str) -> list[Record]:
    """The live list of `threads`, `runs`, `crons` or `assistants`. Do not keep it: the server replaces it."""
    records: list[Record] = import_module("langgraph_runtime_inmem.database").GLOBAL_STORE[name]
    return records


def to_json(value: object) -> bytes:
    dump: Callable[[object], bytes] = import_module("langgraph_api.serde").json_dumpb
    return dump(value)
