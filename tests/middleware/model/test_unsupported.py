from deepagents.middleware.unsupported_content import UnsupportedContentMiddleware
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from agent.middleware.model.unsupported import Unsupported

PICTURE = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}


def test_a_model_gets_what_the_stock_check_would_send():
    messages = [
        HumanMessage("plain"),
        HumanMessage([{"type": "text", "text": "看"}, PICTURE]),
        AIMessage([{"type": "text", "text": "blocks"}]),
        ToolMessage("plain", tool_call_id="1"),
        ToolMessage([PICTURE], tool_call_id="2"),
    ]
    model = FakeListChatModel(responses=[""], profile={"image_inputs": False})
    ours, stock = (
        check.wrap_model_call(
            ModelRequest(model=model, messages=messages), lambda it: ModelResponse(it.messages)
        )
        for check in (Unsupported(), UnsupportedContentMiddleware())
    )
    assert ours.result == stock.result
    assert "AAAA" not in str(ours.result)


def test_earlier_plain_messages_are_not_parsed(assistant, monkeypatch):
    assistant.say("earlier")
    parsed = []
    monkeypatch.setattr(HumanMessage, "content_blocks", property(lambda it: parsed.append(it.content) or []))
    assert assistant.say("hello") == "ok: hello"
    assert "earlier" not in parsed
