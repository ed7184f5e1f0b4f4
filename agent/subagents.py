"""The subagents, and the stack that every agent here runs with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

from deepagents import CompiledSubAgent, SubAgent
from deepagents.middleware.filesystem import FilesystemPermission
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel

from agent import prompts
from agent.middleware.model.compaction import Compaction
from agent.middleware.model.prompt import Context
from agent.middleware.model.refusals import Refusals
from agent.middleware.model.replies import Replies
from agent.middleware.model.schemas import Schemas
from agent.middleware.tools.approval import Approval, InterruptOn
from agent.middleware.tools.guard import Guard
from agent.middleware.tools.repair import Repair
from agent.models import build_model, context_window, takes_images
from agent.tools import declarations
from agent.tools.declaration import Setup, Tool
from agent.vfs.filesystem import Filesystem
from agent.vfs.mounts import WORKSPACE

Middleware = AgentMiddleware[Any, Any, Any]

BRIEF = SubAgent(
    name="brief",
    description=prompts.BRIEF_DESCRIPTION,
    system_prompt=prompts.BRIEF,
    tools=[],
    permissions=[
        FilesystemPermission(["write"], [f"{WORKSPACE}/**"], "allow"),
        FilesystemPermission(["write"], ["/**"], "deny"),
    ],
)

# For a model that does not say; an overflow is then what starts a compaction early.
_ASSUMED_WINDOW = 1_000_000


@dataclass(frozen=True)
class Stack:
    filesystem: Filesystem
    model: BaseChatModel
    descriptions: Mapping[str, str]
    own_tools: Sequence[Any]
    is_subagent: bool = False

    @property
    def window(self) -> int:
        return context_window(self.model) or _ASSUMED_WINDOW

    @cached_property
    def declared(self) -> dict[str, Tool]:
        return declarations(self.own_tools)

    @cached_property
    def tools(self) -> list[Any]:
        """Ours that no stock middleware brings, and the developer's."""
        setup = Setup(self.filesystem, takes_images(self.model), self.window)
        wanted = (tool for tool in self.declared.values() if tool.for_subagents or not self.is_subagent)
        return [*(tool.build(setup) for tool in wanted if tool.make), *self.own_tools]

    def middleware(
        self, guard: Guard, more: Sequence[Middleware], interrupt_on: InterruptOn, *, skills: bool
    ) -> list[Middleware]:
        """Outermost first."""
        scope, settings = self.filesystem.scope, self.filesystem.scope.settings
        inquiries = {
            name: partial(tool.what_became_of, self.filesystem)
            for name, tool in self.declared.items()
            if tool.what_became_of
        }
        brought = [tool for each in (guard, *more) for tool in getattr(each, "tools", [])]
        return [
            guard,
            Compaction(self.filesystem, self.window, settings.compact_at_tokens),
            Repair(inquiries),
            Refusals(),
            Context(self.filesystem.memory, settings.skills_dir if skills else None),
            Schemas(self.descriptions, self.declared),
            Replies(scope, settings.max_model_calls),
            *more,
            Approval(self.filesystem, self.declared, [*brought, *self.tools], interrupt_on),
        ]


def equip(spec: SubAgent | CompiledSubAgent, parent: Stack) -> SubAgent | CompiledSubAgent:
    """A `SubAgentMiddleware` of one's own adds nothing to a spec, and ignores its permissions."""
    if "runnable" in spec:
        return cast(CompiledSubAgent, spec)
    rules = spec.get("permissions", [])
    if spec.get("mode") == "fork" or any(rule.mode == "interrupt" for rule in rules):
        raise ValueError(
            f"The subagent {spec['name']!r} forks or has an interrupt rule; neither is supported."
        )
    settings = parent.filesystem.scope.settings
    model = build_model(settings, spec["model"]) if "model" in spec else parent.model
    stack = Stack(parent.filesystem, model, parent.descriptions, spec.get("tools", parent.own_tools), True)
    guard = Guard(stack.filesystem, stack.window, stack.declared, permissions=rules)
    middleware = stack.middleware(
        guard, spec.get("middleware", []), spec.get("interrupt_on", {}), skills=bool(spec.get("skills"))
    )
    tools = stack.tools
    if any("read" in rule.operations for rule in rules):
        # Only the stock tools know rules on reading; ours, and memory in the prompt, would go round them.
        tools, middleware = [*stack.own_tools], [each for each in middleware if not isinstance(each, Context)]
    return {**spec, "model": model, "tools": tools, "middleware": middleware, "interrupt_on": {}}
