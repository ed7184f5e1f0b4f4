"""Puts the agent together."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from deepagents import CompiledSubAgent, SubAgent, create_deep_agent
from deepagents.backends.protocol import BackendProtocol
from deepagents.middleware.subagents import SubAgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from agent import prompts
from agent.middleware.tools.guard import Guard
from agent.middleware.tools.todos import Todos
from agent.models import build_model
from agent.runs.graph import guarded
from agent.subagents import BRIEF, Stack, equip
from agent.tools import BUILT_IN, name_of, task
from agent.vfs.filesystem import Filesystem
from agent.vfs.mounts import build_backend


def build_agent(
    model: str | BaseChatModel | None = None,
    tools: Sequence[BaseTool | Callable[..., Any] | dict[str, Any]] | None = None,
    *,
    subagents: Sequence[SubAgent | CompiledSubAgent] | None = None,
    system_prompt: str | None = None,
    tool_descriptions: Mapping[str, str] | None = None,
    backend: BackendProtocol | None = None,
    store: BaseStore | None = None,
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """The assistant, as a compiled graph.

    Args:
        model: A chat model, or a name as `DEEPSHELF_MODEL` takes it.
        tools, subagents: Added to the built-in ones; one of the same name takes its place.
        system_prompt: Replaces the assistant's role. The rules on files and memory follow it.
        tool_descriptions: By tool name, in place of the built-in ones.
        backend: Holds the paths that are under no mount. One from `build_backend` is used whole.
        store, checkpointer: Leave these out on a server, which brings its own.
    """
    filesystem = backend if isinstance(backend, Filesystem) else build_backend(default=backend)
    own_tools, descriptions = list(tools or []), dict(tool_descriptions or {})
    if unknown := descriptions.keys() - {*BUILT_IN, *map(name_of, own_tools)}:
        raise ValueError(f"tool_descriptions names tools that do not exist: {', '.join(sorted(unknown))}.")
    task_description = descriptions.pop(task.TOOL.name, task.TOOL.description)
    stack = Stack(filesystem, build_model(filesystem.scope.settings, model), descriptions, own_tools)
    helpers = {spec["name"]: equip(spec, stack) for spec in (BRIEF, *(subagents or []))}
    guard = Guard(filesystem, stack.window, stack.declared, subagents=helpers)
    # Our own, in the stock one's place, is what leaves `general-purpose` out for every model.
    delegate = SubAgentMiddleware(
        backend=filesystem, subagents=[*helpers.values()], task_description=task_description
    )
    mounts = "\n".join(
        f"- {path}/: {mount.about}{'' if mount.agent_writes else ' (read-only)'}"
        for path, mount in filesystem.mounts.items()
    )
    graph = create_deep_agent(
        model=stack.model,
        tools=stack.tools,
        system_prompt=f"{system_prompt or prompts.ROLE}\n\n{prompts.RULES.format(mounts=mounts)}",
        middleware=stack.middleware(guard, [delegate, Todos()], {}, skills=True),
        backend=filesystem,
        store=store,
        checkpointer=checkpointer,
    )
    return guarded(graph)
