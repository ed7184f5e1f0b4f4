"""Gives the model short tool schemas, each worked out once instead of at every call."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent import prompts
from agent.middleware.sync_async import AroundModel, Calls, Outcome, Request

_OURS = {*prompts.TOOLS, "task"}


class Schemas(AroundModel):
    def __init__(self, descriptions: Mapping[str, str], theirs: set[str]) -> None:
        """`theirs` names the caller's own tools, which keep their schemas even under one of our names."""
        self._descriptions = descriptions
        self._theirs = theirs
        self._schemas: dict[str, dict[str, Any]] = {}

    async def around(self, request: Request, calls: Calls) -> Outcome:
        tools = [self._schema(tool) if isinstance(tool, BaseTool) else tool for tool in request.tools]
        return await calls.onward(request.override(tools=tools))

    def _schema(self, tool: BaseTool) -> BaseTool | dict[str, Any]:
        description = self._descriptions.get(tool.name)
        if tool.name in self._theirs or tool.name not in _OURS:
            return tool.model_copy(update={"description": description}) if description else tool
        if tool.name not in self._schemas:
            schema = convert_to_openai_tool(tool)
            schema["function"]["description"] = description or prompts.TOOLS.get(tool.name, tool.description)
            # The tool's description covers its arguments.
            for argument in schema["function"]["parameters"]["properties"].values():
                argument.pop("description", None)
            self._schemas[tool.name] = schema
        return self._schemas[tool.name]
