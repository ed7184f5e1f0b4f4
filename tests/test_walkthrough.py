import os

import pytest

from tests.support.deepseek import FakeDeepSeek
from tests.support.servers import dev
from tests.support.walkthrough import ENV, walk_through

# Read now: every test runs with the developer's keys removed.
LIVE = {name: value for name, value in os.environ.items() if name.startswith("DEEPSEEK_")}


def test_a_new_user_is_served_by_langgraph_dev():
    with FakeDeepSeek() as fake, dev(fake.env | ENV) as server:
        walk_through(server.client(), fake)
        assert "Blocking call" not in server.log


@pytest.mark.live
@pytest.mark.timeout(1200)
def test_a_new_user_is_served_by_the_live_service():
    assert LIVE.get("DEEPSEEK_API_KEY"), "Export DEEPSEEK_API_KEY to run the live test."
    with dev(LIVE | ENV) as server:
        walk_through(server.client(), None)
