"""The subagents, and the stack that every agent here runs with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from deepagents import CompiledSubAgent, SubAgent
from deepagents.middleware.filesystem import FilesystemPermission
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from agent import prompts
from agent.middleware.model.compaction import Compaction
from agent.middleware.model.prompt import Context
from agent.middleware.model.refusals import Refusals
from agent.middleware.model.replies import Replies
from agent.middleware.model.schemas import Schemas
from agent.middleware.tools.guard import Guard
from agent.middleware.tools.repair import Repair
from agent.models import build_model, context_window, takes_images
from agent.tools.mail import what_became_of
from agent.tools.memory import search_tool
from agent.tools.reading import read_file_tool
from agent.vfs.filesystem import Filesystem
from agent.vfs.mounts import WORKSPACE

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

    @property
    def window(self) -> int:
        return context_window(self.model) or _ASSUMED_WINDOW

    def reading_tools(self) -> list[BaseTool]:
        reader = read_file_tool(self.filesystem, images=takes_images(self.model), window=self.window)
        return [reader, search_tool(self.filesystem)]

    def middleware(
        self, guard: Guard, own_tools: Collection[Any], *, skills: bool
    ) -> list[AgentMiddleware[Any, Any, Any]]:
        """Outermost first."""
        scope, settings = self.filesystem.scope, self.filesystem.scope.settings
        return [
            guard,
            Compaction(self.filesystem, self.window, settings.compact_at_tokens),
            Repair({"send_email": partial(what_became_of, self.filesystem)}),
            Refusals(),
            Context(self.filesystem.memory, settings.skills_dir if skills else None),
            Schemas(self.descriptions, set(map(tool_name, own_tools))),
            Replies(scope, settings.max_model_calls),
        ]


def tool_name(tool: Any) -> str:
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", ""))


def equip(
    spec: SubAgent | CompiledSubAgent, parent: Stack, tools: Sequence[Any]
) -> SubAgent | CompiledSubAgent:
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
    stack = Stack(parent.filesystem, model, parent.descriptions)
    own_tools = list(spec.get("tools", tools))
    guard = Guard(stack.filesystem, stack.window, permissions=rules)
    middleware = stack.middleware(guard, own_tools, skills=bool(spec.get("skills")))
    readers = stack.reading_tools()
    if any("read" in rule.operations for rule in rules):
        # Only the stock tools know rules on reading; ours, and memory in the prompt, would go round them.
        readers, middleware = [], [each for each in middleware if not isinstance(each, Context)]
    return {
        **spec,
        "model": model,
        "tools": [*readers, *own_tools],
        "middleware": [*middleware, *spec.get("middleware", [])],
    }
