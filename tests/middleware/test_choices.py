import pytest

from agent.context import ContextError
from tests.support.assistant import is_summary
from tests.support.deepseek import steps

PRO = "deepseek-v4-pro"


def test_a_context_chooses_role_model_and_thinking_for_its_own_run_only(start):
    assistant = start(MODELS=PRO)
    chosen = {"system_prompt": "你是法务。", "model": PRO, "thinking": False, "timezone": "Asia/Shanghai"}
    assistant.say("one", context=chosen)
    assistant.say("two", context=chosen)
    assistant.say("three", "t2", context=dict.fromkeys(chosen, ""))
    first, second, plain = assistant.fake.requests
    assert (first["model"], first["thinking"]) == (PRO, {"type": "disabled"})
    assert first["messages"][0]["content"].startswith("你是法务。\n\n## Files")
    assert (second["tools"], second["messages"][:3]) == (first["tools"], first["messages"])
    assert plain["model"] == "deepseek-flash" and "thinking" not in plain
    assert plain["messages"][0]["content"].startswith("You are an assistant")


def test_subagents_and_summaries_use_the_chosen_model_unless_a_subagent_has_its_own(start):
    fixed = {"name": "fixed", "description": ".", "model": "deepseek-flash"}
    assistant = start(MODELS=PRO, COMPACT_AT_TOKENS=300, subagents=[fixed])
    for kind in ("brief", "brief", "fixed"):
        job = ("task", {"subagent_type": kind, "description": "many words " * 100})
        assistant.say(steps(job), context={"model": PRO})
    requests = assistant.fake.requests
    assert {body["model"] for body in requests if is_summary(body)} == {PRO}
    assert [body["model"] for body in requests].count("deepseek-flash") == 1


@pytest.mark.parametrize(
    ("context", "reason"),
    [
        ({"model": PRO}, "not allowed here.*deepseek-flash.*DEEPSHELF_MODELS"),
        ({"timezone": "Mars/Olympus"}, "timezone.*not a time zone"),
        ({"timezone": "Asia"}, "timezone.*not a time zone"),
        ({"without": "send_email"}, "without.*list"),
        ({"thinking": "deeply"}, "thinking"),
    ],
)
def test_a_bad_context_fails_the_run_with_the_reason_and_leaves_the_thread_usable(assistant, context, reason):
    with pytest.raises(ContextError, match=reason):
        assistant.say("hello", context=context)
    assert assistant.fake.requests == [] and assistant.say("again") == "ok: again"
