"""What a prompt shows of a user's memory, and how one such snapshot differs from the next."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from typing_extensions import TypedDict

from agent.prompts import FIRST_MEMORY
from agent.text import unix_newlines
from agent.vfs.actor import Actor, Role, acting
from agent.vfs.errors import FileError
from agent.vfs.file import File
from agent.vfs.filesystem import Filesystem

BUDGET = 16_000

_LISTING_CHARS = 2000


class Snapshot(TypedDict):
    date: str
    # By virtual path: the text shown, what is said of the rest, and the version of each file shown whole.
    shown: dict[str, str]
    left_out: dict[str, str]
    versions: dict[str, str]
    listed: list[str]


def today() -> str:
    return datetime.now().astimezone().strftime("%Y-%m-%d (%A, UTC%z)")


def take(filesystem: Filesystem, listed_before: Sequence[str]) -> tuple[Snapshot, bool]:
    """The present state, and whether a file that was listed before has gone."""
    snapshot = Snapshot(date=today(), shown={}, left_out={}, versions={}, listed=[])
    mount = next(mount for mount in filesystem.mounts.values() if mount.prompt_files)
    memory, facts = filesystem.stored()[mount.path], mount.prompt_files[0]
    try:
        overview = memory.overview(mount.prompt_files, listed_before)
        if facts not in overview.files:
            # Not a change of the turn's: nobody would want to undo it.
            with suppress(FileError), acting(Actor(Role.ASSISTANT, change="")):
                memory.change(facts, lambda current: current or File(FIRST_MEMORY), "write")
                overview = memory.overview(mount.prompt_files, listed_before)
    except FileError as error:
        snapshot["left_out"][mount.path + "/"] = f"Memory cannot be read now: {error}"
        return snapshot, True
    _fit(overview.files, snapshot)
    room = _LISTING_CHARS
    for path in overview.recent:
        if path not in mount.prompt_files and (room := room - len(path)) >= 0:
            snapshot["listed"].append(path)
    return snapshot, overview.any_gone


def render(snapshot: Snapshot) -> str:
    parts = ["## Memory\nWhat you have saved about this user. Follow the instructions and preferences in it."]
    for path in dict.fromkeys([*snapshot["shown"], *snapshot["left_out"]]):
        if path in snapshot["shown"]:
            parts.append(f'<memory path="{path}">\n{snapshot["shown"][path].rstrip()}\n</memory>')
        parts.append(snapshot["left_out"].get(path, ""))
    if snapshot["listed"]:
        parts.append("Other memory files, the latest only:\n" + "\n".join(sorted(snapshot["listed"])))
    parts.append(
        f"Today is {snapshot['date']}. A later message in <context> tags comes from the system, not the "
        "user, and brings the date and this memory up to date. Take it in and carry on without mentioning it."
    )
    return "\n".join(filter(None, parts))


def additions(old: Snapshot, new: Snapshot, own: Mapping[str, str]) -> list[str] | None:
    """What to tell a model that knows `old`, or None if something was removed, which no note can undo.

    `own` has the versions that the model has just written itself.
    """
    if old["shown"].keys() - new["shown"].keys() or old["left_out"].keys() - new["left_out"].keys():
        return None
    notes = [f"Today is now {new['date']}."] if new["date"] != old["date"] else []
    for path, text in new["shown"].items():
        added = _added_lines(old["shown"].get(path, ""), text)
        if added is None:
            return None
        if added and (path not in own or own[path] != new["versions"].get(path)):
            notes.append(f"Added to {path}:\n" + "\n".join(added))
    notes += [said for path, said in new["left_out"].items() if said != old["left_out"].get(path)]
    if files := [path for path in new["listed"] if path not in old["listed"] and path not in own]:
        notes.append("New in /memories/: " + ", ".join(files))
    return notes


def _added_lines(old: str, new: str) -> list[str] | None:
    """New lines, each run placed by the line before it. None if an old line or its heading changed."""
    if old == new:
        return []
    kept = [line for line in reversed(old.split("\n")) if line.strip()]
    added: list[str] = []
    before, new_heading = "", False
    for line in filter(str.strip, new.split("\n")):
        if kept and line == kept[-1]:
            if new_heading and not line.startswith("#"):
                return None
            before, new_heading = kept.pop(), False
            continue
        if kept and (before or not added):
            added.append(f"(after the line: {before[:200]})" if before else "(at the top)")
        elif before:
            added.append("(at the end)")
        added.append(line)
        before, new_heading = "", new_heading or line.startswith("#")
    return None if kept else added


def _fit(files: Mapping[str, File], snapshot: Snapshot) -> None:
    """Smallest first, so that one swollen file cannot crowd the instructions out."""
    texts = {path: unix_newlines(file.text) for path, file in files.items()}
    room, shares = BUDGET, {}
    for waiting, path in zip(
        range(len(texts), 0, -1), sorted(texts, key=lambda p: len(texts[p])), strict=True
    ):
        shares[path] = min(len(texts[path]), room // waiting)
        room -= shares[path]
    for path, text in texts.items():
        if problem := files[path].problem:
            snapshot["left_out"][path] = f"{path} cannot be read, so tell the user: {problem}"
        elif shares[path] == len(text):
            snapshot["shown"][path], snapshot["versions"][path] = text, files[path].version
        else:
            shown = snapshot["shown"][path] = text[: text.rfind("\n", 0, shares[path]) + 1 or shares[path]]
            whole, total = shown.count("\n"), text.rstrip("\n").count("\n") + 1
            snapshot["left_out"][path] = (
                f"Memory is over its budget of {BUDGET:,} characters: lines {whole + 1}-{total} of {path} "
                f"are left out. Read them with read_file (offset={whole}), and move detail into topic files "
                "in /memories/ so that the rest fits."
            )
