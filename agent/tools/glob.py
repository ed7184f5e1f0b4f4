"""deepagents' `glob`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="glob",
    description=(
        "Find files by name under `path`. `*.md` matches at any depth; `research/**/*.md` from `path`."
    ),
    reads=("path",),
)
