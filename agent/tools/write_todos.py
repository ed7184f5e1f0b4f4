"""LangChain's `write_todos`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="write_todos",
    description=(
        "Replace the todo list that the user sees. Keep one item in_progress, and update the list as you go."
    ),
    once_per_message=True,
    for_subagents=False,
)
