"""The searched mounts, as search wants them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from agent import search as engine
from agent.text import unix_newlines
from agent.vfs import content
from agent.vfs.paths import within
from agent.vfs.tree import Tree


def search(tree: Tree, query: str, limit: int) -> list[engine.Hit]:
    hits = engine.search(tree.scope.user, _Corpus(tree), query, limit)
    return [hit for hit in hits if tree.may_read(hit.path)]


class _Corpus:
    """Reads the volumes themselves, since one index serves all of a user's actors."""

    def __init__(self, tree: Tree) -> None:
        self._volumes = {path: mount.volume for path, mount in tree.mounts.items() if mount.searchable}

    def stamp(self) -> Hashable | None:
        tokens = tuple((path, volume.state_token()) for path, volume in self._volumes.items())
        return tokens if all(token for _, token in tokens) else None

    def versions(self) -> Mapping[str, str]:
        return {
            entry.path: entry.version for root, volume in self._volumes.items() for entry in volume.walk(root)
        }

    def texts(self, paths: Sequence[str]) -> Iterable[tuple[str, str]]:
        for root, volume in self._volumes.items():
            for path, file in volume.load_many(sorted(path for path in paths if within(path, root))):
                yield path, unix_newlines(content.readable(path, file).text)
