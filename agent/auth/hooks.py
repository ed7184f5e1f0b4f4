"""Joins a way to sign in to the rules on who reaches what."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langgraph_sdk import Auth

from agent.auth.credentials import as_text, is_name, known_as, refusal
from agent.auth.resources import deny, own_assistants, own_only
from agent.auth.store import own_memories_only, own_thread_with_vectors
from agent.servers.hook import RuledAuth

Identify = Callable[[Mapping[Any, Any]], Awaitable[Auth.types.MinimalUserDict]]


def build_auth(authenticate: Callable[[dict[str, str]], Awaitable[str | None]]) -> Auth:
    """An `Auth` for `auth.path` in `langgraph.json`: your sign-in, with Deepshelf's ids and rules.

    Args:
        authenticate: From a request's headers, by lower-case name, to the user's name. To refuse, it returns
            None or raises `Auth.exceptions.HTTPException`.
    """

    async def identify(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
        name = await authenticate(as_text(headers))
        if not name:
            raise refusal("Sign in: this server does not know who you are.")
        if not is_name(name):
            raise refusal("The function given to build_auth must return the user's name, as text.")
        return known_as(name)

    return with_rules(identify)


def with_rules(identify: Identify) -> RuledAuth:
    auth = RuledAuth()
    auth.identify = identify
    auth.authenticate(identify)
    auth.on(deny)
    auth.on.threads(own_only)
    auth.on.threads.delete(own_thread_with_vectors)
    auth.on.crons(own_only)
    auth.on.assistants(own_assistants)
    auth.on.store(own_memories_only)
    return auth
