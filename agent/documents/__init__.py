"""The text of uploaded files."""

from agent.documents.extraction import extract
from agent.documents.result import DocumentTooLargeError, Extracted

__all__ = ["DocumentTooLargeError", "Extracted", "extract"]
