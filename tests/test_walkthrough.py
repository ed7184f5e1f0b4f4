import pytest

from tests.live.settings import LIVE
from tests.support.deepseek import FakeDeepSeek
from tests.support.servers import dev
from tests.support.walkthrough import ENV, walk_through


@pytest.mark.slow
def test_a_new_user_is_served_by_langgraph_dev():
    with FakeDeepSeek() as fake, dev(fake.env | ENV) as server:
        walk_through(server.client(), fake)
        assert "Blocking call" not in server.log


@pytest.mark.live
@pytest.mark.timeout(1200)
def test_a_new_user_is_served_by_the_live_service():
    assert LIVE.keys() & {"DEEPSEEK_API_KEY", "DEEPSHELF_MODEL"}, "Set DEEPSEEK_API_KEY or DEEPSHELF_MODEL."
    with dev(LIVE | ENV) as server:
        walk_through(server.client(), None)
