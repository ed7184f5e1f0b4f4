"""The child process: a file on standard input, its text as JSON on standard output."""

import json
import logging
import math
import sys
import warnings
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import DocumentTooLargeError, Extracted, too_large, without_text
from agent.text import NotTextError


def main(kind: str, memory_mb: str, seconds: str) -> None:
    _limit(int(memory_mb), float(seconds))
    # Parsers warn once per flaw, and the parent would have to hold all of it.
    logging.disable()
    warnings.simplefilter("ignore")
    try:
        answer = asdict(read(kind, sys.stdin.buffer.read()))
    except DocumentTooLargeError as error:
        answer = {"too_large": str(error)}
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # frees what the reader had built
        answer = {"too_large": str(too_large(f"needs more memory than the limit of {int(memory_mb):,} MB"))}
    sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))


def read(kind: str, data: bytes) -> Extracted:
    reader = import_module(f"agent.documents.reading.{kind}")
    try:
        result: Extracted = reader.read(data)
    except (DocumentTooLargeError, MemoryError):
        raise
    except UnreadableError as error:
        return without_text(error)
    except NotTextError as error:
        return without_text(UnreadableError("not_text", cause=error))
    except Exception as error:  # A parser can raise anything on a damaged file.
        cause = ascii(f"{type(error).__name__}: {error}"[:160])[1:-1]
        return without_text(UnreadableError("damaged", cause=cause))
    return result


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
