"""The `deepshelf` command."""

import click

from agent.cli.serve import serve
from agent.cli.skills import skills


@click.group(commands=[serve, skills])
@click.version_option(package_name="deepshelf")
def main() -> None:
    """A DeepSeek assistant whose skills, memory and documents are one filesystem."""
