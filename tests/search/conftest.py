import pytest

from agent.search.cache import Cache
from tests.search.files import Files


@pytest.fixture
def find():
    """One search of these files in an index of its own."""
    return lambda files, query, limit=8: Cache().search("owner", Files(files), query, limit)
