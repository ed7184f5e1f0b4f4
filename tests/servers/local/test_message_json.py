from functools import partial

import orjson
import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from pydantic import BaseModel

from agent.servers.local.message_json import fields_of


class Receipt(BaseModel):
    total: int


@pytest.mark.parametrize(
    "message",
    [
        HumanMessage([{"type": "text", "text": "你好"}], id="1"),
        HumanMessage("with a key of the client's own", colour="red"),
        AIMessage(
            "",
            tool_calls=[{"name": "ls", "args": {"path": "/"}, "id": "c"}],
            usage_metadata={"input_tokens": 1, "output_tokens": 2, "total_tokens": 3},
        ),
        AIMessageChunk("part"),
        ToolMessage("done", tool_call_id="c", artifact={"receipt": Receipt(total=3)}),
    ],
)
def test_a_message_is_written_as_pydantic_would(message):
    message.content_blocks, message.text  # noqa: B018 (nothing that these cache may show)
    quick = orjson.dumps(message, default=partial(fields_of, BaseModel.model_dump))
    assert quick == orjson.dumps(message.model_dump())
