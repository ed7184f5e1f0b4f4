import asyncio
import uuid
from contextlib import suppress

import pytest
from langchain_core.tools import tool
from langgraph.types import Command

from tests.support.assistant import Assistant
from tests.support.deepseek import FakeDeepSeek, obey, steps
from tests.support.servers import serve
from tests.support.turns import asking, turn, write

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
THREAD = {"configurable": {"thread_id": "t1"}}


def pay(amount):
    return "pay", {"amount": amount}


def delegated(*pairs):
    return "task", {"subagent_type": "clerk", "description": steps(*pairs)}


class Server:
    """Calls the graph as the servers do. A payment of 0 cuts the attempt off, once it is made."""

    def __init__(self, model, **options):
        @tool
        async def pay(amount: int) -> str:
            """Pays."""
            self.paid.append(amount)
            if self.paid == [0]:
                self._attempt.cancel()
                await asyncio.Event().wait()
            return "Paid."

        clerk = {"name": "clerk", "description": "Pays."}
        self.paid, self.assistant = [], Assistant(model, tools=[pay], subagents=[clerk], **options)
        self.graph = self.assistant.graph

    def run(self, given, attempts=1, between=lambda: None, **address):
        named = THREAD["configurable"] | {"run_id": str(uuid.uuid4())} | address
        for number in range(1, attempts + 1):
            config = {"configurable": named, "metadata": {"run_attempt": number}}
            with suppress(asyncio.CancelledError):
                asyncio.run(self._try(given, config))
            between()
        return self.graph.get_state(THREAD)

    async def _try(self, given, config):
        self._attempt = asyncio.current_task()
        await self.graph.ainvoke(given, config, durability="sync")


@pytest.mark.parametrize("wrap", [lambda pair: pair, delegated], ids=["own", "subagent's"])
def test_a_call_that_was_cut_off_is_reported_and_not_made_again(model, wrap):
    server = Server(model)
    messages = server.run(asking(wrap(pay(0)), pay(2)), attempts=2).values["messages"]
    assert server.paid == [0, 2]
    assert "Check its effect before you repeat it" in messages[2].text


@pytest.mark.parametrize(
    "wrap", [lambda *pairs: pairs, lambda *p: [delegated(*p)]], ids=["own", "subagent's"]
)
def test_an_approval_answers_one_pause_however_often_its_run_is_tried(model, wrap):
    server = Server(model, interrupt_on={"pay": True})
    server.run(asking(*wrap(pay(1), pay(2))))
    assert server.run(APPROVE, attempts=2).interrupts
    assert server.paid == [1]
    assert not server.run(APPROVE).interrupts
    assert server.paid == [1, 2]


def test_a_fork_is_made_once(model):
    server = Server(model)
    first = server.run(asking()).config["configurable"]["checkpoint_id"]
    server.run(asking(pay(1)))
    messages = server.run(asking(pay(2)), attempts=2, checkpoint_id=first).values["messages"]
    assert (server.paid, len(messages)) == ([1, 2], 6)


def test_a_state_update_between_attempts_does_not_bring_the_message_again(model):
    server = Server(model)
    state = server.run(asking(pay(1)), 2, lambda: server.graph.update_state(THREAD, {"files": {}}))
    assert (server.paid, len(state.values["messages"])) == ([1], 4)


FAILS_ONCE = """
from langchain.agents.middleware import wrap_model_call
from langgraph.config import get_config
from langgraph_runtime_inmem.retry import RetryableException
from agent import build_agent

@wrap_model_call
async def fail(request, handler):
    run = get_config()
    if run["metadata"]["run_attempt"] == 1 and run["metadata"].get("fail_after") == request.messages[-1].type:
        raise RetryableException
    return await handler(request)

agent = build_agent(middleware=[fail])
"""


@pytest.mark.slow
def test_the_local_server_applies_a_command_once_when_it_tries_a_run_again(tmp_path):
    (tmp_path / "graph.py").write_text(FAILS_ONCE)
    with FakeDeepSeek(obey) as fake, serve(fake.env, graph=f"{tmp_path}/graph.py:agent") as server:
        client = server.client()
        for kind in ("human", "tool"):
            thread = client.threads.create()["thread_id"]
            turn(client, thread=thread)
            command = {"update": asking(write("/workspace/a.md")), "goto": "model"}
            client.runs.wait(thread, "agent", command=command, metadata={"fail_after": kind})
            state = client.threads.get_state(thread)
            assert [m["type"] for m in state["values"]["messages"][2:]] == ["human", "ai", "tool", "ai"]
            assert state["metadata"]["run_attempt"] == 2
