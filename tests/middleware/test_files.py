"""`build_middleware` in someone's own agent."""

import json

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from agent import build_backend, build_middleware
from agent.models import build_model
from agent.settings import load_settings
from tests.support.deepseek import steps
from tests.support.turns import asking, read, write

THREAD = {"configurable": {"thread_id": "t1"}}


class Own:
    def __init__(self, create, **options):
        store = InMemoryStore()
        self.fs = build_backend(store=store, user="ann")
        self.graph = create(
            build_model(load_settings()),
            system_prompt="You are mine.",
            middleware=build_middleware(self.fs),
            checkpointer=InMemorySaver(),
            **options | ({"backend": self.fs} if create is create_deep_agent else {}),
        )

    def use(self, *pairs):
        return self.graph.invoke(asking(*pairs), THREAD)["messages"][-1].text


@pytest.fixture(params=[create_agent, create_deep_agent])
def own(request, model):
    return lambda **options: Own(request.param, **options)


@pytest.mark.slow
def test_it_brings_files_search_history_and_fresh_memory(own, model):
    agent = own()
    agent.fs.put("/uploads/名单.csv", "姓名,部门\r\n王芳,市场部\r\n".encode("gbk"))
    assert "市场部" in agent.use(read("/uploads/名单.csv"))
    assert "/uploads/名单.csv" in agent.use(("search_files", {"query": "王芳"}))
    agent.use(write("/memories/a.md", "one"), write("/memories/a.md", "two"), write("/workspace/b", "draft"))
    agent.use(("restore_file", {"file_path": "/memories/a.md", "revision": 1}))
    assert agent.fs.get("/memories/a.md") == b"one"
    agent.fs.write("/memories/AGENTS.md", "Ann works in Shenzhen.")
    assert agent.use(read("/workspace/b")).endswith("draft")
    request = json.dumps(model.requests[-1], ensure_ascii=False)
    assert "Ann works in Shenzhen." in request and "send_email" not in request
    assert model.requests[-1]["messages"][0]["content"].startswith("You are mine.")


def test_its_guards_hold(own, monkeypatch):
    monkeypatch.setenv("DEEPSHELF_TEAMS", '{"sales": {"writers": ["ann"]}}')
    agent = own()
    agent.fs.put("/uploads/a.txt", b"kept")
    agent.fs.write("/memories/unread.md", "kept")
    for pair in (
        ("delete", {"file_path": "/uploads/a.txt"}),
        write("/skills/.x/SKILL.md"),
        write("/memories/unread.md"),
        write("/teams/sales/a.md"),
        ("write_file", {"file_path": "/workspace/a", "content": "x", "append": True}),
    ):
        assert agent.use(pair).startswith("Error")
    assert agent.fs.get("/uploads/a.txt") == agent.fs.get("/memories/unread.md") == b"kept"
    assert agent.fs.find("/teams/sales/a.md") is None


@pytest.mark.slow
def test_the_developers_own_tools_and_pauses_stay_theirs(model):
    @tool
    def send_email(text: str) -> str:
        """Mine."""
        return f"sent {text}"

    agent = Own(create_deep_agent, tools=[send_email], interrupt_on={"write_file": True})
    assert agent.use(("send_email", {"text": "it"})) == "sent it"
    assert "__interrupt__" in agent.graph.invoke(asking(write("/memories/a.md")), THREAD)
    edited = {"name": "write_file", "args": {"file_path": "/memories/b.md", "content": "edited"}}
    agent.graph.invoke(Command(resume={"decisions": [{"type": "edit", "edited_action": edited}]}), THREAD)
    job = {"subagent_type": "general-purpose", "description": steps(read("/memories/b.md"))}
    assert agent.use(("task", job)).endswith("edited") and agent.fs.find("/memories/a.md") is None
