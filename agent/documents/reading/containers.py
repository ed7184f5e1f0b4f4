"""What a zip or an OLE compound file holds, which says which reader it needs."""

from io import BytesIO
from zipfile import BadZipFile, ZipFile

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.sniff import suffix

_UNSUPPORTED = {
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "index/document.iwa": "from Pages, Numbers or Keynote",
    "ofd.xml": "an OFD document",
}
_STREAMS = {
    "worddocument": "converted.doc",
    "powerpoint document": "converted.ppt",
    "workbook": "xls",
    "book": "xls",
    "__properties_version1.0": "outlook",
}


def kind_inside(container: str, name: str, data: bytes) -> str:
    return _in_zip(name, data) if container == "zip" else _in_compound(data)


def _in_zip(name: str, data: bytes) -> str:
    try:
        parts = {part.replace("\\", "/").lower() for part in ZipFile(BytesIO(data)).namelist()}
    except BadZipFile:
        raise UnreadableError("damaged", cause="it is cut off, or its list of parts is broken") from None
    for part, what in _UNSUPPORTED.items():
        if part in parts:
            raise UnreadableError("unsupported_format", what=what, remedy="Export it as PDF.")
    if "[content_types].xml" in parts or ("_rels/.rels" in parts and suffix(name) != ".zip"):
        return "office"
    if "meta-inf/container.xml" in parts:
        return "epub"
    return "converted.opendocument" if "meta-inf/manifest.xml" in parts else "archive"


def _in_compound(data: bytes) -> str:
    from olefile import OleFileIO

    # Only the top level counts: below it are embedded files of any kind.
    streams = {entry.name.lower() for entry in OleFileIO(BytesIO(data)).root.kids}
    if streams & {"encryptedpackage", "encryptedsummary"}:
        raise UnreadableError("encrypted")
    if kind := next((kind for stream, kind in _STREAMS.items() if stream in streams), None):
        return kind
    raise UnreadableError("unsupported_format", what="in an old binary format", remedy="Export it as PDF.")
