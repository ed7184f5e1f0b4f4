import json

import pytest

from agent.models import ModelError
from tests.support.deepseek import fail, obey


@pytest.fixture(autouse=True)
def moderated(model):
    model.script = lambda body: (
        fail(400, "Content Exists Risk") if "taboo" in json.dumps(body) else obey(body)
    )


def test_a_refused_tool_result_is_left_out_of_this_and_later_requests(assistant):
    assistant.fs.put("/uploads/a.txt", b"taboo")
    assert assistant.use("read_file", file_path="/uploads/a.txt").startswith("[Left out")
    assert assistant.say("hello") == "ok: hello" and "taboo" in assistant.state()["messages"][2].text


def test_a_refused_message_is_an_error_once_and_the_next_one_is_answered(assistant):
    with pytest.raises(ModelError, match="Content Exists Risk"):
        assistant.say("taboo")
    assert assistant.say("hello") == "ok: hello" and assistant.state()["messages"][0].text == "taboo"
