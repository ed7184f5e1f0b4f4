"""Mends a thread's messages before a run."""

import uuid
from typing import Any

from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware
from langchain.agents.middleware import AgentState
from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime


class Repair(PatchToolCallsMiddleware):
    """Answers tool calls that a stopped run left open, and gives every message an id.

    Input such as `("user", "hello")` arrives without one, and summaries and memory notes refer to ids.
    """

    name = "PatchToolCallsMiddleware"

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        patched = super().before_agent(state, runtime)
        messages = patched["messages"][1:] if patched else state["messages"]
        if all(message.id for message in messages):
            return patched
        named = [
            message if message.id else message.model_copy(update={"id": str(uuid.uuid4())})
            for message in messages
        ]
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *named]}
