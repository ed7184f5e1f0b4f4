"""Puts our code around a server's own function, where the server offers no hook."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any


def wrap(name: str, wrapper: Callable[..., Any]) -> None:
    """Calls of `module:Class.function` go to `wrapper`, with the original as the first argument."""
    module, _, path = name.partition(":")
    inside, _, attribute = path.rpartition(".")
    owner = resolve_name(f"{module}:{inside}")
    wrapped = partial(wrapper, getattr(owner, attribute))
    setattr(owner, attribute, staticmethod(wrapped) if isinstance(owner, type) else wrapped)
