"""Ranked passages from one user's files, for questions in Chinese, English or both."""

from collections.abc import Hashable

from agent.search.cache import Cache
from agent.search.corpus import Corpus
from agent.search.ranking import Hit

__all__ = ["Corpus", "Hit", "drop", "search"]

_cache = Cache()


def search(owner: Hashable, corpus: Corpus, query: str, limit: int = 8) -> list[Hit]:
    """The best passages first, after bringing the owner's index up to date. Blocks; thread-safe."""
    return _cache.search(owner, corpus, query, limit)


def drop(owner: Hashable) -> None:
    """Erase the owner's index. The next search builds a new one."""
    _cache.drop(owner)
