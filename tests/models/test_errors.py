import socket

import pytest
from langchain_core.exceptions import ContextOverflowError
from langgraph_api.serde import json_dumpb

from agent.models import ModelError, explain
from tests.support.deepseek import fail, say


def test_a_wrong_key_is_named_but_not_shown(deepseek, ask):
    with pytest.raises(ModelError, match="set DEEPSEEK_API_KEY") as raised:
        ask(deepseek(DEEPSEEK_API_KEY="sk-wrong"), "你好")
    assert "sk-wrong" not in str(raised.value)
    assert explain(raised.value) is raised.value


def test_the_server_shows_the_sentence_to_clients(deepseek):
    with pytest.raises(ModelError) as raised:
        deepseek(DEEPSHELF_MODEL="deepseek-chat").invoke("你好")
    assert b"set DEEPSHELF_MODEL to deepseek-flash" in json_dumpb(raised.value)


@pytest.mark.parametrize(
    ("status", "words", "attempts"),
    [
        (402, r"top up .* \[model_balance\]\.$", 1),
        (404, "check DEEPSEEK_API_BASE", 1),
        (422, r"422: 原因 \{x\}", 1),
        (429, r"wait a minute.* \[model_rate\]", 3),
        (503, "overloaded", 3),
    ],
)
def test_each_failure_says_what_to_do(fake, deepseek, status, words, attempts):
    fake.script = lambda body: fail(status, "原因 {x}")
    with pytest.raises(ModelError, match=words) as raised:
        deepseek().invoke("你好")
    assert len(fake.requests) == attempts
    assert raised.value.is_retryable == (attempts > 1)


def test_a_passing_overload_is_not_noticed(fake, deepseek, ask):
    fake.queue(fail(503), fail(429), say("好"))
    assert ask(deepseek(), "你好").text == "好"


def test_an_unreachable_endpoint_is_named(deepseek):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = deepseek(DEEPSEEK_API_BASE=f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(ModelError, match="could not be reached; check the network and DEEPSEEK_API_BASE"):
            model.invoke("你好")


def test_an_overflow_is_langchains_own_error(fake, deepseek, ask):
    fake.window = 100
    with pytest.raises(ContextOverflowError):
        ask(deepseek(), "长" * 1000)


def test_another_providers_error_is_explained_without_naming_deepseek(fake, deepseek, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    monkeypatch.setenv("OPENAI_BASE_URL", fake.url)
    with pytest.raises(Exception, match="401") as raised:
        deepseek(DEEPSHELF_MODEL="openai:local").invoke("你好")
    assert "rejected the key; set the provider's API key" in str(explain(raised.value))


def test_an_error_of_our_own_is_not_blamed_on_the_model():
    assert explain(KeyError("maximum context length")) is None
