from agent.api.events import Narrator

MODEL = {"langgraph_node": "model", "langgraph_checkpoint_ns": "model:1"}


def tokens(narrator, *parts):
    return [event.data["text"] for part in parts for event in narrator.tell(*part)]


def chunk(id_, text):
    return "messages", [{"type": "AIMessageChunk", "id": id_, "content": text}, MODEL]


def written(id_, content):
    return "updates", {"model": {"messages": [{"type": "ai", "id": id_, "content": content}]}}


def test_what_the_graph_adds_to_a_streamed_reply_follows_as_a_token():
    assert tokens(Narrator([]), chunk("a", "long"), written("a", "long [cut]")) == ["long", " [cut]"]


def test_a_reply_that_no_model_streamed_is_a_token_and_an_earlier_one_is_not():
    narrator = Narrator([{"type": "ai", "id": "old"}])
    assert tokens(narrator, written("old", "before"), written("new", "Stopped.")) == ["Stopped."]


def test_only_text_blocks_are_spoken():
    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "yes"}]
    assert tokens(Narrator([]), chunk("a", blocks), written("a", blocks)) == ["yes"]
