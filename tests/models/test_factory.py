import sys

import pytest

from agent.models import build_model, cache_user, context_window, takes_images
from agent.settings import SettingsError, load_settings


@pytest.mark.parametrize(
    ("name", "images", "window"),
    [
        ("deepseek-flash", True, 1_048_576),
        ("deepseek:deepseek-v4-pro", False, 1_048_576),
        ("deepseek:unknown:8b", False, None),
        ("console", False, None),
    ],
)
def test_a_model_says_what_it_takes(deepseek, name, images, window):
    model = deepseek(DEEPSHELF_MODEL=name)
    assert (takes_images(model), context_window(model)) == (images, window)


def test_a_name_overrides_the_setting_and_base_url_is_honoured(fake):
    settings = load_settings({"DEEPSEEK_API_KEY": fake.key, "DEEPSEEK_BASE_URL": fake.url})
    build_model(settings, "deepseek-v4-pro").invoke("你好")
    assert fake.requests[0]["model"] == "deepseek-v4-pro"


def test_an_instance_is_used_as_it_is(deepseek):
    model = deepseek()
    assert build_model(load_settings({}), model) is model


def test_only_deepseek_has_a_cache_user(deepseek):
    assert cache_user(deepseek(DEEPSHELF_MODEL="console"), "u1") == {}


def test_without_a_key_the_console_answers_and_says_why(caplog):
    assert "export DEEPSEEK_API_KEY" in build_model(load_settings({})).invoke("你好").text
    assert ["DEEPSEEK_API_KEY" in line for line in caplog.messages] == [True]


def test_a_deployment_needs_a_key_unless_it_asks_for_the_console(monkeypatch):
    monkeypatch.setattr("agent.servers.is_deployment", lambda: True)
    with pytest.raises(SettingsError, match="DEEPSEEK_API_KEY is not set"):
        build_model(load_settings({}))
    assert "DEEPSEEK_API_KEY" not in build_model(load_settings({}), "console").invoke("你好").text


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"DEEPSHELF_MODEL": "groq:llama"}, "pip install langchain-groq"),
        ({"DEEPSHELF_MODEL": "nobody:x"}, "Supported model providers"),
        ({"DEEPSHELF_MODEL": "deepseek:"}, "provider:model"),
        ({"DEEPSEEK_API_KEY": "sk-你的密钥"}, "copy the key again"),
    ],
)
def test_an_unusable_choice_is_refused_with_its_cause(deepseek, monkeypatch, env, words):
    monkeypatch.setitem(sys.modules, "langchain_groq", None)
    with pytest.raises(SettingsError, match=words):
        deepseek(**env)
