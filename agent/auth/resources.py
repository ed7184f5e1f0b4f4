"""What a signed-in user may do with threads, runs, crons and assistants."""

from typing import Any

from langgraph_sdk import Auth

from agent.servers.users import NoUserError, run_user


def forbidden(detail: str) -> Auth.exceptions.HTTPException:
    return Auth.exceptions.HTTPException(403, detail)


def owner_of(ctx: Auth.types.AuthContext) -> str:
    try:
        return run_user(ctx.user)
    except NoUserError as error:
        raise forbidden(str(error)) from error


async def deny(ctx: Auth.types.AuthContext, value: Any) -> None:
    """Whatever a later platform adds is closed until it has a rule here."""
    raise forbidden(f"This server does not allow {ctx.action} on {ctx.resource}.")


async def own_only(ctx: Auth.types.AuthContext, value: Any) -> dict[str, Any]:
    mine = {"owner": owner_of(ctx)}
    if any((part or {}).get("webhook") for part in (value, value.get("kwargs"), value.get("payload"))):
        raise forbidden("Webhooks are off: they would let a user make this server call any address.")
    if ctx.action in ("create", "create_run", "update"):
        # On updates too, or a thread could be handed to someone else. The server keeps this very dict.
        if isinstance(value.get("metadata"), dict):
            value["metadata"].update(mine)
        elif ctx.action != "update":
            value["metadata"] = dict(mine)
    return mine


async def read_assistants_only(ctx: Auth.types.AuthContext, value: Any) -> None:
    owner_of(ctx)
    if ctx.action not in ("read", "search"):
        raise forbidden("The assistant is shared. To change it for yourself, edit /memories/instructions.md.")
