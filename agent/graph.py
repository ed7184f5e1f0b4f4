"""The graph that `langgraph.json` exports. The platform gives it a store and a checkpointer."""

from agent.assembly import build_agent
from agent.servers.allocator import give_back_large_blocks
from agent.settings import load_settings
from agent.vfs.storage.locks import warn_if_unlocked

give_back_large_blocks()
warn_if_unlocked(load_settings())

agent = build_agent()
