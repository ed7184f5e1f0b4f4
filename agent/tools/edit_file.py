"""deepagents' `edit_file`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="edit_file",
    description=(
        "Replace `old_string`, copied exactly from the file, with `new_string`. It must occur once, unless "
        "`replace_all` is set. To add a line, replace a neighbouring line with itself and the new one."
    ),
    changes=("file_path",),
)
