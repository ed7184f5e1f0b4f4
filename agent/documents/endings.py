"""Whether bytes are of the format that a name's ending stands for."""

from io import BytesIO
from zipfile import ZipFile

from agent.documents.reading import sniff
from agent.documents.reading.containers import kind_inside
from agent.documents.reading.messages import UnreadableError

_ENDINGS = {
    "pdf": ".pdf",
    "image/png": ".png",
    "image/jpeg": ".jpg .jpeg",
    "image/gif": ".gif",
    "image/webp": ".webp",
    "image/tiff": ".tif .tiff",
    "image/bmp": ".bmp",
    "image/heic": ".heic",
    "word": ".docx .docm .dotx",
    "xl": ".xlsx .xlsm .xltx",
    "ppt": ".pptx .pptm .ppsx .potx",
    "converted.doc": ".doc .dot .wps",
    "xls": ".xls .et",
    "converted.ppt": ".ppt .dps",
    "outlook": ".msg",
    "converted.opendocument": ".odt .ods .odp",
    "epub": ".epub",
    "archive": ".zip",
}


def may_end_in(ending: str, data: bytes) -> bool:
    """For bytes that are not text. Those that no reader knows may take an ending that none knows."""
    try:
        kind = sniff.image_type(data) or sniff.kind(f"a{ending}", data)
        if kind in ("zip", "compound"):
            kind = kind_inside(kind, "", data)
        if kind == "office":
            folders = {part.partition("/")[0].lower() for part in ZipFile(BytesIO(data)).namelist()}
            kind = min(folders & {"word", "xl", "ppt"}, default="")
    except UnreadableError:  # Locked, cut off or of another program: only its owner can tell.
        return True
    except Exception:  # A damaged container can raise anything.
        return False
    if kind in _ENDINGS:
        return ending in _ENDINGS[kind].split()
    return not any(ending in endings.split() for endings in _ENDINGS.values())
