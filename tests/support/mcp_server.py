"""An MCP server: over stdio, or with a port as its argument, over HTTP on loopback."""

import asyncio
import os
import sys

from mcp.server.fastmcp import Context, FastMCP

port = int(sys.argv[1]) if sys.argv[1:] else None
server = FastMCP("desk", host="127.0.0.1", port=port or 0, log_level="ERROR")


@server.tool()
def book(room: str, people: int) -> str:
    """Books a room."""
    return f"{room} is booked for {people}."


@server.tool(name="who.am/i")
def whoami(context: Context) -> str:
    """Tells the key that it was given."""
    request = context.request_context.request
    return request.headers["x-key"] if request else os.environ["KEY"]


@server.tool()
def fail() -> str:
    """Raises."""
    raise ValueError("the diary is locked")


@server.tool()
async def hang() -> str:
    """Never answers."""
    await asyncio.Event().wait()


server.run("streamable-http" if port else "stdio")
