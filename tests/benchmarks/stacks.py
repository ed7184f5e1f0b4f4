"""The two stacks that are compared, each with skills and memory on."""

from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend, StoreBackend
from deepagents.middleware.filesystem import FilesystemPermission
from langchain_deepseek import ChatDeepSeek
from langgraph.config import get_config

from agent import build_agent, build_backend
from agent.identity import LOCAL
from agent.settings import BUNDLED

STOCK, OURS = STACKS = ("Stock", "Deepshelf")
FACTS = "/memories/AGENTS.md"
# The last line of a file that edits add to: each puts its own line before it.
END = "(end)"


def backend(stack, store=None):
    """With a store, the files of the user `local`. Without, those of whoever the run belongs to."""
    if stack == OURS:
        return build_backend() if store is None else build_backend(store=store, user=LOCAL)
    user = _signed_in if store is None else lambda: LOCAL
    routes = {
        "/memories/": StoreBackend(store=store, namespace=lambda _: ("users", user(), "memories")),
        "/skills/": FilesystemBackend(root_dir=BUNDLED / "skills", virtual_mode=True),
    }
    return CompositeBackend(StateBackend(), routes)


def graph(stack, store=None, checkpointer=None):
    """The model's key and address come from the environment."""
    if stack == OURS:
        return build_agent(backend=backend(stack, store), store=store, checkpointer=checkpointer)
    return create_deep_agent(
        ChatDeepSeek(model="deepseek-flash"),
        backend=backend(stack, store),
        skills=["/skills/"],
        memory=[FACTS],
        permissions=[FilesystemPermission(["write"], ["/skills/**"], "deny")],
        store=store,
        checkpointer=checkpointer,
    )


def adding(line, path=FACTS):
    """The arguments of an edit that adds a line."""
    return {"file_path": path, "old_string": END, "new_string": f"{line}\n{END}"}


def succeeded(result):
    """A failed call is often a quick one, so none is allowed to count."""
    if result.error:
        raise RuntimeError(result.error)
    return result


def _signed_in():
    return get_config()["configurable"]["langgraph_auth_user"].identity
