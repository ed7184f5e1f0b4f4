from langchain_core.messages import AIMessage


def test_a_call_that_was_left_open_is_answered_with_an_error(assistant):
    left_open = AIMessage("", tool_calls=[{"name": "ls", "args": {"path": "/"}, "id": "1"}])
    assistant.run({"messages": [("user", "look"), left_open, ("user", "hello")]})
    assert assistant.request[-2].startswith("Error") and not assistant.fake.rejected


def test_a_result_without_a_call_is_kept_as_text(assistant):
    assistant.run({"messages": [{"role": "tool", "tool_call_id": "none", "content": "stray"}]})
    assert (
        assistant.say("hello") == "ok: hello" and "stray" in assistant.request and not assistant.fake.rejected
    )
