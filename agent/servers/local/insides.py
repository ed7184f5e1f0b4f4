"""The private parts of the local server that this folder uses, each named once."""

from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any
from uuid import UUID

Record = dict[str, Any]

_OPS = "langgraph_runtime_inmem.ops"

NEXT_RUNS = f"{_OPS}:Runs.next"
CREATE_RUN = f"{_OPS}:Runs.put"
CANCEL_RUNS = f"{_OPS}:Runs.cancel"
DELETE_RUN = f"{_OPS}:Runs.delete"
END_RUN = f"{_OPS}:Threads.set_joint_status"
AWAIT_CANCELLATION = f"{_OPS}:listen_for_cancellation"
WORK = "langgraph_api.worker:worker"
CHECKPOINT_TRACKER = "langgraph_api.worker:RunCheckpointTracker"
ATTEMPTS = "langgraph_runtime_inmem.database:GLOBAL_RETRY_COUNTER"

CREATE_THREAD = f"{_OPS}:Threads.put"
COPY_THREAD = f"{_OPS}:Threads.copy"
UPDATE_THREAD = f"{_OPS}:Threads.patch"
SET_THREAD_STATE = f"{_OPS}:Threads.set_status"
DELETE_THREAD = f"{_OPS}:Threads.delete"
DELETE_CHECKPOINTS = f"{_OPS}:_delete_checkpoints_for_thread"
FIND_ALLOWED_THREAD = f"{_OPS}:Threads._get_with_filters"

CREATE_CRON = f"{_OPS}:Crons.put"
UPDATE_CRON = f"{_OPS}:Crons.update"
NEXT_CRON_TIME = ("langgraph_api.cron_scheduler:next_cron_date", "langgraph_api.utils:next_cron_date")
GET_USER = "langgraph_api.utils:get_auth_ctx"
CHANGE_CRONS_OR_ASSISTANTS = (
    *(f"{_OPS}:Crons.{name}" for name in ("put", "update", "delete", "set_next_run_date")),
    *(f"{_OPS}:Assistants.{name}" for name in ("put", "patch", "delete", "set_latest")),
)

LIST_STATES = f"{_OPS}:Threads.State.list"
ANSWER_ABOUT_THREADS = "langgraph_api.api.threads:ApiResponse"
CHECKPOINTER_ADAPTER = "langgraph_api._checkpointer._adapter:_CustomCheckpointerAdapter"
CHECKPOINTER = "langgraph_api._checkpointer._adapter:get_checkpointer"

# The cloud has these two as well.
MAIN_LOOP = "langgraph_api.asyncio:get_event_loop"
SET_USER = "langgraph_api.utils:set_auth_ctx"

TABLES = "langgraph_runtime_inmem.database:GLOBAL_STORE"
STREAMS = "langgraph_runtime_inmem.inmem_stream:get_stream_manager"
STREAM_MESSAGE = "langgraph_runtime_inmem.inmem_stream:Message"
JSON_DEFAULT = "langgraph_api.serde:default"
TO_JSON = "langgraph_api.serde:json_dumpb"

# Not called by these names, but this folder counts on what they do.
RELIED_ON = (
    f"{_OPS}:Authenticated.handle_event",
    f"{_OPS}:Crons.next",
    "langgraph_runtime_inmem.queue:queue",
    "langgraph_runtime_inmem.database:GlobalStore",
    "langgraph_runtime_inmem.inmem_stream:StreamManager",
    "langgraph.store.sqlite.aio:AsyncSqliteStore._cursor",
)


def are_known() -> bool:
    """The `serve` extra asks for this series. A developer's own `langgraph dev` may be another."""
    return version("langgraph-runtime-inmem").startswith("0.36.")


def table(name: str) -> list[Record]:
    """The live list of `threads`, `runs`, `crons` and so on. Do not keep it: the server replaces it."""
    records: list[Record] = resolve_name(TABLES)[name]
    return records


def find_thread(thread_id: UUID) -> Record | None:
    number = thread_id.int  # compares several times faster than a UUID
    return next((thread for thread in table("threads") if thread["thread_id"].int == number), None)


async def allowed_thread(conn: Any, thread_id: UUID, action: str, ctx: Any) -> Record | None:
    """The thread, if there is one and the sign-in hook lets the caller do this to it."""
    threads = resolve_name(f"{_OPS}:Threads")
    filters = await threads.handle_event(ctx, action, {"thread_id": thread_id})
    thread: Record | None = await resolve_name(FIND_ALLOWED_THREAD)(conn, thread_id, filters)
    return thread


def as_uuid(value: object) -> UUID | None:
    """None for what is no id, which the server refuses in its own words."""
    try:
        return UUID(str(value))
    except ValueError:
        return None


async def as_rows(*rows: Any) -> Any:
    """The server's operations answer with an async iterator."""
    for row in rows:
        yield row


def to_json(value: object) -> bytes:
    dumped: bytes = resolve_name(TO_JSON)(value)
    return dumped
