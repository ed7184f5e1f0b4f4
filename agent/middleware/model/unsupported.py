"""deepagents' check for attachments that a model cannot take, spared the messages that are plain text."""

from typing import Any, cast

from deepagents.middleware.unsupported_content import UnsupportedContentMiddleware
from langchain_core.messages import AnyMessage

from agent.middleware.sync_async import AroundModel, Calls, Outcome, Request, Response

_STOCK: UnsupportedContentMiddleware[Any, Any] = UnsupportedContentMiddleware()


class Unsupported(AroundModel):
    """The stock one parses every message at every call, which is a tenth of a long thread's turn."""

    name = _STOCK.name
    trace_policy = _STOCK.trace_policy

    async def around(self, request: Request, calls: Calls) -> Outcome:
        if blocks := [message for message in request.messages if not isinstance(message.content, str)]:
            passed = _STOCK.wrap_model_call(
                request.override(messages=blocks), lambda it: Response([*it.messages])
            )
            checked = iter(cast(list[AnyMessage], passed.result))
            messages = [each if isinstance(each.content, str) else next(checked) for each in request.messages]
            request = request.override(messages=messages)
        return await calls.onward(request)
