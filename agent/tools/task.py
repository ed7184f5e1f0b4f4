"""deepagents' `task`."""

from agent.tools.declaration import Tool

TOOL = Tool(
    name="task",
    description=(
        "Hand a job to a subagent. It sees the files but not this conversation, so put all that it needs in "
        "`description`. The user does not see its reply. Several can run at once. `subagent_type` is one "
        "of:\n{available_agents}"
    ),
    delegates=True,
    for_subagents=False,
)
