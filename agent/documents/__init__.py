"""The text of users' files."""

from agent.documents.reading.extraction import READER_VERSION, extract
from agent.documents.reading.messages import NOTES, PROBLEMS
from agent.documents.reading.result import DocumentTooLargeError, Extracted

__all__ = ["NOTES", "PROBLEMS", "READER_VERSION", "DocumentTooLargeError", "Extracted", "extract"]
