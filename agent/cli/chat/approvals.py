"""Shows a tool call that waits for approval, and asks what to do with it."""

import json
import os
from itertools import takewhile
from typing import Any

import click

from agent.cli.keyboard import drop_typed_ahead, read_line
from agent.cli.terminal import note, one_line

Approval = dict[str, Any]

_DECISIONS = ("approve", "edit", "reject")
# Arguments that the model may leave out and the user may want to add.
_OPTIONAL: dict[str, Approval] = {"send_email": {"cc": [], "attachments": []}}


def show(name: str, args: dict[str, Any]) -> None:
    """In full. Each line of a value stands behind a bar, so that no text can pose as another field."""
    note(f"\n{one_line(name)} needs your approval:", bold=True, fg="yellow")
    labels = {key: one_line(key) for key in args}
    width = max(map(len, labels.values()), default=0)
    for key, value in args.items():
        for number, line in enumerate(_as_text(value).split("\n")):
            note(f"  {'' if number else labels[key]:<{width}} | {line.removesuffix(chr(13))}")


def decide(approval: Approval) -> dict[str, Any]:
    """One of LangChain's decisions. There is no default, and an edit is shown again before it counts."""
    name, proposed = approval["name"], approval["args"]
    allowed = [choice for choice in _DECISIONS if choice in approval["allowed_decisions"]]
    args = proposed
    while True:
        show(name, args)
        drop_typed_ahead()
        choice = _choose(allowed)
        if choice == "reject":
            reason = read_line("Reason for the assistant (optional): ").strip()
            return {"type": "reject"} | ({"message": reason} if reason else {})
        if choice == "edit":
            args = args | _edit_one(args, _OPTIONAL.get(name, {}))
        elif args == proposed:
            return {"type": "approve"}
        else:
            return {"type": "edit", "edited_action": {"name": name, "args": args}}


def _choose(allowed: list[str]) -> str:
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in allowed) + "? "
    while True:
        answer = read_line(question).strip().lower()
        for choice in allowed:
            if answer in (choice, choice[0]):
                return choice


def _edit_one(args: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    fields = args | {key: empty for key, empty in optional.items() if not args.get(key)}
    key = read_line(f"Which field ({one_line(', '.join(fields))})? ").strip()
    if key not in fields:
        note("No such field; nothing was changed.")
        return {}
    old = fields[key]
    if isinstance(old, list) and all(isinstance(item, str) for item in old):
        note("Type the new entries, one a line, then an empty line.")
        return {key: list(takewhile(bool, (line.strip() for line in iter(lambda: read_line("  "), None))))}
    if isinstance(old, str):
        new = _long_text(old) if key == "body" or "\n" in old else read_line(f"New {one_line(key)}: ")
        return {key: new} if new else {}
    try:
        return {key: json.loads(read_line(f"New {one_line(key)}, as JSON: "))}
    except ValueError:
        note("That is not JSON; nothing was changed.")
        return {}


def _long_text(old: str) -> str | None:
    if os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        try:
            return click.edit(old, require_save=False)
        except (click.ClickException, UnicodeError) as error:
            note(f"The editor failed ({error}).")
    note("Type the new text, then a line with only a dot.")
    return "\n".join(iter(lambda: read_line("  "), "."))


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
