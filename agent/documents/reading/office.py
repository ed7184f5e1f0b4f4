"""Picks the reader for a zip file by what is inside."""

from importlib import import_module

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.package import Package
from agent.documents.reading.result import Extracted

_READERS = {"word": "word", "xl": "excel", "ppt": "slides"}
_UNSUPPORTED = {
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "content.xml": "OpenDocument",
    "Index/Document.iwa": "from Pages, Numbers or Keynote",
    "OFD.xml": "an OFD document",
    "META-INF/container.xml": "an EPUB book",
}


def read(data: bytes) -> Extracted:
    package = Package(data)
    for part, what in _UNSUPPORTED.items():
        if part in package:
            raise UnreadableError("unsupported_format", what=what, remedy="Export it as PDF.")
    for main in package.related("", "officeDocument"):
        if reader := _READERS.get(main.partition("/")[0].lower()):
            result: Extracted = import_module(f"agent.documents.reading.{reader}").read(package, main)
            return result
    if "[Content_Types].xml" in package:
        raise UnreadableError("damaged", cause="it is no Word, Excel or PowerPoint file")
    raise UnreadableError("unsupported_format", what="a zip archive", remedy="Unpack it.")
