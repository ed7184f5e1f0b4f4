"""Runs the filesystem's blocking calls for async callers."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from functools import partial
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

P = ParamSpec("P")
T = TypeVar("T")

# Not the loop's own executor: writers waiting for a lock would fill it, and the store needs it too.
_EXECUTOR = ThreadPoolExecutor(max_workers=128, thread_name_prefix="deepshelf-files")
_SHARE: ContextVar[asyncio.Semaphore | None] = ContextVar("share", default=None)
_shares: "WeakValueDictionary[Hashable, asyncio.Semaphore]" = WeakValueDictionary()


def share_of(key: Hashable, size: int) -> asyncio.Semaphore:
    """The same for everyone with this key, for as long as anyone has it."""
    return _shares.setdefault(key, asyncio.Semaphore(size))


def keep_to(share: asyncio.Semaphore) -> None:
    """This task's later calls wait for a place in `share`, and take no worker while they wait."""
    _SHARE.set(share)


async def off_loop(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    context = copy_context()
    # What the call starts on the loop must not wait for the place that the call holds.
    context.run(_SHARE.set, None)
    call = partial(context.run, function, *args, **kwargs)
    async with _SHARE.get() or nullcontext():
        return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, call)
