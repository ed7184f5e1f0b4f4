"""Asks each MCP server for its tools, and calls none."""

import asyncio
from collections.abc import Iterator

from agent.cli.doctor.checks import PATIENCE_SECONDS, Result
from agent.cli.terminal import counted
from agent.settings import Settings, SettingsError


def check_mcp_servers(settings: Settings) -> Iterator[Result]:
    if settings.mcp_config is None:
        return
    # Imported late, so that the other commands start quickly.
    from langchain_core.tools import ToolException

    from agent.mcp.config import read_servers
    from agent.mcp.servers import Catalogue

    try:
        servers = read_servers(settings.mcp_config)
    except SettingsError as error:
        yield Result("fail", str(error), "Correct the file, or DEEPSHELF_MCP_CONFIG.")
        return
    for name, server in servers.items():
        catalogue = Catalogue(
            name, server.model_copy(update={"timeout": min(server.timeout, PATIENCE_SECONDS)})
        )
        try:
            tools = asyncio.run(catalogue.fetch())
        except ToolException as error:
            yield Result("fail", str(error), f"Start it, or correct its entry in {settings.mcp_config}.")
        else:
            asking = sum(map(catalogue.needs_approval, tools))
            yield Result("ok", f"{name} offers {counted(len(tools), 'tool')}; {asking} wait for approval.")
