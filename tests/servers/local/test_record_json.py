import json
import uuid

from agent.servers.local import record_json


def test_a_record_nested_too_deep_to_write_keeps_its_id_and_owner():
    thread_id, deep = uuid.uuid4(), json.loads('{"a":' * 300 + "1" + "}" * 300)
    saved = record_json.dump({"thread_id": thread_id, "metadata": {"owner": "ann", "deep": deep}})
    assert record_json.load(saved) == {"thread_id": thread_id, "metadata": {"owner": "ann"}}
