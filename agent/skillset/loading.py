"""Finds the skills in a folder. Each entry becomes a skill or a problem, unless it is plainly neither."""

import logging
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agent.skillset.manifest import SkillError, one_line, read_manifest

MANIFEST = "SKILL.md"
NAME_CHARS = 64
DESCRIPTION_CHARS = 1024

_LEFT_BY_TOOLS = ("__MACOSX", "__pycache__", "lost+found")
_ABOUT_THE_FOLDER = ("readme", "license", "licence", "changelog", "contributing", "notice", "third_party")
_ARCHIVES = (".zip", ".skill", ".tar", ".gz", ".tgz", ".rar", ".7z")
# File systems round timestamps, by up to 2 s, so a file this young can change again and keep its stat.
_SETTLE_SECONDS = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class Skill:
    name: str
    description: str
    path: str


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class SkillSet:
    skills: tuple[Skill, ...]
    problems: tuple[Problem, ...]


_logged: dict[Path, frozenset[Problem]] = {}


def load_skills(root: Path) -> SkillSet:
    """The skills in `root` right now. Only changed files are read again. Blocks on the disk."""
    found = scan(root)
    before, _logged[root] = _logged.get(root, frozenset()), frozenset(found.problems)
    for problem in found.problems:
        if problem not in before:
            logger.warning("Skill not loaded: %s: %s", root / problem.path, problem.reason)
    return found


def scan(root: Path, only: str | None = None) -> SkillSet:
    """Like `load_skills`, but silent, and for one entry of `root` if `only` names it."""
    root = Path(os.path.realpath(root))
    try:
        names = visible_names(root) if only is None else [only]
    except OSError as error:
        return SkillSet((), (Problem(".", _unreadable(error)),))
    results = [_load_entry(root, name) for name in names]
    skills, duplicates = _one_per_name(result for result in results if isinstance(result, Skill))
    problems = [result for result in results if isinstance(result, Problem)]
    return SkillSet(tuple(sorted(skills)), tuple(sorted(problems + duplicates)))


def visible_names(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries]
    return sorted(name for name in names if not name.startswith(".") and name not in _LEFT_BY_TOOLS)


def resembles_manifest(file: Path) -> bool:
    return file.name.lower().partition(".")[0].strip() in ("skill", "skills") and not file.is_dir()


def link_fault(path: Path, root: Path) -> str | None:
    """Why `path`, if it is a link, cannot be followed. `root` is a real path."""
    if not path.is_symlink():
        return None
    if not Path(os.path.realpath(path)).is_relative_to(root):
        return "a link that leads out of the skills folder; put a copy here instead"
    return None if path.exists() else "a link that leads nowhere; put a copy here instead"


def shown(path: str) -> str:
    """A path on one line that any log, prompt or JSON encoder takes."""
    return "".join(char if _is_showable(char) else "?" for char in path)


def _is_showable(char: str) -> bool:
    return char.isprintable() or char in "\u3000\xa0"


def _load_entry(root: Path, name: str) -> Skill | Problem | None:
    entry = root / name
    try:
        if fault := link_fault(entry, root):
            return Problem(shown(name), fault)
        if not entry.is_dir():
            return _loose_file(name)
        if shown(name) != name:
            return Problem(shown(name), "the folder's name is not readable text; rename it")
        files = visible_names(entry)
        # Sorting puts the spec's upper-case spelling first.
        file = next((file for file in files if file.lower() == MANIFEST.lower()), None)
        return _load_file(root, name, file) if file else _no_manifest(entry, files)
    except OSError as error:
        return Problem(shown(name), _unreadable(error))


def _loose_file(name: str) -> Problem | None:
    if name.lower().endswith(_ARCHIVES):
        return Problem(shown(name), f"an archive; unpack it to a folder that holds {MANIFEST}")
    if name.lower().endswith((".md", ".md.txt")) and not name.lower().startswith(_ABOUT_THE_FOLDER):
        return Problem(shown(name), f"not in a skill's folder; move it to <skill name>/{MANIFEST}")
    return None


def _no_manifest(folder: Path, names: list[str]) -> Problem:
    for name in names:
        if resembles_manifest(folder / name):
            return Problem(shown(f"{folder.name}/{name}"), f"rename it to {MANIFEST}")
    nested = sorted(
        file.parent.relative_to(folder.parent).as_posix()
        for pattern in ("*/*", "*/*/*")
        for file in folder.glob(f"{pattern}.[mM][dD]")
        if file.name.lower() == MANIFEST.lower()
    )
    if not nested:
        return Problem(folder.name, f"the folder has no {MANIFEST}")
    listed = ", ".join(nested[:3]) + (f" and {len(nested) - 3} more" if nested[3:] else "")
    return Problem(folder.name, shown(f"nested too deep; move {listed} directly into the skills folder"))


def _load_file(root: Path, folder: str, name: str) -> Skill | Problem:
    file, path = root / folder / name, f"{folder}/{name}"
    try:
        if fault := link_fault(file, root):
            return Problem(path, fault)
        if not file.is_file():
            return Problem(path, "not a regular file")
        stat = file.stat()
        if abs(time.time() - stat.st_mtime) < _SETTLE_SECONDS:
            return _read(file, path)
        return _read_once(file, path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        return Problem(path, _unreadable(error))


@lru_cache(maxsize=4096)
def _read_once(file: Path, path: str, _version: tuple[int, ...]) -> Skill | Problem:
    return _read(file, path)


def _read(file: Path, path: str) -> Skill | Problem:
    try:
        manifest = read_manifest(file)
    except SkillError as error:
        return Problem(path, str(error))
    name = _bounded(manifest.name, NAME_CHARS) or _bounded(file.parent.name, NAME_CHARS)
    return Skill(name, _bounded(manifest.description, DESCRIPTION_CHARS), path)


def _bounded(text: str, limit: int) -> str:
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _one_per_name(skills: Iterable[Skill]) -> tuple[list[Skill], list[Problem]]:
    """A copied folder must not displace its original, so the folder that bears the name keeps it."""
    kept: dict[str, Skill] = {}
    problems = []
    for skill in sorted(skills, key=lambda skill: (not skill.path.startswith(f"{skill.name}/"), skill.path)):
        first = kept.setdefault(skill.name.casefold(), skill)
        if first is not skill:
            problems.append(Problem(skill.path, f"{first.path} already has the name {skill.name}; change it"))
    return list(kept.values()), problems


def _unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}"
