"""deepagents' `delete`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="delete",
    description=("Delete a file, or a folder with all that it holds. Only memory files can be restored."),
    changes=("file_path",),
)
