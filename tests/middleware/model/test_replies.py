import pytest

from agent.models import ModelError
from tests.support.deepseek import Reply, call, fail

WHOLE = {"file_path": "/workspace/a.md", "content": "whole"}
BROKEN = {
    "cut off": Reply(
        tool_calls=[("write_file", '{"file_path": "/workspace/a.md", "content": "ha')], finish_reason="length"
    ),
    "well formed but cut": Reply(
        tool_calls=[("write_file", WHOLE | {"content": "ha"})], finish_reason="insufficient_system_resource"
    ),
    "malformed": Reply(tool_calls=[("write_file", WHOLE | {"content": "ha"}), ("ls", "{path: /}")]),
    "markup": Reply('好的。\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name="write_file">'),
    "mail": Reply(
        tool_calls=[("send_email", {"to": ["a@example.com"], "subject": "s", "body": "ha"})],
        finish_reason="length",
    ),
}


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_broken_call_never_runs_and_the_model_is_told(assistant, broken, streamed):
    assistant.fake.queue(broken, call("write_file", **WHOLE))
    given, config = {"messages": [{"role": "user", "content": "go"}]}, {"configurable": {"thread_id": "t1"}}
    list(assistant.graph.stream(given, config, stream_mode="messages")) if streamed else assistant.run(given)
    assert "none of its tool calls ran" in assistant.fake.requests[1]["messages"][-1]["content"]
    assert [message.type for message in assistant.state()["messages"]] == ["human", "ai", "tool", "ai"]
    assert assistant.files() == {"/workspace/a.md": "whole"} and not assistant.fake.rejected


def test_retries_are_bounded_and_the_thread_stays_usable(assistant):
    assistant.fake.queue(*[BROKEN["cut off"]] * 3)
    assert "failed 3 times" in assistant.say("go") and len(assistant.fake.requests) == 3
    assert assistant.files() == {} and assistant.say("hello") == "ok: hello"


def test_an_answer_that_reaches_the_output_limit_is_kept_and_marked(assistant):
    assistant.fake.queue(Reply("The first half", finish_reason="length"))
    reply = assistant.say("go")
    assert reply.startswith("The first half") and "cut off" in reply


def test_a_run_stops_at_the_call_limit_counting_retries_and_the_next_starts_afresh(start):
    assistant = start(MAX_MODEL_CALLS=4)
    assistant.fake.queue(BROKEN["cut off"])
    assistant.fake.script = lambda body: call("ls", path="/")
    for total in (4, 8):
        assert "DEEPSHELF_MAX_MODEL_CALLS" in assistant.say("go") and len(assistant.fake.requests) == total


@pytest.mark.parametrize(("status", "advice"), [(401, "DEEPSEEK_API_KEY"), (402, "top up")])
def test_a_refusal_is_one_sentence_and_the_thread_stays_usable(assistant, status, advice):
    assistant.fake.queue(fail(status))
    with pytest.raises(ModelError, match=advice):
        assistant.say("go")
    assert assistant.say("hello") == "ok: hello"


def test_requests_carry_the_users_opaque_id(assistant):
    assistant.say("hello")
    assert assistant.fake.requests[0]["user_id"] == "local"


def test_a_reply_that_only_thinks_is_asked_for_again(assistant):
    assistant.fake.queue(Reply("", reasoning="Hm."))
    assert assistant.say("hello") == "ok: hello"
