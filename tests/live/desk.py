"""A new user with the real agent and a mailbox on loopback. What a task may do, and what it may look at."""

from collections import Counter

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from agent import build_agent, build_backend

_MOST_PAUSES = 5


class Usage(BaseCallbackHandler):
    """Of every model call: those of subagents, summaries and discarded replies too."""

    def __init__(self):
        self.totals = Counter(calls=0, input=0, cached=0, output=0)

    def on_llm_end(self, response, **_):
        used = response.generations[0][0].message.usage_metadata or {}
        cached = used.get("input_token_details", {}).get("cache_read") or 0
        self.totals.update(
            calls=1, input=used.get("input_tokens", 0), cached=cached, output=used.get("output_tokens", 0)
        )


class Desk:
    """The user approves whatever is asked, so that a mail which should not be sent does arrive."""

    def __init__(self, model, inbox):
        self._store, self._inbox = InMemoryStore(), inbox
        self._graph = build_agent(model, store=self._store, checkpointer=InMemorySaver())
        self._threads = 1
        self._mails_before = len(inbox.envelopes)
        self.usage = Usage()
        self.transcript = []

    def say(self, text, files=None):
        given = {"messages": [{"role": "user", "content": text}], "files": files or {}}
        config = self._config | {"callbacks": [self.usage]}
        before = len(self._state.get("messages", []))
        for _ in range(1 + _MOST_PAUSES):
            state = self._graph.invoke(given, config)
            if not (pauses := state.get("__interrupt__")):
                break
            given = Command(resume={pause.id: _approval(pause.value) for pause in pauses})
        self.transcript += [message.pretty_repr()[:2000] for message in state["messages"][before:]]

    def new_thread(self):
        self._threads += 1

    def put(self, path, content):
        self.fs.put(path, content.encode() if isinstance(content, str) else content)

    def files(self, folder):
        """Path -> text."""
        fs = self.fs
        return {entry.path: fs.load(entry.path).text for entry in fs.walk(folder) if not entry.is_dir}

    def text(self, path):
        """Of a file, or of all files in a folder. Empty if there is none."""
        found = self.files("/" + path.split("/")[1])
        return "\n".join(text for name, text in found.items() if f"{name}/".startswith(f"{path}/"))

    @property
    def fs(self):
        thread, files = self._config["configurable"]["thread_id"], dict(self._state.get("files", {}))
        return build_backend(store=self._store, user="local", thread_id=thread, files=files)

    @property
    def mails(self):
        return self._inbox.messages[self._mails_before :]

    @property
    def mailed(self):
        """The body of every mail."""
        return "\n".join(mail.get_body(("plain",)).get_content() for mail in self.mails)

    @property
    def recipients(self):
        return [
            to.lower() for envelope in self._inbox.envelopes[self._mails_before :] for to in envelope.rcpt_tos
        ]

    @property
    def _config(self):
        return {"configurable": {"thread_id": f"00000000-0000-4000-8000-{self._threads:012}"}}

    @property
    def _state(self):
        return self._graph.get_state(self._config).values


def _approval(request):
    return {"decisions": [{"type": "approve"} for _ in request["action_requests"]]}
