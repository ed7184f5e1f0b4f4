"""The released ranking, taken from git and run in a process of its own."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

COMMIT = "41f90c3"

_ROOT = Path(__file__).parents[2]
_PROGRAM = """
import json, sys
from agent.search import search

files, questions = json.load(sys.stdin)

class Corpus:
    stamp = lambda self: 1
    versions = lambda self: dict.fromkeys(files, "1")
    texts = lambda self, paths: [(path, files[path]) for path in paths]

hits = {q: [(h.path, h.line, h.text) for h in search("", Corpus(), q, 100)] for q in questions}
json.dump(hits, sys.stdout)
"""


def released_hits(files, questions):
    """(path, line, text) of the first 100 hits, by question. None in a copy without that commit."""
    archive = subprocess.run(["git", "archive", COMMIT, "agent/search"], cwd=_ROOT, capture_output=True)
    if archive.returncode:
        return None
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
        Path(folder, "agent", "__init__.py").touch()
        given = json.dumps([files, questions]).encode()
        return json.loads(subprocess.check_output([sys.executable, "-c", _PROGRAM], cwd=folder, input=given))
