import json

import pytest

from agent.models import build_model
from agent.settings import load_settings
from tests.support import office
from tests.support.assistant import Assistant
from tests.support.deepseek import Reply, call, calls
from tests.support.other_providers import FakeAnthropic, FakeResponses

# Their libraries take seconds to import.
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "sk-scripted")
        for address in ("BASE_URL", "API_BASE", "API_URL"):
            monkeypatch.delenv(f"{provider}_{address}", raising=False)


@pytest.fixture
def claude(monkeypatch):
    monkeypatch.setenv("DEEPSHELF_COMPACT_AT_TOKENS", "2000")
    with FakeAnthropic() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield Assistant(fake, model="anthropic:claude-opus-5-5")


@pytest.fixture
def gpt():
    model = build_model(load_settings({}), "openai:gpt-5.5")
    with FakeResponses() as fake:
        model.root_client.base_url = f"{fake.url}/v1"  # afterwards, so that it is built for OpenAI's address
        yield Assistant(fake, model=model)


@pytest.fixture(params=["values", "messages"], ids=["whole", "streamed"])
def say(request):
    def turn(assistant, text):
        config = {"configurable": {"thread_id": "t1"}}
        list(assistant.graph.stream({"messages": [("user", text)]}, config, stream_mode=request.param))
        return assistant.state()["messages"][-1].text

    return turn


def thoughts_sent(fake):
    return json.dumps(fake.requests[-1]["messages"]).count('"signature"')


def test_claude_goes_on_after_memory_is_corrected_and_keeps_the_thinking_that_follows(claude, say):
    claude.fs.put("/memories/AGENTS.md", b"- Lives in Paris\n")
    say(claude, "hello")
    say(claude, "hello again")
    assert (thoughts_sent(claude.fake), claude.fake.rejected) == (1, [])
    claude.fake.queue(
        call("edit_file", file_path="/memories/AGENTS.md", old_string="Paris", new_string="Lyon")
    )
    assert [say(claude, text) for text in ("I moved", "thanks", "bye")] == ["ok"] * 3
    assert (thoughts_sent(claude.fake), len(claude.fake.rejected)) == (2, 1)
    assert "Left out" not in json.dumps(claude.fake.requests)


def test_claude_goes_on_after_a_compaction(claude, say):
    for text in ("word " * 1200, "short", "short", "word " * 200, "short", "short"):
        assert say(claude, text) == "ok"
    assert "Summary of this conversation" in json.dumps(claude.fake.requests[-1])
    assert len(claude.fake.rejected) == 1 and thoughts_sent(claude.fake)


def test_claude_goes_on_after_a_reply_that_only_thinks(claude, say):
    claude.fake.queue(Reply(""))
    assert [say(claude, "hello"), say(claude, "again")] == ["ok", "ok"]


def test_openai_is_asked_through_responses_and_stores_nothing(gpt, say):
    gpt.fs.put("/uploads/a.png", office.image())
    gpt.fake.queue(call("read_file", file_path="/uploads/a.png"))
    assert (say(gpt, "look"), gpt.fake.rejected) == ("ok", [])
    *_, thought, _, result = gpt.fake.requests[-1]["input"]
    assert (thought["encrypted_content"], result["output"][-1]["type"]) == ("sealed", "input_image")
    assert gpt.fake.requests[-1]["store"] is False


def test_through_responses_half_a_call_never_runs_and_a_long_answer_is_kept(gpt, say):
    half = calls(("write_file", '{"file_path": "/workspace/a.md", "content": "ha'))
    gpt.fake.queue(half, Reply("The first half", finish_reason="max_output_tokens"))
    assert say(gpt, "write").startswith("The first half\n\n[The reply was cut off at the output limit.")
    assert gpt.files() == {}


@pytest.mark.parametrize("address", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_a_custom_address_gets_chat_completions_with_images_from_the_user(model, monkeypatch, address):
    monkeypatch.setenv(address, model.url)
    chosen = build_model(load_settings({}), "openai:deepseek-flash")
    chosen.profile, chosen.extra_body = {"image_inputs": True}, {"thinking": {"type": "disabled"}}
    assistant = Assistant(model, model=chosen)
    assistant.fs.put("/uploads/a.png", office.image())
    assistant.use("read_file", file_path="/uploads/a.png")
    assert (model.requests[-1]["messages"][-1]["content"][-1]["type"], model.rejected) == ("image_url", [])
    model.queue(Reply("<think>Hm.</think>\nDone."))
    assert assistant.say("and now?") == "Done."
