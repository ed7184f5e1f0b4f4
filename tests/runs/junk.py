"""Seeded JSON for a thread: mostly near misses of what is valid, since pure noise is refused at once."""

import copy
import random

CALL = {"name": "ls", "args": {"path": "/"}, "id": "c1"}
MESSAGES = [
    {"role": "user", "content": "hello", "id": "m1", "name": "ann"},
    {
        "role": "user",
        "content": [{"type": "text", "text": "hi"}, {"type": "image_url", "image_url": {"url": "x"}}],
    },
    {
        "role": "user",
        "content": [{"type": "file", "base64": "aGk=", "mime_type": "text/plain", "filename": "a.txt"}],
    },
    {"role": "user", "content": [{"type": "image", "base64": "aGk=", "mime_type": "image/png"}]},
    {"role": "user", "content": "long", "additional_kwargs": {"lc_evicted_to": "/conversation_history/a.md"}},
    {"role": "assistant", "content": "", "tool_calls": [CALL, CALL | {"id": "c2", "name": "send_email"}]},
    {"role": "assistant", "content": "a", "additional_kwargs": {"reasoning_content": "b", "tool_calls": []}},
    {
        "type": "ai",
        "content": [{"type": "reasoning", "reasoning": "a"}, {"type": "text", "text": "b"}],
        "response_metadata": {"model_provider": "openai", "output_version": "v1", "deepshelf_model_calls": 2},
    },
    {"role": "tool", "content": "a", "tool_call_id": "c1", "name": "ls", "artifact": {"seen": {"/a": "1"}}},
    {"role": "system", "content": "Be brief."},
    {"role": "function", "content": "a", "name": "ls"},
    {"role": "remove", "content": "", "id": "m1"},
    ["user", "hello"],
]
KNOWN = {"date": "", "shown": {}, "left_out": {}, "versions": {}, "listed": ["/memories/a.md"]}
STATE = {
    "files": {"/workspace/a.md": {"content": "a", "encoding": "utf-8"}, "/workspace/b.md": "b"},
    "todos": [{"content": "a", "status": "pending"}],
    "conversation_summary": {"last_message": "m1", "text": "a", "archives": ["/conversation_history/a.md"]},
    "memory_told": {"first_message": "m1", "prompt": "a", "notes": {"m1": "a"}, "known": KNOWN},
    "withheld_messages": ["m1"],
}
WORDS = ["", "bot", "text", "tool", "image", "m1", "c1", "/", "..", "__remove_all__", "汉\0字", "<context>"]
NODES = ["__start__", "model", "tools", "__end__", "__input__", "__copy__", "nowhere"]


class Junk(random.Random):
    def __init__(self, seed, keys=()):
        super().__init__(seed)
        self._keys = sorted({*STATE, *keys})

    def noise(self, depth=2):
        if depth and self.random() < 0.4:
            items = [self.noise(depth - 1) for _ in range(self.randrange(3))]
            keys = ["type", "text", "role", "content", "id", "__overwrite__"]
            return items if self.random() < 0.5 else {self.choice(keys): item for item in items}
        return self.choice([None, True, 0, -1, 1.5, 2**63, *WORDS])

    def spoilt(self, value):
        """With one part replaced or missing."""
        if not (value and isinstance(value, dict | list)) or self.random() < 0.1:
            return self.noise()
        value = copy.copy(value)
        key = self.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if self.random() < 0.2:
            del value[key]
        else:
            value[key] = self.spoilt(value[key])
        return value

    def update(self):
        key = "messages" if self.random() < 0.6 else self.choice(self._keys)
        value = self.choices(MESSAGES, k=self.randint(1, 3)) if key == "messages" else STATE.get(key)
        value = self.spoilt(value) if self.random() < 0.8 else copy.deepcopy(value)
        value = {"__overwrite__": value} if self.random() < 0.1 else value
        return self.noise() if self.random() < 0.05 else {key: value}

    def command(self):
        kind = self.choice(["update", "update", "update", "pairs", "goto", "resume"])
        if kind == "pairs":
            updates = [self.update() for _ in range(3)]
            return {"update": [list(pair) for u in updates if isinstance(u, dict) for pair in u.items()]}
        if kind == "goto":
            node = self.choice(NODES)
            return {"goto": self.choice([node, {"node": node, "input": self.update()}])}
        return {kind: self.update()}

    def request(self):
        """The way in, and what to send."""
        way = self.choice(["input", "command", "state"])
        if way == "state":
            return way, {"values": self.update(), "as_node": self.choice([None, None, *NODES])}
        return way, self.update() if way == "input" else self.command()
