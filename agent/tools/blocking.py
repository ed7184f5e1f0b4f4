"""Makes a tool, for `invoke` and `ainvoke`, of a function that uses the filesystem."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from agent import prompts
from agent.vfs.workers import off_loop


def blocking_tool(function: Callable[..., Any]) -> BaseTool:
    @wraps(function)
    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await off_loop(function, *args, **kwargs)

    description = prompts.TOOLS[function.__name__]
    return StructuredTool.from_function(function, coroutine, description=description, handle_tool_error=True)
