"""`read_file`. The stock one sends documents as base64, and cannot reach the end of a very long line."""

import base64
import io
from collections.abc import Callable
from typing import Any

from agent.text import unix_newlines
from agent.tools.declaration import Setup, Tool
from agent.vfs.content import text_of
from agent.vfs.errors import BadContentError
from agent.vfs.seen import Span

_IMAGE_SIDE = 2048
_IMAGE_BYTES = 1_500_000


def _make(setup: Setup) -> Callable[..., Any]:
    filesystem, most = setup.filesystem, min(40_000, setup.window // 4)

    def read_file(
        file_path: str, offset: int = 0, limit: int = 500, column: int = 0
    ) -> str | list[dict[str, Any]]:
        file = filesystem.load(file_path)
        if file.image_type and not setup.images:
            return f"{file_path} is an image ({file.image_type}), and this model cannot see images."
        if file.image_type:
            return _image(file_path, filesystem.get(file_path), file.image_type)
        text = unix_newlines(text_of(file_path, file))
        page, span = _page(file_path, text, max(offset, 0), limit, max(column, 0), most, file.note)
        filesystem.scope.actor.seen.read(file_path, file, span, len(text))
        return page

    return read_file


def _page(
    path: str, text: str, offset: int, limit: int, column: int, most: int, note: str | None
) -> tuple[str, Span]:
    """The page, and the part of the text that it shows."""
    if not text:
        return "@@ the file is empty @@", (0, 0)
    lines = text.removesuffix("\n").split("\n")
    if offset >= len(lines) or limit < 1 or column > len(lines[offset]):
        problem = f"has {len(lines):,} lines. Give a lower offset, a column in the line and a limit above 0."
        raise BadContentError(path, problem)
    body = "\n".join(lines[offset : offset + limit])[column:]
    onward = ""
    if len(body) > most and (end := body.rfind("\n", 0, most + 1)) >= 0:
        body = body[:end]
    elif len(body) > most:
        body = body[:most]
        onward = f"line cut, next offset {offset} with column {column + most}"
    last = offset + body.count("\n") + 1
    onward = onward or (f"next offset {last}" if last < len(lines) else "")
    fields = [
        f"lines {offset + 1}-{last} of {len(lines)}",
        f"from column {column}" if column else "",
        onward,
        note,
    ]
    start = sum(map(len, lines[:offset])) + offset + column
    end = start + len(body) + text.startswith("\n", start + len(body))
    return f"@@ {' | '.join(filter(None, fields))} @@\n{body}", (start, end)


def _image(path: str, data: bytes, kind: str) -> list[dict[str, Any]]:
    """Checked and scaled down, since it stays in the thread and goes out with every later request."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data)) as image:
            image.load()
            if len(data) > _IMAGE_BYTES or max(image.size) > _IMAGE_SIDE:
                upright = ImageOps.exif_transpose(image).convert("RGBA")
                upright.thumbnail((_IMAGE_SIDE, _IMAGE_SIDE))
                page, smaller = Image.new("RGB", upright.size, "white"), io.BytesIO()
                page.paste(upright, mask=upright)
                page.save(smaller, "JPEG", quality=85)
                data, kind = smaller.getvalue(), "image/jpeg"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadContentError(
            path, "is a damaged or oversized image. Ask for it to be saved again."
        ) from error
    return [
        {"type": "text", "text": f"The image {path}:"},
        {"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": kind},
    ]


TOOL = Tool(
    name="read_file",
    description=(
        "Read a file: `limit` lines, after skipping `offset` lines. Documents (PDF, Word, Excel, slides) come"
        " as text. The first line, between @@, is not part of the file: it tells which lines follow and the "
        "`offset` (and, inside a very long line, the `column`) from which to go on."
    ),
    make=_make,
    reads=("file_path",),
)
