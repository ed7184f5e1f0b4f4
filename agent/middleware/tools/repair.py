"""Mends a thread's messages before a run."""

import operator
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware
from langchain.agents.middleware import AgentState
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, ToolMessage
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
        messages = patched["messages"][1:] if patched else state["messages"]
        answered = {message.tool_call_id for message in state["messages"] if isinstance(message, ToolMessage)}
        mended, reply = [], AIMessage("")
        for message in messages:
            if isinstance(message, AIMessage):
                reply = message
            elif isinstance(message, ToolMessage):
                message = self._mend_result(message, reply, answered)
            mended.append(message if message.id else message.model_copy(update={"id": str(uuid.uuid4())}))
        if patched is None and all(map(operator.is_, mended, messages)):
            return None
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *mended]}

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await off_loop(self.before_agent, state, runtime)

    def _mend_result(self, result: ToolMessage, reply: AIMessage, answered: set[str]) -> AnyMessage:
        if all(call["id"] != result.tool_call_id for call in (*reply.tool_calls, *reply.invalid_tool_calls)):
            # A result without a call makes the model's service refuse the whole thread.
            return HumanMessage(result.content, id=result.id)
        if result.tool_call_id in answered:
            return result
        if inquire := self._inquiries.get(result.name or ""):
            return result.model_copy(update={"content": inquire(reply, result.tool_call_id)})
        return result.model_copy(
            update={"content": f"Error: {result.text} Check its effect before you repeat it."}
        )
