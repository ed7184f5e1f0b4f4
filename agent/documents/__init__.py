"""The text of users' files."""

from agent.documents.reading.extraction import READER_VERSION, extract
from agent.documents.reading.messages import NOTES, PROBLEMS
from agent.documents.reading.pictures import Picture, first_pictures, pictures
from agent.documents.reading.result import DocumentTooLargeError, Extracted

__all__ = [
    "NOTES",
    "PROBLEMS",
    "READER_VERSION",
    "DocumentTooLargeError",
    "Extracted",
    "Picture",
    "extract",
    "first_pictures",
    "pictures",
]
