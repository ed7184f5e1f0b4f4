"""`deepshelf skills`: check skills and start new ones."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import click
import yaml

from agent.cli.terminal import json_option
from agent.servers import load_env_file
from agent.settings import load_settings
from agent.skillset.checking import Report, check_skills, is_one_skill, name_fault
from agent.skillset.finding import MANIFEST, shown
from agent.skillset.loading import scan

_LEVELS = {"error": "cannot load", "spec": "loads, but breaks the spec", "note": "note"}
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_TEMPLATE = """\
---
{fields}---

# {name}

## Steps

1. Say what to read or to ask for first.
2. Say what to write, and where under /workspace to save it.
3. Say what to check before replying.

## Example

Show one good result. Keep long material in references/, and name the file in the step that needs it.
"""


@click.group()
def skills() -> None:
    """Check skills and start new ones."""


@skills.command()
@click.argument("folder", required=False, type=click.Path(exists=True, path_type=Path))
@json_option
def check(folder: Path | None, as_json: bool) -> None:
    """Check skills against the Agent Skills spec.

    FOLDER is one skill or a folder of skills; by default, the configured skills folder. The exit code is 1
    if a skill cannot load or breaks the spec.
    """
    try:
        report = _check(folder) if folder else check_skills(_configured_folder())
    except OSError as error:
        raise click.ClickException(f"Cannot read {error.filename}: {error.strerror}.") from error
    click.echo(_as_json(report) if as_json else _as_text(report))
    if not report.ok:
        raise SystemExit(1)


@skills.command()
@click.argument("name")
@click.option(
    "--dir",
    "parent",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of skills to add it to; by default, the configured one.",
)
def new(name: str, parent: Path | None) -> None:
    """Start a skill called NAME."""
    if fault := name_fault(name):
        raise click.BadParameter(f"{fault}, such as expense-claim.", param_hint="NAME")
    parent = (parent or _configured_folder()).expanduser()
    if _INSTALL_FOLDERS & set(Path(os.path.realpath(parent)).parts):
        raise click.ClickException(
            f"{parent} is inside an installed package, where an upgrade would erase the skill. "
            "Set DEEPSHELF_SKILLS_DIR to a folder of your own, or pass --dir."
        )
    file = parent / name / MANIFEST
    for skill in scan(parent).skills:
        if skill.name.casefold() == name.casefold():
            raise click.ClickException(f"A skill called {name} already exists: {parent / skill.path}.")
    _write_template(file, name)
    click.echo(f"Created {file}. Write its description first: the assistant chooses a skill by it.")
    if parent.resolve() != _configured_folder().resolve():
        click.echo(f"The assistant sees it once DEEPSHELF_SKILLS_DIR is {parent.resolve()}.")


def _write_template(file: Path, name: str) -> None:
    fields = {"name": name, "description": f"Use when the user asks for {name.replace('-', ' ')}."}
    text = _TEMPLATE.format(name=name, fields=yaml.safe_dump(fields, allow_unicode=True, sort_keys=False))
    try:
        file.parent.mkdir(parents=True)
        file.write_text(text, encoding="utf-8", newline="\n")
    except FileExistsError as error:
        raise click.ClickException(f"{file.parent} already exists; choose another name.") from error
    except OSError as error:
        raise click.ClickException(f"Cannot create {file}: {error.strerror}.") from error


def _configured_folder() -> Path:
    load_env_file()
    return load_settings().skills_dir


def _check(path: Path) -> Report:
    if not path.is_dir() and not path.name.lower().startswith(MANIFEST.lower()):
        raise click.BadParameter(f"{path} is neither a folder nor a {MANIFEST}.", param_hint="FOLDER")
    folder = (path if path.is_dir() else path.parent).resolve()
    return check_skills(folder.parent, folder.name) if is_one_skill(folder) else check_skills(folder)


def _as_json(report: Report) -> str:
    result = asdict(report) | {"root": shown(str(report.root)), "ok": report.ok}
    return json.dumps(result, ensure_ascii=False, indent=2)


def _as_text(report: Report) -> str:
    lines = [f"{found.path}: {_LEVELS[found.level]}: {found.reason}" for found in report.findings]
    to_mend = sum(found.level != "note" for found in report.findings)
    names = ", ".join(skill.name for skill in report.skills) or "none"
    lines.append(f"Skills that load from {shown(str(report.root))}: {names}")
    lines.append(f"Findings: {to_mend or 'none'}")
    return "\n".join(lines)
