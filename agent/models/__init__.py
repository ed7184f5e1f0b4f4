"""The chat model: which one is used, what it can do, and what its failures mean."""

from agent.models import reasoning
from agent.models.errors import ModelError, ModelRefusedError, StaleThinkingError, explain
from agent.models.factory import (
    ASSUMED_WINDOW,
    answering_model,
    as_accepted,
    build_model,
    cache_user,
    context_window,
    takes_images,
)
from agent.models.replies import is_long_answer, unfinished

__all__ = [
    "ASSUMED_WINDOW",
    "ModelError",
    "ModelRefusedError",
    "StaleThinkingError",
    "answering_model",
    "as_accepted",
    "build_model",
    "cache_user",
    "context_window",
    "explain",
    "is_long_answer",
    "reasoning",
    "takes_images",
    "unfinished",
]
