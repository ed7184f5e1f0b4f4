"""`send_email`: only after approval, and once."""

import hashlib
import re
from collections.abc import Callable, Sequence
from email.message import EmailMessage
from functools import partial
from typing import Annotated, Any

from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from pydantic import BeforeValidator

from agent import limits, mail
from agent.tools.calls import last_reply
from agent.tools.declaration import Arguments, Pause, Setup, Tool
from agent.vfs import once
from agent.vfs.errors import FileError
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


def _describe(filesystem: Filesystem, given: Arguments) -> str:
    lists = {name: given[name.lower()] for name in ("To", "Cc", "Attachments")}
    shown = [f"{name}: {', '.join(values)}" for name, values in lists.items() if values]
    return "\n".join(["Send this e-mail?", *shown, f"Subject: {given['subject']}", "", given["body"]])


def _prepare(
    filesystem: Filesystem, given: Arguments, key: str = "0"
) -> tuple[EmailMessage, Compose, dict[str, mail.Attachment]]:
    files = _attachments(filesystem, given["attachments"])
    headers = {name: given[name] for name in ("to", "cc", "subject")}
    compose = partial(mail.compose, sender=filesystem.scope.settings.mail_from, message_id=key, **headers)
    try:
        return compose(body=given["body"], attachments=list(files.values())), compose, files
    except mail.MailError as error:
        raise ToolException(f"Nothing was sent. {error}") from error


def _make(setup: Setup) -> Callable[..., str]:
    filesystem = setup.filesystem

    def send_email(
        to: Several,
        subject: str,
        body: str,
        runtime: ToolRuntime[Any, Any],
        cc: Several = [],  # noqa: B006 - never changed, and a plain list makes the simplest schema
        attachments: Several = [],  # noqa: B006
    ) -> str:
        key = _key(last_reply(runtime.state), runtime.tool_call_id)
        given = {"to": to, "cc": cc, "subject": subject, "body": body, "attachments": attachments}
        message, compose, files = _prepare(filesystem, given, key)
        name = re.sub(r"\W+", "-", subject)[:40].strip("-") or "mail"
        keep = partial(_save, filesystem, f"{OUTBOX}/{name}-{key[:8]}.eml", compose, body, files)
        if url := filesystem.scope.settings.smtp_url:
            return _send_once(filesystem, key, message, url, keep)
        return f"Nothing was sent, because no mail server is set (DEEPSHELF_SMTP_URL). {keep()}"

    return send_email


def _what_became_of(filesystem: Filesystem, reply: AIMessage, call_id: str) -> str:
    claim = once.look_up(filesystem.memory.records(), _key(reply, call_id))
    if claim is None:
        return "Error: Nothing was sent: the conversation went on before this mail was approved and sent."
    return claim["outcome"] or f"Error: The run ended while this mail was being sent. {_UNKNOWN}"


def _key(reply: AIMessage, call_id: str | None) -> str:
    # These two ids stay the same across a resume, a replay and a copy of the thread; no others do.
    return hashlib.sha256(f"{reply.id}:{call_id}".encode()).hexdigest()[:32]


def _attachments(filesystem: Filesystem, wanted: Sequence[str]) -> dict[str, mail.Attachment]:
    files: dict[str, mail.Attachment] = {}
    try:
        for path in wanted:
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


TOOL = Tool(
    name="send_email",
    description=(
        "Send a plain-text e-mail. It always pauses for the user to approve, edit or reject it. `attachments`"
        " are paths of existing files. Tell the user what the result says."
    ),
    make=_make,
    sends=("attachments",),
    pause=Pause(_describe, check=_prepare),
    what_became_of=_what_became_of,
    for_subagents=False,
)
