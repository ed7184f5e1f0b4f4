"""Offers MCP tools at each model call, since a server may come up after the graph was compiled."""

from langchain.agents.middleware import ToolCallRequest

from agent.mcp.servers import McpTools
from agent.middleware.sync_async import AroundModel, AroundTool, Calls, Outcome, Request, Result, ToolCalls


class Mcp(AroundModel, AroundTool):
    def __init__(self, servers: McpTools) -> None:
        self._servers = servers

    async def around(self, request: Request, calls: Calls) -> Outcome:
        servers = self._servers
        tools = servers.listed() if servers.are_listed else await calls.blocking(servers.listed)
        return await calls.onward(request.override(tools=[*request.tools, *tools]))

    async def around_tool(self, request: ToolCallRequest, calls: ToolCalls) -> Result:
        name = request.tool_call["name"]
        if request.tool is None and self._servers.catalogue_of(name):
            request = request.override(tool=await calls.blocking(self._servers.find, name))
        return await calls.onward(request)
