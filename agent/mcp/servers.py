"""Lists and calls the servers' tools. Each call has a connection of its own, so users share no session."""

import asyncio
import hashlib
import logging
import re
import threading
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from agent.mcp.config import JOINT, Server

logger = logging.getLogger(__name__)

# How long a run waits for a server's first list of tools, and how soon a server that failed is asked again.
WAIT_SECONDS = 10
RETRY_SECONDS = 30
_NAME_LENGTH = 64


class Catalogue:
    """One server's tools. They are listed at first use, and kept, so that the prompt stays the same."""

    def __init__(self, name: str, server: Server) -> None:
        self.name, self.server = name, server
        self.tools: dict[str, BaseTool] | None = None
        self.problem = "it has not answered yet"
        self._lock = threading.Lock()
        self._asked = threading.Event()
        self._wait_until: float | None = None
        self._retry_at = 0.0

    def start(self) -> None:
        """Asks for the tools in the background, unless it has them or is not due."""
        with self._lock:
            if self.tools is not None or time.monotonic() < self._retry_at:
                return
            self._retry_at = float("inf")
            self._wait_until = self._wait_until or time.monotonic() + WAIT_SECONDS
        threading.Thread(target=self._list, name=f"mcp-{self.name}", daemon=True).start()

    def wait(self) -> None:
        """Only the first asking is waited for, so that a server that hangs does not slow every run."""
        self._asked.wait(max(0, (self._wait_until or 0) - time.monotonic()))

    async def fetch(self) -> dict[str, BaseTool]:
        # Imported late: it takes half a second, and most deployments have no MCP server.
        from langchain_mcp_adapters.tools import load_mcp_tools

        async with self._answering():
            found = await load_mcp_tools(None, connection=self.server.connection)
        return {tool.name: tool for tool in map(self._guarded, sorted(found, key=lambda tool: tool.name))}

    def needs_approval(self, name: str) -> bool:
        exempt = self.server.auto_approve
        return not exempt if isinstance(exempt, bool) else name not in map(self._full_name, exempt)

    def _list(self) -> None:
        try:
            self.tools = asyncio.run(self.fetch())
        except Exception as error:
            self.problem = str(error)
            logger.warning("%s Its tools are left out until it answers.", error)
        finally:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._asked.set()

    def _guarded(self, tool: Any) -> BaseTool:
        async def call(**arguments: Any) -> Any:
            async with self._answering(" Check the call's effect before you repeat it."):
                return await tool.coroutine(**arguments)

        def call_blocking(**arguments: Any) -> Any:
            return asyncio.run(call(**arguments))

        changes = {"name": self._full_name(tool.name), "coroutine": call, "func": call_blocking}
        assert isinstance(tool, StructuredTool)
        return tool.model_copy(update=changes)

    def _full_name(self, name: str) -> str:
        """Models' services refuse a whole request over one name that is long or has other characters."""
        full = f"{self.name}{JOINT}{name}"
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", full)
        if plain == full and len(full) <= _NAME_LENGTH:
            return full
        return f"{plain[: _NAME_LENGTH - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"

    @asynccontextmanager
    async def _answering(self, advice: str = "") -> AsyncIterator[None]:
        seconds = self.server.timeout
        try:
            async with asyncio.timeout(seconds):
                yield
        except ToolException:
            raise
        except TimeoutError as error:
            raise ToolException(
                f"The MCP server {self.name} did not answer in {seconds:g} s.{advice}"
            ) from error
        except Exception as error:
            raise ToolException(f"The MCP server {self.name} failed ({_cause(error)}).{advice}") from error


class McpTools:
    def __init__(self, servers: Mapping[str, Server]) -> None:
        self._catalogues = {name: Catalogue(name, server) for name, server in servers.items()}

    @property
    def are_listed(self) -> bool:
        return all(each.tools is not None for each in self._catalogues.values())

    def listed(self) -> list[BaseTool]:
        """Those of the servers that answer. It may block, unless they `are_listed`."""
        for catalogue in self._catalogues.values():
            catalogue.start()
        for catalogue in self._catalogues.values():
            catalogue.wait()
        return [tool for each in self._catalogues.values() for tool in (each.tools or {}).values()]

    def catalogue_of(self, name: str) -> Catalogue | None:
        """By the name alone, so that it holds while the server is down."""
        server, joint, _ = name.partition(JOINT)
        return self._catalogues.get(server) if joint else None

    def needs_approval(self, name: str) -> bool:
        return (catalogue := self.catalogue_of(name)) is not None and catalogue.needs_approval(name)

    def find(self, name: str) -> BaseTool:
        """It may block, as `listed` does."""
        catalogue = self.catalogue_of(name)
        assert catalogue
        catalogue.start()
        catalogue.wait()
        if catalogue.tools is None:
            raise ToolException(f"{name} was not run, because its server cannot be used: {catalogue.problem}")
        if name not in catalogue.tools:
            raise ToolException(f"The MCP server {catalogue.name} has no tool {name}.")
        return catalogue.tools[name]


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    # An HTTP error's text has the address, which may hold a key.
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else f"{type(error).__name__}: {str(error)[:200]}".removesuffix(": ")
