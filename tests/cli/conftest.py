import os
import socket

import pytest
from click.testing import CliRunner

from agent.cli import main


@pytest.fixture
def closed_port():
    """Held and not listening, so nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def cli(monkeypatch, tmp_path, closed_port):
    """Runs `deepshelf` in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    # Never the default address, where the developer's own server may be.
    monkeypatch.setenv("DEEPSHELF_URL", f"http://127.0.0.1:{closed_port}")

    def run(*arguments, stdin=None, code=0):
        before = set(os.environ)
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        for name in set(os.environ) - before:  # from .env
            del os.environ[name]
        assert result.exit_code == code, result.output
        return result

    return run
