from typing import Annotated, TypedDict

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import StateGraph

from agent.servers.sqlite.checkpoints import Checkpointer, open_checkpointer
from agent.servers.sqlite.deltas import sharing_values

pytestmark = pytest.mark.anyio

THREAD = {"configurable": {"thread_id": "t"}}


def join(state, writes):
    return [*(state or []), *(item for write in writes for item in write)]


class State(TypedDict):
    often: Annotated[list, DeltaChannel(join, snapshot_frequency=7)]
    seldom: Annotated[list, DeltaChannel(join, snapshot_frequency=7)]


@pytest.fixture
async def graph(tmp_path):
    (tmp_path / "data").mkdir()
    builder = StateGraph(State)
    for name in ("b", "a"):  # in one step, so the order of its writes counts
        builder.add_node(name, lambda _, name=name: {"often": [name]}).set_entry_point(name)
    async with open_checkpointer() as checkpointer:
        graph = builder.compile(checkpointer=checkpointer)
        await graph.ainvoke({"often": [0], "seldom": ["once"]}, THREAD)
        yield graph


async def test_every_checkpoint_of_every_branch_is_rebuilt_as_the_library_would(graph):
    for n in range(6):
        await graph.ainvoke({"often": [n]}, THREAD)
    earlier = [state.config async for state in graph.aget_state_history(THREAD)][9]
    await graph.ainvoke({"often": ["fork"], "seldom": ["fork"]}, earlier)
    await graph.ainvoke({"often": ["last"]}, THREAD)

    warm, cold = graph.checkpointer, Checkpointer(graph.checkpointer.database)
    with sharing_values():
        for config in [each.config async for each in warm.alist(THREAD)]:
            asked = {"config": config, "channels": ["often", "seldom"]}
            expected = await AsyncSqliteSaver.aget_delta_channel_history(warm, **asked)
            assert await warm.aget_delta_channel_history(**asked) == expected
            assert await cold.aget_delta_channel_history(**asked) == expected


async def test_loading_a_long_thread_decodes_no_more_than_loading_a_short_one(graph, monkeypatch):
    serde, decoded = graph.checkpointer.serde, []
    decode = serde.loads_typed
    monkeypatch.setattr(serde, "loads_typed", lambda data: decoded.append(1) or decode(data))

    async def most_in_seven_turns():
        counts = []
        for _ in range(7):
            decoded.clear()
            assert (await graph.ainvoke({"often": [1]}, THREAD))["seldom"] == ["once"]
            counts.append(len(decoded))
        return max(counts)

    _, short, _, _, long = [await most_in_seven_turns() for _ in range(5)]
    assert long <= short
