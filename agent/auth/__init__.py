"""Sign-in and authorisation, as the `auth` hook of `langgraph.json`."""

from langgraph_sdk import Auth

from agent.auth.credentials import authenticate
from agent.auth.resources import deny, own_only, read_assistants_only
from agent.auth.store import own_memories_only

__all__ = ["auth"]

auth = Auth()
auth.authenticate(authenticate)
auth.on(deny)
auth.on.threads(own_only)
auth.on.crons(own_only)
auth.on.assistants(read_assistants_only)
auth.on.store(own_memories_only)
