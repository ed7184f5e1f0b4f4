"""Offers MCP tools at each model call, since a server may come up after the graph was compiled."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from agent.mcp.servers import McpTools
from agent.middleware.sync_async import AroundModel, Calls, Outcome, Request
from agent.vfs.workers import off_loop

Result = ToolMessage | Command[Any]


class Mcp(AroundModel):
    def __init__(self, servers: McpTools) -> None:
        self._servers = servers

    async def around(self, request: Request, calls: Calls) -> Outcome:
        servers = self._servers
        tools = servers.listed() if servers.are_listed else await calls.blocking(servers.listed)
        return await calls.onward(request.override(tools=[*request.tools, *tools]))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if self._is_mcp(request):
            request = request.override(tool=self._servers.find(request.tool_call["name"]))
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if self._is_mcp(request):
            request = request.override(tool=await off_loop(self._servers.find, request.tool_call["name"]))
        return await handler(request)

    def _is_mcp(self, request: ToolCallRequest) -> bool:
        return request.tool is None and self._servers.catalogue_of(request.tool_call["name"]) is not None
