"""From a name and bytes to text."""

from agent.documents.reading import image, plain, sniff
from agent.documents.reading.isolation import read_in_child
from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import EMPTY, Extracted, without_text
from agent.text import NotTextError

# Stored with each extract. Raise it when a reader improves, and older extracts are read again.
READER_VERSION = 3


def extract(name: str, data: bytes) -> Extracted:
    """Read a file. This blocks, so call it in a worker thread.

    A file that cannot be read gives a `problem`. Only one that is too large raises: DocumentTooLargeError.
    """
    if not data:
        return EMPTY
    try:
        kind = sniff.kind(name, data)
        if kind == "plain":
            return plain.read(data)
        if kind == "image" and sniff.image_type(data) != "image/tiff":
            return image.read(data)
        return read_in_child(kind, data, name)
    except UnreadableError as error:
        return without_text(error)
    except NotTextError as error:
        return without_text(sniff.not_text(name, str(error)))
