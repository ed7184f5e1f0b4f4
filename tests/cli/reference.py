"""Writes the reference part of docs/cli.md: `python -m tests.cli.reference`."""

from pathlib import Path

import click

from agent.cli import main

PAGE = Path(__file__).resolve().parents[2] / "docs" / "cli.md"
MARK = "<!-- The rest of this page is written by `python -m tests.cli.reference`. -->\n"


def contexts(command=main, parent=None):
    """One for each command and group."""
    context = click.Context(command, parent, command.name, terminal_width=100, **command.context_settings)
    yield context
    for _, child in sorted(getattr(command, "commands", {}).items()):
        yield from contexts(child, context)


def current_page():
    parts = [f"\n### {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts()]
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
