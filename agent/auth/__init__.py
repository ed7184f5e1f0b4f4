"""Sign-in and authorisation, as the `auth` hook of `langgraph.json`."""

from agent.auth.credentials import authenticate
from agent.auth.hooks import with_rules

__all__ = ["auth"]

auth = with_rules(authenticate)
auth.follows_settings = True
