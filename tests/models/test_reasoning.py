import pytest
from langchain_core.messages import AIMessageChunk

from agent.models import unfinished
from agent.models.reasoning import ThinkTags
from tests.support.deepseek import Reply

CASES = [
    ("<think>先想一想</think>\n\n好的。", "先想一想", "好的。"),
    ("\n<think>a < b</think>Use </think> to end it.", "a < b", "Use </think> to end it."),
    ("<think>never closed</thi", "never closed</thi", ""),
    ("The tag is <think>so</think>.", "", "The tag is <think>so</think>."),
    (" <thin", "", " <thin"),
    ("<table>", "", "<table>"),
]


@pytest.mark.parametrize(("text", "thought", "answer"), CASES)
def test_only_a_leading_tag_is_reasoning_wherever_the_chunks_part(text, thought, answer):
    for size in range(1, len(text) + 1):
        tags, whole = ThinkTags(), AIMessageChunk("")
        for piece in [*(text[start : start + size] for start in range(0, len(text), size)), ""]:
            tags.move(chunk := AIMessageChunk(piece), last=not piece)
            whole += chunk
        assert (whole.additional_kwargs.get("reasoning_content", ""), whole.text) == (thought, answer)


def test_deepseeks_answer_holds_no_think_text(fake, deepseek, ask):
    fake.queue(Reply("<think>再想</think>\n好的。", reasoning="先想，"), Reply("<think>只想", reasoning=""))
    reply = ask(model := deepseek(), "在吗")
    assert (reply.text, reply.additional_kwargs["reasoning_content"]) == ("好的。", "先想，再想")
    assert "no answer" in unfinished(ask(model, "在吗"))


def test_think_text_is_not_streamed_as_the_answer(fake, deepseek):
    fake.queue(Reply("<think>一个很长的想法</think>好的。"))
    assert "".join(chunk.text for chunk in deepseek().stream("在吗")) == "好的。"
