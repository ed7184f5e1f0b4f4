import asyncio

import pytest

from agent.models import build_model
from agent.settings import load_settings
from tests.support.deepseek import FakeDeepSeek


@pytest.fixture
def fake():
    with FakeDeepSeek() as endpoint:
        yield endpoint


@pytest.fixture
def deepseek(fake):
    """Builds the model as the product does, with these further settings."""
    return lambda **env: build_model(load_settings(fake.env | env))


@pytest.fixture(params=["sync", "sync-streamed", "async", "async-streamed"])
def ask(request):
    """Each of the four ways in which a graph calls its model."""
    options = {"stream": True} if "streamed" in request.param else {}
    if request.param.startswith("sync"):
        return lambda model, messages: model.invoke(messages, **options)
    return lambda model, messages: asyncio.run(model.ainvoke(messages, **options))
