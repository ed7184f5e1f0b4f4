"""deepagents' `write_file`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="write_file",
    description=(
        "Create a file, or replace all of it. Folders are made as needed. An existing memory file must be "
        "read first; prefer edit_file for it."
    ),
    changes=("file_path",),
)
