"""The child process: a file on standard input, its text, pictures or parts as JSON on standard output."""

import gc
import json
import logging
import math
import os
import sys
import warnings
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from agent.documents.reading.dispatch import Reading
from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import DocumentTooLargeError, too_large


def main(request: str, memory_mb: str, seconds: str) -> None:
    _limit(int(memory_mb), float(seconds))
    gc.set_threshold(50_000)  # A reader builds many small objects, and few cycles.
    # Parsers warn once per flaw, and the parent would have to hold all of it.
    logging.disable()
    warnings.simplefilter("ignore")
    try:
        task, data = json.loads(request), sys.stdin.buffer.read()
        name = task["name"]
        if places := task.get("places"):
            answer: dict[str, object] = {"pictures": [_picture(name, data, place) for place in places]}
        elif "inner" in task:
            answer = _inner(name, data, task["inner"])
        else:
            answer = asdict(Reading(float(seconds)).read(name, data, task["kind"]))
    except DocumentTooLargeError as error:
        answer = {"too_large": str(error)}
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # frees what the reader had built
        answer = {"too_large": str(too_large(f"needs more memory than the limit of {int(memory_mb):,} MB"))}
    sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))


def _inner(name: str, data: bytes, wanted: str) -> dict[str, object]:
    from agent.documents.reading.packed import take_out

    damage = UnreadableError("damaged", cause="it cannot be unpacked")
    return _or_problem(lambda: take_out(name, data, wanted), damage)


def _picture(name: str, data: bytes, place: str) -> dict[str, object]:
    from agent.documents.reading.rendering import render

    def rendered() -> dict[str, object]:
        content, kind = render(name, data, place)
        return {"base64": b64encode(content).decode(), "mime_type": kind}

    damage = UnreadableError("damaged_image", cause="it cannot be decoded")
    return {"place": place, **_or_problem(rendered, damage)}


def _or_problem(work: Callable[[], dict[str, object]], damage: UnreadableError) -> dict[str, object]:
    try:
        return work()
    except MemoryError:
        raise
    except (DocumentTooLargeError, UnreadableError) as error:
        return {"problem": str(error)}
    except Exception:  # A library can raise anything on a damaged file.
        return {"problem": str(damage)}


def _limit(memory_mb: int, seconds: float) -> None:
    try:
        import resource
    except ImportError:  # Windows: the parent's timeout and the size checks still hold.
        return
    caps = {
        resource.RLIMIT_AS: memory_mb * 1024 * 1024,
        resource.RLIMIT_CPU: math.ceil(seconds) + 5,  # ends a child whose server has died
        resource.RLIMIT_CORE: 0,
    }
    for which, cap in caps.items():
        with suppress(ValueError, OSError):  # macOS, or a lower cap is already set
            resource.setrlimit(which, (cap, cap))


if __name__ == "__main__":
    main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # Taking the interpreter apart would add a tenth to the time of a small file.
