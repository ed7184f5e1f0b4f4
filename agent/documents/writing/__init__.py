"""Real Word and Excel files from the text that the assistant writes."""

from agent.documents.writing.errors import UnwritableError
from agent.documents.writing.formats import convert, for_excel, is_binary, is_rendered, render, source_of

__all__ = ["UnwritableError", "convert", "for_excel", "is_binary", "is_rendered", "render", "source_of"]
