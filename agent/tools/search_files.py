"""`search_files`."""

from collections.abc import Callable

from agent.tools.declaration import Setup, Tool


def _make(setup: Setup) -> Callable[..., str]:
    def search_files(query: str) -> str:
        passages = [f"{hit.path}:{hit.line}\n{hit.text}" for hit in setup.filesystem.search(query)]
        return "\n\n".join(passages) or "No passage matches. Try other words, the other language, or grep."

    return search_files


TOOL = Tool(
    name="search_files",
    description=(
        "Find the passages in /memories and /uploads that best match a question or keywords, with path and "
        "line. It matches words, not meaning: if nothing fits, try synonyms or the other language."
    ),
    make=_make,
)
