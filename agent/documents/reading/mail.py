"""Saved mail (.eml, and web archives in the same format): headers, body, and the names of attachments."""

import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32

from agent.documents.reading.html import to_lines
from agent.documents.reading.messages import Note, UnreadableError, note
from agent.documents.reading.result import Extracted, assemble, encoding_notes
from agent.text import NotTextError, decode, unix_newlines

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_WORD = r"=\?[^?\s]+\?[BbQq]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*")


class _RawHeaders(Compat32):
    """The stock policies garble raw GBK in a header, and GBK that is labelled GB2312. Both are common."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return _label(re.sub(r"\r?\n[ \t]*", " ", value).encode("utf-8", "surrogateescape"), None)


def read(data: bytes) -> Extracted:
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:4]:
        data = decode(data).text.encode()  # saved again by an editor
    notes: list[Note] = []
    result = assemble(_message(message_from_bytes(data.lstrip(), policy=_RawHeaders()), notes), notes)
    if not result.text:
        raise UnreadableError("damaged", cause="the message has no text")
    return result


def _label(raw: bytes, charset: str | None) -> str:
    try:
        return decode(raw, charset).text
    except NotTextError:
        return "[text in an unknown encoding]"


def _header(text: str) -> str:
    def words(match: re.Match[str]) -> str:
        try:
            return "".join(_label(raw, charset) for raw, charset in decode_header(match[0]))
        except HeaderParseError:
            return match[0]

    return " ".join(_ENCODED_WORDS.sub(words, text).split())


def _message(message: Message, notes: list[Note]) -> Iterator[str]:
    for name in _HEADERS:
        yield from (f"{name}: {_header(text)}" for text in message.get_all(name, []))
    yield ""
    yield from _part(message, notes)


def _part(part: Message, notes: list[Note]) -> Iterator[str]:
    kind, name = part.get_content_type(), _file_name(part)
    children = (
        [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
    )
    if part.defects and kind.startswith("multipart/"):
        notes.append(note("mail_cut_off"))
    if children and kind.startswith("message/"):
        yield from ("", f"## Attached message {name}".rstrip())
        for child in children:
            yield from _message(child, notes)
    elif kind == "multipart/alternative" and children:
        yield from _alternatives(children, notes)
    elif children:
        for child in children:
            yield from _part(child, notes)
    elif (
        name or part.get_content_disposition() == "attachment" or not kind.startswith(("text/", "multipart/"))
    ):
        notes.append(note("inner_files_not_read"))
        yield f"Attachment: {name or 'unnamed'} ({kind})"
        if kind.endswith(("pkcs7-mime", "pgp-encrypted")):
            notes.append(note("mail_sealed"))
    elif kind != "text/css":
        yield from _body(part, notes)


def _alternatives(versions: list[Message], notes: list[Note]) -> Iterator[str]:
    """The last version with any text is the fullest: the plain one may only say "view this in a browser"."""
    invitations = [part for part in versions if part.get_content_type() == "text/calendar"]
    for version in reversed(versions):
        if version not in invitations and any(lines := list(_part(version, notes))):
            yield from lines
            break
    for invitation in invitations:
        yield from _part(invitation, notes)


def _body(part: Message, notes: list[Note]) -> Iterator[str]:
    payload = part.get_payload(decode=True)
    try:
        decoded = decode(payload if isinstance(payload, bytes) else b"", part.get_content_charset())
    except NotTextError as error:
        notes.append(note("mail_part_left_out", cause=error))
        return
    notes.extend(encoding_notes(decoded))
    is_html = part.get_content_subtype() == "html"
    yield from to_lines(decoded.text) if is_html else [unix_newlines(decoded.text).strip("\n")]
    yield ""


def _file_name(part: Message) -> str:
    name = part.get_param("filename", header="content-disposition") or part.get_param("name") or ""
    if isinstance(name, tuple):
        charset, _, text = name
        name = _label(text.encode("latin-1"), charset) if max(text, default="") <= "\xff" else text
    return _header(name)
