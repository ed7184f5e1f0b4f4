"""deepagents' `ls`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="ls",
    description=("List a folder. Folder names end in /."),
    reads=("path",),
)
