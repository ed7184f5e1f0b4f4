"""The chat model: which one is used, what it can do, and what its failures mean."""

from agent.models.errors import ModelError, ModelRefusedError, explain
from agent.models.factory import answering_model, build_model, cache_user, context_window, takes_images
from agent.models.replies import unfinished

__all__ = [
    "ModelError",
    "ModelRefusedError",
    "answering_model",
    "build_model",
    "cache_user",
    "context_window",
    "explain",
    "takes_images",
    "unfinished",
]
