"""The actor of a tool call, made from the thread's state, and what the call leaves for later ones."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from threading import Event
from typing import Any

from deepagents.middleware.filesystem import FilesystemPermission
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from agent.vfs.actor import CURRENT, Actor, Role
from agent.vfs.read_tracking import Seen, Span


def actor_for(
    state: Mapping[str, Any],
    thread_id: str | None,
    rules: Sequence[FilesystemPermission],
    approved: Collection[str],
    *,
    is_strict: bool,
) -> Actor:
    """A subagent's call is part of its parent's: the same turn, and held to the parent's rules too."""

    def had_seen(path: str, version: str) -> bool:
        told = state.get("memory_told")
        return (
            (bool(told) and state["memory_told"]["known"]["versions"].get(path) == version)
            or any(noted(message, "seen").get(path) == version for message in state["messages"])
            or (parent is not None and parent.seen.knows(path, version))
        )

    def had_read(path: str, version: str) -> Iterator[Span]:
        for message in state["messages"]:
            match noted(message, "read").get(path):
                case [found, int(start), int(end)] if found == version:
                    yield start, end

    parent, seen, role = CURRENT.get(), Seen(had_seen, had_read, is_strict), Role.ASSISTANT | Role.FRAMEWORK
    own = (rules,) if rules else ()
    if parent:
        all_rules, stops = parent.rules + own, (*parent.stops, Event())
        return Actor(role, all_rules, approved, parent.change, parent.message_id, seen=seen, stops=stops)
    said = next((m.id for m in reversed(state["messages"]) if isinstance(m, HumanMessage)), None)
    change = said and hashlib.sha256(f"{thread_id} {said}".encode(errors="replace")).hexdigest()[:20]
    return Actor(role, own, approved, change, said, seen=seen, stops=(Event(),))


def leave_notes(actor: Actor, result: ToolMessage) -> None:
    """What the call saw goes in the artifact, unless the tool has made one of another kind."""
    if parent := CURRENT.get():
        # Not what a subagent only read: the parent has not seen that.
        for path, version in actor.seen.written.items():
            parent.seen.wrote(path, version)
    found = {"seen": actor.seen.whole, "read": {path: list(part) for path, part in actor.seen.parts.items()}}
    if any(found.values()) and isinstance(result.artifact, dict | None):
        result.artifact = (result.artifact or {}) | {name: some for name, some in found.items() if some}
    if actor.notes and isinstance(result.content, str):
        result.content = " ".join([result.content, *actor.notes, "Tell the user."])


def noted(message: AnyMessage, kind: str) -> Mapping[str, Any]:
    artifact = message.artifact if isinstance(message, ToolMessage) else None
    found = artifact.get(kind) if isinstance(artifact, dict) else None
    return found if isinstance(found, dict) else {}
