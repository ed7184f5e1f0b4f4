"""`search_files`, `file_history` and `restore_file`."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from langchain_core.tools import BaseTool

from agent.tools.blocking import blocking_tool
from agent.vfs.filesystem import Filesystem
from agent.vfs.history import Revision

_LISTED = 30
_WITH_CHANGES = 5
_CHANGED_LINES = 6


def search_tool(filesystem: Filesystem) -> BaseTool:
    def search_files(query: str) -> str:
        passages = [f"{hit.path}:{hit.line}\n{hit.text}" for hit in filesystem.search(query)]
        return "\n\n".join(passages) or "No passage matches. Try other words, the other language, or grep."

    return blocking_tool(search_files)


def history_tools(filesystem: Filesystem) -> list[BaseTool]:
    def file_history(file_path: str) -> str:
        revisions = filesystem.history(file_path)
        texts = [
            filesystem.revision(file_path, revision.id).text if revision.version else ""
            for revision in revisions[: _WITH_CHANGES + 1]
        ]
        if revisions[len(texts) - 1].id == 1:
            texts.append("")
        lines = [f"Revisions of {file_path}, newest first:"]
        for index, revision in enumerate(revisions[:_LISTED]):
            lines.append(_describe(revision, filesystem.scope.thread_id))
            if index + 1 < len(texts):
                lines += _changes(texts[index + 1], texts[index])
        if len(revisions) > _LISTED:
            lines.append(f"Older revisions go back to {revisions[-1].id}.")
        return "\n".join(lines)

    def restore_file(file_path: str, revision: int) -> str:
        before = filesystem.find(file_path)
        restored = filesystem.restore(file_path, revision)
        # Another thread may have added something since the history was read.
        changed = _changes(before.text if before else "", restored.text)
        return "\n".join(
            [f"Restored {file_path} to the text of revision {revision}. What changed:", *changed]
        )

    return [blocking_tool(file_history), blocking_tool(restore_file)]


def _describe(revision: Revision, thread_id: str | None) -> str:
    where = {thread_id: ", in this thread", None: ""}.get(revision.thread_id, ", in another thread")
    when = revision.at[:19].replace("T", " ")
    what = f"{revision.operation} by {revision.author}{where}"
    return f"revision {revision.id}: {what}, {when} UTC, {revision.size} bytes"


def _changes(old: str, new: str) -> Iterator[str]:
    diff = islice(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""), 2, None)
    changed = (f"  {line[0]} {line[1:200]}" for line in diff if not line.startswith("@@"))
    yield from islice(changed, _CHANGED_LINES)
    if next(changed, None):
        yield "  …"
