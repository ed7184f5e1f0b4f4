"""The compiled graph, guarded where clients enter it. That is the one place which every server shares."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph import END
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateUpdate

from agent.runs.channels import forgiving
from agent.runs.input import check_input

Graph = CompiledStateGraph[Any, Any, Any, Any]
Supersteps = Sequence[Sequence[StateUpdate]]

_CHECKPOINTER = "__pregel_checkpointer"  # how a server may hand over its own


def guarded(graph: Graph) -> Graph:
    fields = {name: value for name, value in vars(graph).items() if name != "__orig_class__"}
    return GuardedGraph(**fields | {"channels": forgiving(graph.channels)})


class GuardedGraph(Graph):
    """Refuses bad input, and keeps the calls that a stopped run had finished, which new input would discard.

    `invoke`, `astream_events`, `update_state` and the rest all come through these four methods.
    """

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        check_input(input)
        if found := self._thread_to_continue(input, config):
            saver, thread = found
            if _has_finished_calls(saver.get_tuple(thread), config):
                self.update_state(thread, None, as_node=END)
        yield from super().stream(input, config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncGenerator[Any]:
        check_input(input)
        if found := self._thread_to_continue(input, config):
            saver, thread = found
            if _has_finished_calls(await saver.aget_tuple(thread), config):
                await self.aupdate_state(thread, None, as_node=END)
        async with aclosing(cast(AsyncGenerator[Any], super().astream(input, config, **options))) as parts:
            async for part in parts:
                yield part

    def bulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        _check_updates(supersteps)
        return super().bulk_update_state(config, supersteps)

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        _check_updates(supersteps)
        return await super().abulk_update_state(config, supersteps)

    def _thread_to_continue(
        self, given: Any, config: RunnableConfig | None
    ) -> tuple[BaseCheckpointSaver[Any], RunnableConfig] | None:
        """None for a run that resumes, forks from a checkpoint, is part of another graph or is not saved."""
        named = {**(self.config or {}).get("configurable", {}), **ensure_config(config)["configurable"]}
        saver = named.get(_CHECKPOINTER, self.checkpointer)
        if given is None or isinstance(given, Command) or named.get("checkpoint_id") or named.get("checkpoint_ns"):
            return None
        if not isinstance(saver, BaseCheckpointSaver) or "thread_id" not in named:
            return None
        # Without the run's id: LangGraph takes a checkpoint of the same run for one to resume from.
        thread = {"thread_id": str(named["thread_id"]), "checkpoint_ns": "", _CHECKPOINTER: saver, "run_id": None}
        return saver, {"configurable": thread, "metadata": {"run_id": None}}


def _has_finished_calls(saved: CheckpointTuple | None, config: RunnableConfig | None) -> bool:
    run_id = (config or {}).get("metadata", {}).get("run_id")
    if saved is None or (run_id and run_id == saved.metadata.get("run_id")):
        return False  # a server that tries a run again resumes it
    return any(channel in ("messages", "files") for _, channel, _ in saved.pending_writes or ())


def _check_updates(supersteps: Supersteps) -> None:
    for updates in supersteps:
        for values, as_node, *_ in updates:
            if as_node == "__copy__" and isinstance(values, list):
                _check_updates([values])
            else:
                several = isinstance(values, list) and any(isinstance(each, Command) for each in values)
                for each in cast(list[Any], values) if several else [values]:
                    check_input(each)
