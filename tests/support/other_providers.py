"""Loopback endpoints for Anthropic's Messages API and OpenAI's Responses API.

They think on every reply, and reject what each service is documented to reject about that thinking.
"""

import hashlib
import json
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler

from tests.support.deepseek import Loopback, say


class _Endpoint(Loopback):
    def __init__(self):
        super().__init__(_Handler)
        self.requests, self.rejected, self._queued = [], [], deque()

    def queue(self, *replies):
        self._queued.extend(replies)

    def respond(self, path, body):
        if reason := self.fault(body) if path.partition("?")[0] == self.path else f"No route {path}":
            self.rejected.append(reason)
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": reason}}
        self.requests.append(body)
        return 200, self.answer(
            body, self._queued.popleft() if self._queued and body.get("tools") else say("ok")
        )


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.fake.respond(self.path, body)
        streamed = status == 200 and body.get("stream")
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        for event in self.server.fake.events(answer) if streamed else ():
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"" if streamed else json.dumps(answer).encode())


class FakeAnthropic(_Endpoint):
    """A thinking block's signature covers the system prompt, the tools and every earlier message."""

    path = "/v1/messages"

    def fault(self, body):
        for index, message in enumerate(body["messages"]):
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block["type"] == "thinking" and block["signature"] != _signature(body, index):
                    return (
                        f"messages.{index}.content.0: Invalid `signature` in `thinking` block. "
                        "The block is bound to a different conversation."
                    )
        return None

    def answer(self, body, reply):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": _signature(body, None)}]
        content += [{"type": "text", "text": reply.content}] if reply.content else []
        content += [
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": args}
            for name, args in reply.tool_calls
        ]
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": reply.finish_reason or ("tool_use" if reply.tool_calls else "end_turn"),
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def events(self, whole):
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        for index, block in enumerate(whole["content"]):
            deltas = {key: block[key] for key in ("thinking", "signature", "text") if key in block}
            start = block | dict.fromkeys(deltas, "") | ({"input": {}} if "input" in block else {})
            yield {"type": "content_block_start", "index": index, "content_block": start}
            pieces = [{"type": f"{key}_delta", key: text} for key, text in deltas.items()]
            for delta in pieces or [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": whole["usage"],
        }
        yield {"type": "message_stop"}


def _signature(body, end):
    def blocks(content):  # cache marks may move
        listed = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [{key: value for key, value in block.items() if key != "cache_control"} for block in listed]

    parts = [body.get("system", []), body.get("tools", []), *(m["content"] for m in body["messages"][:end])]
    return hashlib.sha256(json.dumps([blocks(part) for part in parts], sort_keys=True).encode()).hexdigest()


class FakeResponses(_Endpoint):
    """With `store` off, reasoning can come back only with its encrypted content."""

    path = "/v1/responses"

    def fault(self, body):
        for item in body["input"]:
            if (
                item.get("type") == "reasoning"
                and body.get("store") is False
                and not item.get("encrypted_content")
            ):
                return (
                    f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
                )
        return None

    def answer(self, body, reply):
        key = uuid.uuid4().hex
        output = [{"type": "reasoning", "id": f"rs_{key}", "summary": [], "encrypted_content": "sealed"}]
        if reply.content:
            text = {"type": "output_text", "text": reply.content, "annotations": []}
            output.append({"type": "message", "id": f"msg_{key}", "role": "assistant", "content": [text]})
        for index, (name, args) in enumerate(reply.tool_calls):
            ids = {"id": f"fc_{key}{index}", "call_id": f"call_{key}{index}"}
            arguments = args if isinstance(args, str) else json.dumps(args)
            output.append({"type": "function_call", "name": name, "arguments": arguments} | ids)
        return {
            "id": f"resp_{key}",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "status": "incomplete" if reply.finish_reason else "completed",
            "incomplete_details": {"reason": reply.finish_reason} if reply.finish_reason else None,
        }

    def events(self, whole):
        yield {"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}}
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
            yield {"type": "response.output_item.added", "item": item | empty} | at
            for part in item.get("content", []):
                yield {"type": "response.output_text.delta", "content_index": 0, "delta": part["text"]} | at
            if "arguments" in item:
                yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]} | at
            yield {"type": "response.output_item.done", "item": item} | at
        yield {"type": f"response.{whole['status']}", "response": whole}
