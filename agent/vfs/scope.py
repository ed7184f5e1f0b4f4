"""Whose files these are, where, and who acts: given outright, or looked up in the run at each call."""

import hashlib
import logging
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.config import get_store
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from agent import servers
from agent.identity import as_user_id
from agent.settings import Settings
from agent.vfs.actor import CURRENT, Actor, Role

logger = logging.getLogger(__name__)


def in_run() -> bool:
    config = var_child_runnable_config.get()
    return config is not None and "checkpoint_ns" in config.get("configurable", {})


class Scope:
    def __init__(
        self,
        settings: Settings,
        store: BaseStore | None,
        user: str | None,
        thread_id: str | None,
        *,
        files: dict[str, Any] | None = None,
        name: str | None = None,
        actor: Actor | None = None,
    ) -> None:
        self.settings = settings
        # A snapshot of the thread's `files`, for use outside a run.
        self.files = files
        self._store = store
        self._user = None if user is None else as_user_id(user)
        self._name = name or (user if user != self._user else None)
        self._thread_id = thread_id
        self._actor = actor

    @property
    def store(self) -> BaseStore:
        if self._store is not None:
            return self._store
        store: BaseStore | None = get_store() if in_run() else None
        return self._stand_in if store is None else store

    @property
    def lacks_servers_store(self) -> bool:
        """On a server, a thread that has no run would write to a stand-in that nobody reads."""
        return self._store is None and not in_run() and (servers.is_local() or servers.is_deployment())

    @cached_property
    def _stand_in(self) -> BaseStore:
        if self.settings.storage != "disk":
            logger.warning(
                "No store was given, so /memories lasts only as long as this process. Pass store=."
            )
        return InMemoryStore()

    @property
    def user(self) -> str:
        return self._user or (servers.current_user() if in_run() else servers.run_user(None))

    @property
    def thread_id(self) -> str | None:
        config = var_child_runnable_config.get() or {}
        thread_id = self._thread_id or config.get("configurable", {}).get("thread_id")
        return None if thread_id is None else str(thread_id)

    @property
    def name(self) -> str | None:
        """As the user signed in, where the run or the request says."""
        config = var_child_runnable_config.get() or {}
        signed_in = None if self._user else config.get("configurable", {}).get("langgraph_auth_user")
        name = self._name or getattr(signed_in, "display_name", None)
        return None if name == self.user else name

    @property
    def actor(self) -> Actor:
        """Outside our guard: the assistant in a run, but for a graph's own code that was given its user."""
        current = CURRENT.get()
        # A view that was made for the user acts as them, also inside a tool.
        if self._actor and not (current and Role.USER in current.role):
            return self._actor
        if current:
            return current
        metadata = (var_child_runnable_config.get() or {}).get("metadata", {})
        is_given = self._user is not None or self._store is not None
        is_program = not in_run() or (is_given and metadata.get("langgraph_node") != "tools")
        role = Role.PROGRAM if is_program else Role.ASSISTANT | Role.FRAMEWORK
        return Actor(role, change=str(metadata["run_id"]) if metadata.get("run_id") else None)

    @property
    def author(self) -> str:
        return "assistant" if in_run() and self._actor is None else "user"

    @property
    def user_folder(self) -> Path:
        return self.settings.data_dir / "users" / self.user

    @property
    def thread_folder(self) -> Path:
        return self.folder_of(self.thread_id or "no-thread")

    def folder_of(self, name: str) -> Path:
        """A thread's, by its id."""
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            # In library use a thread id is any text, and some file systems ignore case.
            name = "~" + hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:32]
        return self.user_folder / "threads" / name
