"""Writes messages as JSON without pydantic's walk. The server writes a whole thread at each step of a run."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage


def fields_of(original: Any, value: Any) -> Any:
    """The server calls this again for whatever in the fields is not JSON yet."""
    if type(value) in (AIMessage, HumanMessage, ToolMessage) and not value.__pydantic_extra__:
        return value.__dict__
    return original(value)
