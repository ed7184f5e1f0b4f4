"""Finding and replacing in paths and text, the same way on every mount."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from unicodedata import normalize

from deepagents.backends.protocol import GrepMatch
from deepagents.backends.utils import (
    InvalidGlobPatternError,
    compile_grep_include_glob,
    perform_string_replacement,
)

from agent.text import unix_newlines
from agent.vfs import paths
from agent.vfs.errors import BadContentError, BadPathError

_SHOWN_CHARS = 2000
_WILDCARD = re.compile(r"[*?\[{\\]")


def select(pattern: str | None, folder: str) -> tuple[str, Callable[[str], bool]]:
    """The narrowest folder in which `pattern` can match, and the test for a path in it."""
    if not pattern:
        return folder, lambda _: True
    pattern = normalize("NFC", pattern).removeprefix("./")
    if paths.within(pattern, folder):
        # Models often repeat the folder in the pattern.
        pattern = paths.below(folder, pattern)
    try:
        # Brackets are far more often part of a name than a set of characters, so both readings count.
        tests = [compile_grep_include_glob(each) for each in {pattern, pattern.replace("[", "[[]")}]
    except InvalidGlobPatternError as error:
        raise BadPathError(folder, f"cannot be searched: {error}") from error
    fixed = takewhile(lambda name: not _WILDCARD.search(name), pattern.split("/")[:-1])
    start = len(folder.rstrip("/")) + 1

    def matches(path: str) -> bool:
        return any(test(path[start:] or path.rpartition("/")[2]) for test in tests)

    return paths.normalise("/".join([folder, *fixed])), matches


def lines_with(pattern: str, path: str, text: str) -> Iterator[GrepMatch]:
    if pattern not in text:
        return
    for number, line in enumerate(unix_newlines(text).split("\n"), start=1):
        if (column := line.find(pattern)) < 0:
            continue
        if len(line) > _SHOWN_CHARS:
            start = max(0, column - _SHOWN_CHARS // 4)
            line = f"[long line, from column {start}] {line[start : start + _SHOWN_CHARS]}"
        yield {"path": path, "line": number, "text": line}


def replace(path: str, text: str, old: str, new: str, every: bool) -> tuple[str, int]:
    """Matches as the text is shown, with LF, and keeps the line ends that the file has."""
    if "\r" in text:
        old, new = unix_newlines(old), unix_newlines(new)
    outcome = perform_string_replacement(unix_newlines(text), old, new, every)
    if isinstance(outcome, str):
        reason = outcome.removeprefix("Error: ")
        reason = reason if len(reason) < 600 else f"{reason[:300]}…{reason[-300:]}"
        raise BadContentError(path, f"was not changed; read it again and copy the text exactly. {reason}")
    if "\r" not in text:
        return outcome
    wanted = r"(?:\r\n|\r(?!\n)|\n)".join(map(re.escape, old.split("\n")))
    replacement = new.replace("\n", "\r\n") if "\r\n" in text else new
    return re.subn(wanted, lambda _: replacement, text)
