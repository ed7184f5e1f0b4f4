"""deepagents' file tools, and every other tool call, behind this agent's rules."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from deepagents.middleware.filesystem import FilesystemMiddleware, FilesystemPermission
from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command
from wcmatch import glob

from agent.middleware.model.prompt import has_seen
from agent.middleware.sync_async import awaitable, finish
from agent.middleware.tools import delegation
from agent.tools.arguments import Schema
from agent.tools.calls import EDITS, last_reply
from agent.tools.declaration import Tool, paths_in
from agent.vfs import paths
from agent.vfs.errors import FileError, ReadOnlyError
from agent.vfs.filesystem import Filesystem
from agent.vfs.seen import Witness, witnessed
from agent.vfs.state import FilesState, StateFiles, difference

logger = logging.getLogger(__name__)

Result = ToolMessage | Command[Any]
Onward = Callable[[ToolCallRequest], Awaitable[Result]]


class Guard(FilesystemMiddleware[Any, Any]):
    """Takes the stock middleware's place. `permissions` narrow what this agent may do."""

    name = "FilesystemMiddleware"

    def __init__(
        self,
        filesystem: Filesystem,
        window: int,
        declared: Mapping[str, Tool],
        *,
        permissions: Sequence[FilesystemPermission] = (),
        subagents: Collection[str] = (),
    ) -> None:
        closed = [f"{path}/**" for path, mount in filesystem.mounts.items() if not mount.agent_writes]
        rules = [FilesystemPermission(["write"], closed, "deny"), *permissions]
        super().__init__(
            backend=filesystem,
            permissions=rules,
            tools=["ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep"],
            # These count four characters to a token, and four Chinese characters are 2.4 tokens.
            tool_token_limit_before_evict=min(10_000, window // 16),
            human_message_token_limit_before_evict=min(25_000, window // 5),
        )
        self._filesystem = filesystem
        self.state_schema = FilesState
        self._write_rules = [rule for rule in permissions if "write" in rule.operations]
        self._subagents = subagents
        self._declared = declared
        self._schemas: dict[str, Schema] = {}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return finish(self._answer(request, awaitable(partial(super().wrap_tool_call, handler=handler))))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Onward) -> Result:
        return await self._answer(request, partial(super().awrap_tool_call, handler=handler))

    async def _answer(self, request: ToolCallRequest, onward: Onward) -> Result:
        """A failed call is text for the model; it never ends the run."""
        call = request.tool_call
        try:
            result = await self._run(request, onward)
        except GraphBubbleUp:
            raise
        except (FileError, ToolException) as error:
            return _error(call, str(error))
        except Exception as error:
            logger.exception("The tool %s failed", call["name"])
            cause = f"{type(error).__name__}: {str(error)[:500]}"
            return _error(call, f"{call['name']} failed ({cause}). Check its effect before you try again.")
        if (
            isinstance(result, ToolMessage)
            and result.status == "error"
            and not result.text.startswith("Error")
        ):
            return result.model_copy(update={"content": f"Error: {result.text}"})
        return result

    async def _run(self, request: ToolCallRequest, onward: Onward) -> Result:
        reply = last_reply(request.state)
        request = _as_edited(request, reply)
        call = request.tool_call
        tool = self._declared.get(call["name"])
        if tool is None or request.tool is None:
            return await onward(request)
        if tool.ours:
            if tool.name not in self._schemas:
                self._schemas[tool.name] = Schema(request.tool)
            self._schemas[tool.name].refuse_unknown(call["args"])
        if tool.delegates:
            return await self._delegate(request, reply, onward)
        earlier = delegation.calls_before(reply, call)
        if tool.once_per_message and any(other["name"] == tool.name for other in earlier):
            return _error(call, f"{tool.name} replaces its earlier result, so call it once per message.")
        arguments = delegation.with_paths_resolved(tool, call["args"])
        changed = paths_in(arguments, tool.changes)
        for path in changed:
            self._check_change(path, earlier)
        delegation.refuse_unsettled(self._filesystem, paths_in(arguments, tool.sends), reply.tool_calls)
        witness = Witness(partial(has_seen, request.state))
        with witnessed(witness):
            result = await onward(_with_arguments(request, arguments))
        if isinstance(result, ToolMessage) and result.status != "error":
            if witness.saw:
                result.artifact = {"seen": witness.saw}
            for path in changed:
                self._note_change(path, call, result)
        return result

    def _check_change(self, path: str, earlier: Sequence[ToolCall]) -> None:
        # On the normalised path, because the permission rules' patterns miss dot-names.
        if not self._filesystem.mount_of(path).agent_writes:
            raise ReadOnlyError(path)
        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
        rule = next(
            (rule for rule in self._write_rules if glob.globmatch(path, rule.paths, flags=flags)), None
        )
        if rule and rule.mode == "deny":
            raise ReadOnlyError(
                path, "is closed to you: permission denied. Say so, or write where you were told."
            )
        self._filesystem.refuse_root(path)
        delegation.refuse_overlap(path, earlier)
        if job := delegation.CURRENT.get():
            job.claim(path)

    def _note_change(self, path: str, call: ToolCall, result: ToolMessage) -> None:
        if job := delegation.CURRENT.get():
            job.changed.append(path)
        mount = self._filesystem.mount_of(path)
        if mount.path == paths.ROOT and isinstance(mount.backend, StateFiles) and call["name"] != "delete":
            result.content = f"{result.text} (thread-only: other threads see only what is in /memories/)"

    async def _delegate(self, request: ToolCallRequest, reply: AIMessage, onward: Onward) -> Result:
        call, scope = request.tool_call, self._filesystem.scope
        if self._subagents and (kind := str(call["args"].get("subagent_type"))) not in self._subagents:
            return _error(call, f"There is no subagent {kind!r}. Use one of: {', '.join(self._subagents)}.")
        with delegation.delegated(reply, call, (scope.user, scope.thread_id)) as job:
            if job.brief_file and isinstance(description := call["args"].get("description"), str):
                told = f"{description}\n\nSave the brief as {job.brief_file}."
                request = _with_arguments(request, {"description": told})
            result = await onward(request)
        if not isinstance(result, Command) or not isinstance(result.update, dict):
            return result
        update = dict(result.update)
        if "files" in update:
            # The subagent returns all files, which would undo a write beside it and its own deletions.
            update["files"] = difference(request.state.get("files") or {}, update["files"])
        answer = update["messages"][-1]
        answer.name = call["name"]
        if job.changed:
            answer.content = f"{answer.text}\n\nFiles changed: {', '.join(dict.fromkeys(job.changed))}"
        return replace(result, update=update)


def _as_edited(request: ToolCallRequest, reply: AIMessage) -> ToolCallRequest:
    """A user's edit is applied here, outermost, so that it meets the same rules as the model's call."""
    if request.tool_call["id"] not in (request.state.get(EDITS) or {}):
        return request
    call = next(call for call in reply.tool_calls if call["id"] == request.tool_call["id"])
    tool = next((tool for tool in request.runtime.tools if tool.name == call["name"]), request.tool)
    return replace(request, tool_call=call, tool=tool)


def _with_arguments(request: ToolCallRequest, arguments: Mapping[str, Any]) -> ToolCallRequest:
    call = request.tool_call
    return request.override(tool_call={**call, "args": {**call["args"], **arguments}})


def _error(call: ToolCall, cause: str) -> ToolMessage:
    return ToolMessage(f"Error: {cause}", name=call["name"], tool_call_id=call["id"], status="error")
