"""The private parts of Aegra that this folder uses, each named once."""

from pkgutil import resolve_name
from typing import Any

# They import it by name, so each has to be told.
CREATE_RUN = tuple(
    f"aegra_api.{module}:_prepare_run"
    for module in ("api.runs", "api.crons", "services.cron_scheduler", "services.event_streaming.commands")
)
CLAIM_RUN = "aegra_api.services.worker_executor:_acquire_and_load"
EXECUTOR = "aegra_api.services.executor:executor"
STREAMS = "aegra_api.services.streaming_service:streaming_service"
DATABASE = "aegra_api.core.database:db_manager"
REDIS = "aegra_api.core.redis_manager:redis_manager"
SETTINGS = "aegra_api.settings:settings"

# A user's threads and crons, for `servers/resources/`.
GET_STATE = "aegra_api.api.threads:get_thread_state"
USER = "aegra_api.models.auth:User"
SESSIONS = "aegra_api.core.orm:_get_session_maker"
GRAPHS = "aegra_api.services.langgraph_service:get_langgraph_service"
CRONS = "aegra_api.services.cron_service:CronService"
NEW_CRON = "aegra_api.models.crons:CronCreate"
CRON_UPDATE = "aegra_api.models.crons:CronUpdate"
FIRE_CRON = "aegra_api.services.cron_scheduler:CronScheduler._fire_cron"
CREATE_CRON_RUN = "aegra_api.services.cron_scheduler:_prepare_run"
CREATE_CRON = "aegra_api.api.crons:_create_cron_atomic"
CHECK_CRON_EXPRESSION = "aegra_api.services.cron_service:_is_valid_schedule"
FIND_ZONE = "aegra_api.services.cron_service:_resolve_timezone"
NEXT_CRON_TIME = "aegra_api.services.cron_service:_compute_next_run"

# Not called from here, but this folder counts on what they do.
RELIED_ON = (
    "aegra_api.services.run_preparation:_prepare_run",
    "aegra_api.services.worker_executor:WorkerExecutor",
    "aegra_api.services.run_executor:_build_run_config",
    "aegra_api.models.run_job:RunExecution",
    "aegra_api.services.streaming_service:StreamingService.cancel_run",
    "aegra_api.services.run_cleanup:delete_thread_by_id",
    "aegra_api.api.threads:delete_thread",
    "aegra_api.api.threads:update_thread_state",
    "aegra_api.core.database:DatabaseManager",
    "aegra_api.core.orm:Run",
    "aegra_api.core.orm:Thread",
    "aegra_api.core.orm:Cron",
    "psycopg_pool.pool_async:AsyncConnectionPool._check_connection",
)


def pool() -> Any:
    """Its connections commit each statement, and give rows as dicts."""
    return resolve_name(DATABASE).lg_pool


async def query(statement: str, **values: object) -> list[dict[str, Any]]:
    async with pool().connection() as connection:
        rows: list[dict[str, Any]] = await (await connection.execute(statement, values)).fetchall()
    return rows


def redis() -> Any:
    return resolve_name(REDIS).get_client()


def settings() -> Any:
    return resolve_name(SETTINGS)
