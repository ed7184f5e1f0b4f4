"""A loopback endpoint that speaks DeepSeek's wire format and answers from a script."""

import json
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.deepseek_rules import count_tokens, fault, prompt_of, text_of, thinks

_CACHE_BLOCK = 128  # characters; DeepSeek also caches whole blocks only


@dataclass
class Reply:
    content: str = ""
    reasoning: str | None = None  # None: a fresh text. Sent only while thinking is on.
    tool_calls: list = field(default_factory=list)  # (name, dict or raw string)
    finish_reason: str | None = None  # None: "tool_calls" or "stop". "": the stream just ends.
    delay: float = 0  # seconds between streamed chunks
    keep_alives: int = 0  # keep-alive lines before the answer
    close: bool = False  # hang up after the keep-alives, with no answer
    abrupt: bool = False  # drop the connection in place of ending the HTTP response
    status: int = 200  # otherwise `content` is the error message


def say(text):
    return Reply(text)


def call(name, /, **args):
    return Reply(tool_calls=[(name, args)])


def calls(*pairs):
    return Reply(tool_calls=list(pairs))


def fail(status, message="failed"):
    return Reply(message, status=status)


def steps(*pairs):
    """A user message that makes `obey` call these (name, args) pairs in order."""
    return json.dumps(pairs, ensure_ascii=False)


def obey(body):
    """A stateless script: run the steps in the user's last message, then answer with their results."""
    messages = body["messages"]
    asked = [i for i, m in enumerate(messages) if m["role"] == "user" and not _is_context(m)]
    if not asked:
        return say("ok")
    text = text_of(messages[asked[-1]])
    try:
        plan = json.loads(text)
    except ValueError:
        plan = None
    if not (plan and isinstance(plan, list) and all(isinstance(s, list) and len(s) == 2 for s in plan)):
        return say(f"ok: {text}")
    results = [text_of(m) for m in messages[asked[-1] :] if m["role"] == "tool"]
    return calls(plan[len(results)]) if len(results) < len(plan) else say("\n".join(results))


def _is_context(message):
    return text_of(message).startswith(("<context", "[The images in the tool results"))


