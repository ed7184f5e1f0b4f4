import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage

from agent.models import is_long_answer, unfinished
from tests.support.deepseek import Reply, calls

HALF = '{"file_path": "/a.md", "content": "前一半'


@pytest.mark.parametrize("finish_reason", ["length", "insufficient_system_resource"])
def test_a_cut_off_reply_is_unfinished_even_with_whole_arguments(fake, deepseek, ask, finish_reason):
    fake.queue(Reply(tool_calls=[("ls", {"path": "/"})], finish_reason=finish_reason))
    assert "cut off" in unfinished(ask(deepseek(), "写"))


@pytest.mark.parametrize("arguments", [HALF, '{"a": 1}}', "[1]"])
def test_broken_arguments_are_never_repaired(fake, deepseek, ask, arguments):
    fake.queue(calls(("ls", {"path": "/"}), ("write_file", arguments)))
    reply = ask(deepseek(), "写")
    assert [call["name"] for call in reply.tool_calls] == ["ls"]
    assert [call["args"] for call in reply.invalid_tool_calls] == [arguments]
    assert "write_file" in unfinished(reply)


def test_whole_calls_are_finished(fake, deepseek, ask):
    fake.queue(calls(("a", ""), ("b", '{"text": "两\n行"}'), ("c", {"n": [1]})))
    reply = ask(deepseek(), "写")
    assert [call["args"] for call in reply.tool_calls] == [{}, {"text": "两\n行"}, {"n": [1]}]
    assert unfinished(reply) is None


@pytest.mark.parametrize("model", ["deepseek-flash", "openai:deepseek-flash"])
def test_half_a_file_is_not_written_by_a_streaming_graph(fake, deepseek, monkeypatch, model):
    monkeypatch.setenv("OPENAI_API_KEY", fake.key)
    monkeypatch.setenv("OPENAI_BASE_URL", fake.url)
    written = []

    def write_file(file_path: str, content: str) -> None:
        """Write a file."""
        written.append(content)

    fake.queue(calls(("write_file", HALF)))
    agent = create_agent(deepseek(DEEPSHELF_MODEL=model), [write_file])
    *_, (_, state) = agent.stream({"messages": "写"}, stream_mode=["messages", "values"])
    assert fake.requests[0]["stream"]
    assert written == []
    assert "write_file" in unfinished(state["messages"][1])


@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        ({"stop_reason": "max_tokens"}, "output limit"),
        ({"finish_reason": "MAX_TOKENS"}, "output limit"),
        ({"done_reason": "length"}, "output limit"),
        ({"stopReason": "max_tokens"}, "output limit"),
        ({"status": "incomplete"}, "cut off"),
        ({"finish_reason": "SAFETY"}, "content filter"),
        ({"finish_reason": "MALFORMED_FUNCTION_CALL"}, "malformed"),
    ],
)
def test_other_providers_stop_reasons_are_understood(metadata, words):
    assert words in unfinished(AIMessage("a", response_metadata=metadata))


@pytest.mark.parametrize("metadata", [{}, {"stop_reason": "end_turn"}, {"stop_reason": "refusal"}])
def test_an_ordinary_end_is_finished(metadata):
    assert unfinished(AIMessage("a", response_metadata=metadata)) is None


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "MAX_TOKENS"},
        {"done_reason": "length"},
        {"stop_reason": "model_context_window_exceeded"},
    ],
)
def test_words_at_any_providers_output_limit_are_a_long_answer_unless_they_hold_a_call(metadata):
    assert is_long_answer(AIMessage("a", response_metadata=metadata))
    assert not is_long_answer(AIMessage("a <｜DSML｜tool_calls>", response_metadata=metadata))


@pytest.mark.parametrize(
    "markup",
    ["<｜DSML｜tool_calls", '<|DSML|invoke name="ls">', "</｜｜DSML｜｜m>", "<｜tool▁calls▁begin｜>"],
)
def test_call_markup_is_malformed_unless_it_is_quoted_as_code(markup):
    assert "markup" in unfinished(AIMessage(f"Saved to `a.md`.\n{markup}"))
    assert unfinished(AIMessage(f"DSML looks like `{markup}`, or\n```\n{markup}\n```")) is None
