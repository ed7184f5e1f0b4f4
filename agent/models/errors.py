"""A model's failure as one sentence that says what to do."""

import re

import httpx
from langchain_core import exceptions

_OVERFLOW = re.compile(r"maximum context length|context[ _](length|window|size)|prompt is too long", re.I)
_NO_SUCH_MODEL = re.compile(
    r"\bmodel\b.{0,80}\b(not exist|not found|retired|discontinued)|(unknown|invalid) model|model names", re.I
)
_STATUS_OF = {
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelRateLimitError: 429,
    exceptions.ModelAPIError: 500,
    exceptions.ModelInvalidRequestError: 400,
}
_UNREACHABLE = (exceptions.ModelConnectionError, exceptions.ModelTimeoutError, httpx.TransportError)

_ANY_PROVIDER = {
    "who": "The model's provider",
    "key": "the provider's API key",
    "url": "the provider's base URL",
    "models": "a model that it offers",
    "account": "the account",
}
_DEEPSEEK = {
    "who": "DeepSeek",
    "key": "DEEPSEEK_API_KEY",
    "url": "DEEPSEEK_API_BASE",
    "models": "deepseek-flash or deepseek-v4-pro",
    "account": "the account at https://platform.deepseek.com",
}

_WRONG_MODEL = "{who} does not offer this model, which may be retired; set DEEPSHELF_MODEL to {models}."
_TOO_LONG = "The conversation is too long for the model; send less at once or start a new thread."
_NO_CONNECTION = "{who} could not be reached; check the network and {url}, then send the message again."
_DOWN = "{who} is overloaded or down ({status}); send the message again in a few minutes."
_REFUSED = "{who} refused the request ({status}: {detail}); change it, or go on in a new thread."
_BY_STATUS = {
    401: "{who} rejected the key; set {key} to a valid one and restart the server.",
    402: "{who} reports an empty balance; top up {account}, then send the message again.",
    403: "{who} denied access ({detail}); check {key} and {url}.",
    404: "{who} has no such endpoint or model; check {url} and DEEPSHELF_MODEL.",
    429: "{who} is limiting the rate of requests (429); wait a minute, then send the message again.",
}


# The server shows clients the message of a RuntimeError; most other types become "An internal error".
class ModelError(RuntimeError, exceptions.ModelError):
    """The model could not answer. The message says what to do."""

    def __init__(self, message: str, *, is_retryable: bool = False) -> None:
        super().__init__(message)
        self.is_retryable = is_retryable


class ModelOverflowError(ModelError, exceptions.ContextOverflowError):
    """The request does not fit the model's window."""


class ModelRefusedError(ModelError):
    """The service will not take something in this request."""


def explain(error: BaseException) -> ModelError | None:
    """What to tell the client about an error from any provider, or None if it is not a provider's."""
    return _explain(error, _ANY_PROVIDER)


def explain_deepseek(error: BaseException) -> ModelError | None:
    return _explain(error, _DEEPSEEK)


def _explain(error: BaseException, words: dict[str, str]) -> ModelError | None:
    if isinstance(error, ModelError):
        return error
    if isinstance(error, _UNREACHABLE):
        return ModelError(_NO_CONNECTION.format(**words), is_retryable=True)
    status, detail = _status(error), _detail(error)
    if isinstance(error, exceptions.ContextOverflowError) or (status == 400 and _OVERFLOW.search(detail)):
        return ModelOverflowError(_TOO_LONG)
    if status is None:
        return None
    if status in (400, 404) and _NO_SUCH_MODEL.search(detail):
        sentence = _WRONG_MODEL
    else:
        sentence = _BY_STATUS.get(status, _DOWN if status >= 500 else _REFUSED)
    return (ModelRefusedError if sentence == _REFUSED else ModelError)(
        sentence.format(status=status, detail=detail[:200].rstrip("."), **words),
        is_retryable=status == 429 or status >= 500,
    )


def _status(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return status
    return next((code for kind, code in _STATUS_OF.items() if isinstance(error, kind)), None)


def _detail(error: BaseException) -> str:
    body = getattr(error, "body", None)
    message = body.get("message") if isinstance(body, dict) else None
    return " ".join(str(message or error).split())