class Loopback:
    """Serves on a free port within `with`. The handler finds this object as `server.fake`."""

    def __init__(self, handler):
        self._handler = handler

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), self._handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class FakeDeepSeek(Loopback):
    def __init__(self, script=None, *, window=1_048_576, record=True):
        super().__init__(_Handler)
        self.script = script or (lambda body: say("ok"))
        self.window = window  # tokens
        self.request_bytes = 48 * 1024 * 1024
        self.record = record
        self.key = "sk-scripted"
        self.requests = []
        self.rejected = []
        self._queued = deque()
        self._prefixes = set()
        self._lock = threading.Lock()

    @property
    def env(self):
        return {"DEEPSEEK_API_KEY": self.key, "DEEPSEEK_API_BASE": self.url}

    def queue(self, *replies):
        """Replies, or functions of the request body, to use before the script."""
        self._queued.extend(replies)

    def clear_queue(self):
        self._queued.clear()

    def answer(self, authorization, body, size=0):
        """The reply to a request, and its prompt usage."""
        if authorization != f"Bearer {self.key}":
            return self._reject(401, "Authentication Fails, Your api key is invalid")
        if size > self.request_bytes:
            return self._reject(413, "Request Entity Too Large")
        if reason := fault(body):
            return self._reject(400, reason)
        prompt = prompt_of(body)
        tokens = count_tokens(prompt)
        if tokens > self.window:
            return self._reject(
                400,
                f"This model's maximum context length is {self.window} tokens. However, you requested "
                f"{tokens} tokens ({tokens} in the messages, 0 in the completion). "
                "Please reduce the length of the messages or completion.",
            )
        with self._lock:
            if self.record:
                self.requests.append(body)
            reply = self._queued.popleft() if self._queued else self.script
            hit = count_tokens(prompt[: self._cached(body, prompt)])
        usage = {
            "prompt_tokens": tokens,
            "prompt_cache_hit_tokens": hit,
            "prompt_cache_miss_tokens": tokens - hit,
        }
        return reply(body) if callable(reply) else reply, usage

    def _reject(self, status, reason):
        self.rejected.append(reason)
        return fail(status, reason), {}

    def _cached(self, body, prompt):
        """How many leading characters an earlier request of this user and model shared."""
        prefix, length = hash((body["model"], body.get("user_id"))), 0
        for end in range(_CACHE_BLOCK, len(prompt) + 1, _CACHE_BLOCK):
            prefix = hash((prefix, prompt[end - _CACHE_BLOCK : end]))
            if prefix in self._prefixes:
                length = end
            self._prefixes.add(prefix)
        return length


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    abrupt = False

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # a cancelled run hangs up
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(size := int(self.headers["Content-Length"])))
        if self.path not in ("/chat/completions", "/v1/chat/completions"):
            return self._error(fail(404, "Not Found"))
        try:
            reply, usage = self.server.fake.answer(self.headers["Authorization"], body, size)
        except Exception as error:
            # Not a 500: the client would retry it and hide the broken script.
            self._error(fail(422, f"The test's script raised {error!r}"))
            raise
        return self._reply(body, reply, usage) if reply.status == 200 else self._error(reply)

    def _error(self, reply):
        kind = "authentication_error" if reply.status == 401 else "invalid_request_error"
        error = {"message": reply.content, "type": kind, "param": None, "code": "invalid_request_error"}
        self._start(reply.status, "application/json")
        self._send(json.dumps({"error": error}), last=True)

    def _reply(self, body, reply, usage):
        streamed, self.abrupt = body.get("stream"), reply.abrupt
        self._start(200, "text/event-stream" if streamed else "application/json")
        keep_alives = (": keep-alive\n\n" if streamed else "\n") * reply.keep_alives
        if reply.close:
            return self._send(keep_alives, last=True)
        parts = _events(body, reply, usage) if streamed else [json.dumps(_completion(body, reply, usage))]
        if not (streamed and reply.delay):
            time.sleep(reply.delay)
            return self._send(keep_alives + "".join(parts), last=True)
        self._send(keep_alives)
        for part in parts:
            self._send(part)
            time.sleep(reply.delay)
        return self._send("", last=True)

    def _start(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        if status != 200:
            self.send_header("Retry-After-Ms", "1")  # keeps tests of retries quick
        if self.server.fake.record or self.abrupt:
            # A pooled connection would outlive its test's event loop and warn in a later test.
            self.send_header("Connection", "close")
        self.end_headers()

    def _send(self, text, last=False):
        data = text.encode()
        chunk = b"%x\r\n%b\r\n" % (len(data), data) if data else b""
        self.wfile.write(chunk + (b"0\r\n\r\n" if last and not self.abrupt else b""))


def _completion(body, reply, usage):
    reply_id = uuid.uuid4().hex
    message = {"role": "assistant", "content": reply.content}
    if thinks(body):
        message["reasoning_content"] = f"想 {reply_id[:8]}" if reply.reasoning is None else reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [_tool_call(i, *pair) for i, pair in enumerate(reply.tool_calls)]
    natural = "tool_calls" if reply.tool_calls else "stop"
    finish = natural if reply.finish_reason is None else reply.finish_reason or None
    written = count_tokens(json.dumps(message, ensure_ascii=False))
    return {
        "id": reply_id,
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage | {"completion_tokens": written, "total_tokens": usage["prompt_tokens"] + written},
    }


def _tool_call(index, name, args):
    arguments = args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
    function = {"name": name, "arguments": arguments}
    return {"index": index, "id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": function}


def _events(body, reply, usage):
    whole = _completion(body, reply, usage)
    choice = whole["choices"][0]

    def event(choices, usage=None):
        chunk = whole | {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
        return f"data: {json.dumps(chunk)}\n\n"

    for delta in _deltas(choice["message"]):
        yield event([{"index": 0, "delta": delta, "finish_reason": None}])
    if choice["finish_reason"]:
        yield event([{"index": 0, "delta": {"content": ""}, "finish_reason": choice["finish_reason"]}])
        if (body.get("stream_options") or {}).get("include_usage"):
            yield event([], whole["usage"])
        yield "data: [DONE]\n\n"


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    if "reasoning_content" in message:
        yield {"content": None, "reasoning_content": message["reasoning_content"]}
    for piece in _pieces(message["content"]):
        yield {"content": piece}
    for made in message.get("tool_calls", []):
        yield {"tool_calls": [made | {"function": made["function"] | {"arguments": ""}}]}
        for piece in _pieces(made["function"]["arguments"]):
            yield {"tool_calls": [{"index": made["index"], "function": {"arguments": piece}}]}


def _pieces(text):
    """Short text in several chunks, long text in no more than eight."""
    size = max(4, -(-len(text) // 8))
    return [text[start : start + size] for start in range(0, len(text), size)]
