"""Runs a reader in a process of its own, so that no file can stall or exhaust the server."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import DocumentTooLargeError, Extracted, too_large

SECONDS = 60
MEMORY_MB = 1024
AT_ONCE = 2

_slots = threading.BoundedSemaphore(AT_ONCE)
# A decoded picture can take 300 MB.
_picture_slot = threading.Lock()
_WORKER = "agent.documents.reading.worker"
_OUT_OF_MEMORY = re.compile(rb"MemoryError|memory allocation of|bad_alloc")
_log = logging.getLogger(__name__)
# What an interpreter needs in order to start. The server's keys stay behind.
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


def read_in_child(kind: str, data: bytes, name: str = "") -> Extracted:
    return Extracted(**_ask(data, name, kind=kind))


def render_in_child(name: str, data: bytes, places: Sequence[str]) -> list[dict[str, str]]:
    with _picture_slot:
        return list(_ask(data, name, places=list(places))["pictures"])


def unpack_in_child(name: str, data: bytes, wanted: str) -> dict[str, Any]:
    answer = _ask(data, name, inner=wanted[:1000])
    if "problem" in answer:
        raise ValueError(answer["problem"])
    return answer


def _ask(data: bytes, name: str, **task: object) -> dict[str, Any]:
    # A fresh interpreter: forking a threaded server can deadlock, and multiprocessing re-imports its main.
    request = json.dumps({"name": name[-100:], **task})
    command = [sys.executable, "-P", "-m", _WORKER, request, str(MEMORY_MB), str(SECONDS)]
    try:
        with _slots:
            done = subprocess.run(
                command, input=data, capture_output=True, timeout=SECONDS, env=_environment()
            )
    except subprocess.TimeoutExpired:
        raise too_large(f"takes longer to read than the limit of {SECONDS:g} seconds") from None
    except OSError as error:
        raise UnreadableError("reader_failed", cause=f"could not start ({error})") from error
    if done.returncode:
        raise _failure(done)
    answer: dict[str, Any] = json.loads(done.stdout)
    if "too_large" in answer:
        raise DocumentTooLargeError(answer["too_large"])
    return answer


def _environment() -> dict[str, str]:
    paths = [str(Path(__file__).parents[3]), *filter(None, sys.path)]
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # Libraries start a thread for each core, and each would reserve a share of the memory cap.
    single = ("OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS", "MALLOC_ARENA_MAX")
    return {**inherited, "PYTHONPATH": os.pathsep.join(paths), **dict.fromkeys(single, "1")}


def _failure(done: subprocess.CompletedProcess[bytes]) -> ValueError:
    if -done.returncode == getattr(signal, "SIGKILL", None) or _OUT_OF_MEMORY.search(done.stderr):
        return too_large(f"needs more memory to read than the server has, or the limit of {MEMORY_MB:,} MB")
    _log.error(
        "The document reader ended with %s: %s", done.returncode, done.stderr[-2000:].decode(errors="replace")
    )
    return UnreadableError("reader_failed", cause="stopped unexpectedly; the log has the cause")
