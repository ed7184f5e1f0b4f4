"""Picks the reader for a zip file by what is inside."""

from importlib import import_module

from agent.documents.reading.package import Package
from agent.documents.reading.result import Extracted, UnreadableError

_READERS = {"word": "word", "xl": "excel", "ppt": "slides"}
_UNSUPPORTED = {
    "xl/workbook.bin": "Excel's binary format (.xlsb) is not supported. Save it as .xlsx.",
    "content.xml": "OpenDocument files are not supported. Save it as .docx, .xlsx or .pptx.",
    "Index/Document.iwa": "Pages, Numbers and Keynote files are not supported. Export it as Office or PDF.",
    "OFD.xml": "OFD files are not supported. Export it as PDF.",
    "META-INF/container.xml": "EPUB books are not supported. Export it as PDF or text.",
}


def read(data: bytes) -> Extracted:
    package = Package(data)
    for part, problem in _UNSUPPORTED.items():
        if part in package:
            raise UnreadableError(problem)
    for main in package.related("", "officeDocument"):
        if reader := _READERS.get(main.partition("/")[0].lower()):
            result: Extracted = import_module(f"agent.documents.reading.{reader}").read(package, main)
            return result
    if "[Content_Types].xml" in package:
        raise UnreadableError(
            "The file is damaged, or not a Word, Excel or PowerPoint file. Export it as PDF."
        )
    raise UnreadableError(
        "The file is a zip archive, which is not supported. Unpack it and upload the files."
    )
