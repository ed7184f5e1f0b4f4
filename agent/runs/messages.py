"""Which messages a thread can hold, and a model can be sent."""

from typing import Any, NotRequired

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict


class _Call(TypedDict):
    name: str
    id: str


class _Extras(TypedDict):
    """The free-form fields that LangChain, deepagents or our middleware act on."""

    tool_calls: NotRequired[list[dict[str, Any]] | None]
    function_call: NotRequired[dict[str, Any] | None]
    reasoning_content: NotRequired[str | None]
    model_provider: NotRequired[str | None]
    lc_evicted_to: NotRequired[str | None]
    deepshelf_model_calls: NotRequired[int]


_CALLS, _EXTRAS = TypeAdapter(list[_Call]), TypeAdapter(_Extras)


def to_message(given: Any) -> BaseMessage:
    """Raises ValueError with the cause, where LangChain raises any of several types."""
    try:
        return convert_to_messages([given])[0]
    except Exception as error:
        raise ValueError(cause(error)) from error


def why_malformed(message: BaseMessage) -> str | None:
    """What LangChain let into this message, and would stumble over at every later model call."""
    try:
        _EXTRAS.validate_python(message.additional_kwargs, strict=True)
        _EXTRAS.validate_python(message.response_metadata, strict=True)
        if isinstance(message, AIMessage):
            _CALLS.validate_python([*message.tool_calls, *message.invalid_tool_calls], strict=True)
            if len({call["id"] for call in message.tool_calls}) < len(message.tool_calls):
                return "two of its tool calls have the same id"
        for block in message.content_blocks if isinstance(message.content, list) else ():
            if block["type"] == "text" and not isinstance(block.get("text"), str):
                return "a text block has no text"
    except Exception as error:
        return cause(error)
    return None


def cause(error: Exception) -> str:
    """Short, since such errors quote the input."""
    if isinstance(error, ValidationError):
        first = error.errors(include_input=False)[0]
        return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))[:200]
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    return str(error).partition("\n")[0][:200].rstrip(".")
