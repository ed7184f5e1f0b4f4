"""From a name and bytes to text."""

from agent.documents.reading import sniff
from agent.documents.reading.isolation import read_in_child
from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import EMPTY, Extracted, check_length, encoding_notes, noted, without_text
from agent.text import NotTextError, decode, unix_newlines

# Stored with each extract. Raise it when a reader improves, and older extracts are read again.
READER_VERSION = 2


def extract(name: str, data: bytes) -> Extracted:
    """Read a file. This blocks, so call it in a worker thread.

    A file that cannot be read gives a `problem`. Only one that is too large raises: DocumentTooLargeError.
    """
    if not data:
        return EMPTY
    try:
        if image_type := sniff.image_type(data):
            return Extracted(image_type=image_type)
        if kind := sniff.binary_kind(name, data) or sniff.text_kind(name, data):
            return read_in_child(kind, data)
        return _plain(data)
    except UnreadableError as error:
        return without_text(error)
    except NotTextError as error:
        return without_text(sniff.not_text(name, str(error)))


def _plain(data: bytes) -> Extracted:
    decoded = decode(data)
    text = unix_newlines(decoded.text)
    check_length(len(text))
    return noted(text, encoding_notes(decoded))
