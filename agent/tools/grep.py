"""deepagents' `grep`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="grep",
    description=(
        "Find literal, case-sensitive text (not a regular expression) in the files under `path`, optionally "
        "only in those matching `glob`. Use output_mode=content for the lines and their numbers."
    ),
    reads=("path",),
)
