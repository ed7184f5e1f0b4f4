"""Runs a reader in a process of its own, so that no file can stall or exhaust the server."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from agent.documents.reading.messages import UnreadableError
from agent.documents.reading.result import DocumentTooLargeError, Extracted, too_large

SECONDS = 60
MEMORY_MB = 1024
AT_ONCE = 2

_slots = threading.BoundedSemaphore(AT_ONCE)
_log = logging.getLogger(__name__)
# What an interpreter needs in order to start. The server's keys stay behind.
_INHERITED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")


def read_in_child(kind: str, data: bytes) -> Extracted:
    # A fresh interpreter: forking a threaded server can deadlock, and multiprocessing re-imports its main.
    command = [
        sys.executable,
        "-P",
        "-m",
        "agent.documents.reading.worker",
        kind,
        str(MEMORY_MB),
        str(SECONDS),
    ]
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
    answer = json.loads(done.stdout)
    if "too_large" in answer:
        raise DocumentTooLargeError(answer["too_large"])
    return Extracted(**answer)


def _environment() -> dict[str, str]:
    paths = [str(Path(__file__).parents[3]), *filter(None, sys.path)]
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # openpyxl imports NumPy if it can, whose threads would each reserve a share of the memory cap.
    return {**inherited, "PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}


def _failure(done: subprocess.CompletedProcess[bytes]) -> ValueError:
    if -done.returncode == getattr(signal, "SIGKILL", None) or b"MemoryError" in done.stderr:
        return too_large(f"needs more memory to read than the server has, or the limit of {MEMORY_MB:,} MB")
    _log.error(
        "The document reader ended with %s: %s", done.returncode, done.stderr[-2000:].decode(errors="replace")
    )
    return UnreadableError("reader_failed", cause="stopped unexpectedly; the log has the cause")
