"""Holds code to the rules of the file tools that it stands in for. The filesystem itself checks rights."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from agent import context
from agent.middleware.tools import delegation
from agent.middleware.tools.approval import InterruptOn
from agent.tools.calls import last_reply
from agent.tools.declaration import Tool
from agent.tools.run_python import WATCH, FileTool, Watch
from agent.vfs.errors import NeedsApprovalError, ReadOnlyError
from agent.vfs.filesystem import Filesystem

Result = ToolMessage | Command[Any]


class CodeRules(AgentMiddleware[Any, Any, Any]):
    """A file tool names its paths in its call. Code shows them only as it runs, so each is checked then."""

    def __init__(
        self,
        filesystem: Filesystem,
        declared: Mapping[str, Tool],
        asked: InterruptOn,
        without: Collection[str],
    ) -> None:
        self._filesystem, self._asked, self._without = filesystem, asked, without
        self._names = {name for name, tool in declared.items() if tool.runs_code}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        with self._checking(request):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        with self._checking(request):
            return await handler(request)

    @contextmanager
    def _checking(self, request: ToolCallRequest) -> Iterator[None]:
        if request.tool_call["name"] not in self._names:
            yield
            return
        watch = Watch(partial(self._check, request))
        token = WATCH.set(watch)
        try:
            yield
        finally:
            WATCH.reset(token)
            if task := delegation.CURRENT.get():
                task.changed += watch.changed

    def _check(self, request: ToolCallRequest, tool: FileTool, path: str) -> None:
        call, reply, scope = request.tool_call, last_reply(request.state), self._filesystem.scope
        if tool in context.left_out(request.runtime.context, self._without):
            raise ReadOnlyError(path, f"is closed to code, as this assistant does not have {tool}.")
        # Code that writes can also edit.
        paused = [name for name in (tool, "edit_file" * (tool == "write_file")) if self._asked.get(name)]
        if paused and not self._was_approved(call["name"]):
            raise NeedsApprovalError(
                path, f"needs the user's approval, which code cannot ask. Use {paused[0]}."
            )
        delegation.refuse_overlap(path, reply.tool_calls)
        if tool != "read_file":
            delegation.claim_for_code(path, reply, call, (scope.user, scope.thread_id))

    def _was_approved(self, name: str) -> bool:
        how = self._asked.get(name)
        return how is True or (isinstance(how, dict) and "when" not in how)
