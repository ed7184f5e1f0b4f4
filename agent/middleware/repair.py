"""Mends a thread's messages before a run."""

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware
from langchain.agents.middleware import AgentState
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime

from agent.vfs.workers import off_loop

# From a reply and the id of one of its calls to what became of that call.
Inquiry = Callable[[AIMessage, str], str]


class Repair(PatchToolCallsMiddleware):
    """Answers tool calls that a stopped run left open, and gives every message an id.

    Input such as `("user", "hello")` arrives without one, and summaries and memory notes refer to ids.
    """

    name = "PatchToolCallsMiddleware"

    def __init__(self, inquiries: Mapping[str, Inquiry]) -> None:
        """`inquiries` is for tools that may have had their effect: "did not complete" invites a repeat."""
        self._inquiries = inquiries

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        patched = super().before_agent(state, runtime)
        if patched is None and all(message.id for message in state["messages"]):
            return None
        answered = {message.tool_call_id for message in state["messages"] if isinstance(message, ToolMessage)}
        mended, reply = [], AIMessage("")
        for message in patched["messages"][1:] if patched else state["messages"]:
            changes = {"id": message.id or str(uuid.uuid4())}
            if isinstance(message, AIMessage):
                reply = message
            elif isinstance(message, ToolMessage) and message.tool_call_id not in answered:
                inquire = self._inquiries.get(message.name or "")
                changes["content"] = (
                    inquire(reply, message.tool_call_id) if inquire else f"Error: {message.text}"
                )
            mended.append(message.model_copy(update=changes))
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *mended]}

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await off_loop(self.before_agent, state, runtime)
