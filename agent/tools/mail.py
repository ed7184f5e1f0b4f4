"""`send_email`: only after approval, and once."""

import hashlib
import re
from collections.abc import Callable, Sequence
from email.message import EmailMessage
from functools import partial
from typing import Annotated, Any

from langchain.agents.middleware import InterruptOnConfig
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool, ToolException
from pydantic import BeforeValidator

from agent import limits, mail
from agent.middleware.tools import delegation
from agent.tools.blocking import blocking_tool
from agent.vfs import once
from agent.vfs.errors import ChangedError, FileError
from agent.vfs.file import File
from agent.vfs.filesystem import Filesystem
from agent.vfs.mounts import WORKSPACE

OUTBOX = f"{WORKSPACE}/outbox"
ATTACHED_BYTES = 50 * limits.MB

_UNKNOWN = (
    "Delivery is unknown: the mail may or may not have gone out. "
    "Do not send it again unless the user, having checked, asks."
)

# Models and people give one address or path as plain text, and none as null.
Several = Annotated[list[str], BeforeValidator(lambda given: _several(given))]
Compose = Callable[..., EmailMessage]


def _several(given: Any) -> Any:
    return [] if not given else [given] if isinstance(given, str) else given


def _describe(tool_call: ToolCall, state: Any, runtime: Any) -> str:
    given = tool_call["args"]
    lists = {name: _several(given.get(name.lower())) for name in ("To", "Cc", "Attachments")}
    shown = [
        f"{name}: {', '.join(map(str, v)) if isinstance(v, list) else v}" for name, v in lists.items() if v
    ]
    return "\n".join(
        ["Send this e-mail?", *shown, f"Subject: {given.get('subject')}", "", str(given.get("body"))]
    )


APPROVAL = InterruptOnConfig(allowed_decisions=["approve", "edit", "reject"], description=_describe)


def mail_tool(filesystem: Filesystem) -> BaseTool:
    def send_email(
        to: Several,
        subject: str,
        body: str,
        runtime: ToolRuntime[Any, Any],
        cc: Several = [],  # noqa: B006 - never changed, and a plain list makes the simplest schema
        attachments: Several = [],  # noqa: B006
    ) -> str:
        reply = delegation.last_reply(runtime.state)
        key = _key(reply, runtime.tool_call_id)
        files = _attachments(filesystem, attachments, reply.tool_calls)
        sender = filesystem.scope.settings.mail_from
        compose = partial(mail.compose, sender=sender, to=to, cc=cc, subject=subject, message_id=key)
        try:
            message = compose(body=body, attachments=list(files.values()))
        except mail.MailError as error:
            raise ToolException(f"Nothing was sent. {error}") from error
        name = re.sub(r"\W+", "-", subject)[:40].strip("-") or "mail"
        keep = partial(_save, filesystem, f"{OUTBOX}/{name}-{key[:8]}.eml", compose, body, files)
        if url := filesystem.scope.settings.smtp_url:
            return _send_once(filesystem, key, message, url, keep)
        return f"Nothing was sent, because no mail server is set (DEEPSHELF_SMTP_URL). {keep()}"

    tool = blocking_tool(send_email)
    # Or a `bcc` would be dropped without a word, and the user told that it went.
    tool.args_schema = type("send_email", (tool.get_input_schema(),), {"model_config": {"extra": "forbid"}})
    return tool


def what_became_of(filesystem: Filesystem, reply: AIMessage, call_id: str) -> str:
    """The result of a call whose run ended without one."""
    claim = once.look_up(filesystem.memory.records(), _key(reply, call_id))
    if claim is None:
        return "Error: Nothing was sent: the conversation went on before this mail was approved and sent."
    return claim["outcome"] or f"Error: The run ended while this mail was being sent. {_UNKNOWN}"


def _key(reply: AIMessage, call_id: str | None) -> str:
    # These two ids stay the same across a resume, a replay and a copy of the thread; no others do.
    return hashlib.sha256(f"{reply.id}:{call_id}".encode()).hexdigest()[:32]


def _attachments(
    filesystem: Filesystem, wanted: Sequence[str], beside: Sequence[ToolCall]
) -> dict[str, mail.Attachment]:
    files: dict[str, mail.Attachment] = {}
    try:
        for path in map(delegation.resolve, wanted):
            delegation.refuse_overlap(path, beside)
            if filesystem.mount_of(path).agent_writes and any(call["name"] == "task" for call in beside):
                raise ChangedError(
                    path, "may be changed by a task in the same message. Send the mail on its own."
                )
            files[path] = mail.Attachment(path.rpartition("/")[2], filesystem.get(path))
            if sum(len(file.data) for file in files.values()) > ATTACHED_BYTES:
                limit = f"{ATTACHED_BYTES // limits.MB} MB"
                raise ToolException(
                    f"Nothing was sent: the attachments pass the limit of {limit}. Attach fewer."
                )
    except FileError as error:
        raise ToolException(f"Nothing was sent: the attachment {error}") from error
    return files


def _send_once(
    filesystem: Filesystem, key: str, message: EmailMessage, url: str, keep: Callable[[], str]
) -> str:
    records = filesystem.memory.records()
    if earlier := once.claim(records, key):
        if earlier["outcome"] is None:
            raise ToolException(f"An earlier attempt to send this mail did not finish. {_UNKNOWN} {keep()}")
        return f"Not sent again: this mail already went out. {earlier['outcome']}"
    delivery = mail.send(message, url)
    refused = "".join(f" Refused, so not sent to {who}: {why}." for who, why in delivery.refused.items())
    if delivery.status == "unknown":
        raise ToolException(f"{delivery.reason} {_UNKNOWN}{refused} {keep()}")
    if delivery.status == "failed":
        once.settle(records, key, None)
        raise ToolException(f"Nothing was sent. {delivery.reason}{refused} {keep()}")
    outcome = f"Sent to {', '.join(delivery.accepted)}.{refused}"
    once.settle(records, key, outcome)
    return f"{outcome} {keep()}" if refused else outcome


def _save(
    filesystem: Filesystem, path: str, compose: Compose, body: str, files: dict[str, mail.Attachment]
) -> str:
    """Saves the draft, leaving out the largest attachments until it fits in a file."""
    inside, left_out = sorted(files, key=lambda name: len(files[name].data)), list[str]()
    while True:
        listed = "".join(f"\n[Not attached to this draft, as it is too large: {name}]" for name in left_out)
        attached = [file for name, file in files.items() if name in inside]
        text = mail.as_eml(compose(body=f"{body}\n{listed}" if listed else body, attachments=attached))
        if len(text) <= limits.FILE_BYTES or not inside:
            break
        left_out.append(inside.pop())
    try:
        filesystem.change(path, lambda _: File(text), "write")
    except FileError as error:
        return f"The draft could not be saved: {error}"
    return f"The draft is saved as {path}.{listed}"
