"""A PostgreSQL and a Redis of the test's own, on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(ready, process, log, seconds=120):
    """Poll `ready` until it holds; fail with the log if the process ends or never gets there."""
    deadline = time.monotonic() + seconds
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{process.args} did not start:\n{log.read_text(errors='replace')[-6000:]}")
        time.sleep(0.05)


@dataclass(frozen=True)
class Postgres:
    port: int

    @property
    def url(self):
        return self._url("postgres")

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def is_ready(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def _url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"


@dataclass(frozen=True)
class Redis:
    port: int

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def postgres():
    binaries = _postgres_binaries()
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="deepshelf-postgres-") as folder:
        if account:
            shutil.chown(folder, **account)
        create = [binaries / "initdb", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run([*create, "--no-sync"], cwd=folder, check=True, capture_output=True, **account)
        server = Postgres(free_port())
        command = [binaries / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(server.port)]
        command += ["-F", "-k", "", "-N", "300"]
        # SIGINT is the shutdown that does not wait for clients.
        with _running(command, Path(folder), server.is_ready, signal.SIGINT, **account):
            yield server


@contextmanager
def pgbouncer(database):
    """The same server, reached through PgBouncer in transaction mode."""
    binary = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    account = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="deepshelf-pgbouncer-") as folder:
        if account:
            shutil.chown(folder, **account)
        pooler = Postgres(free_port())
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {pooler.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nmax_client_conn = 300\n"
        )
        command = [binary or pytest.skip("PgBouncer is not installed."), "pgbouncer.ini"]
        with _running(command, Path(folder), pooler.is_ready, signal.SIGTERM, **account):
            yield pooler


@contextmanager
def redis():
    binary = shutil.which("redis-server") or pytest.skip("Redis is not installed: no redis-server on PATH.")
    with tempfile.TemporaryDirectory(prefix="deepshelf-redis-") as folder:
        server = Redis(free_port())
        command = [binary, "--bind", "127.0.0.1", "--port", str(server.port), "--save", ""]
        with _running(command, Path(folder), server.is_ready, signal.SIGTERM):
            yield server


def _postgres_binaries():
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if installed := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return installed[-1].parent
    return pytest.skip("PostgreSQL is not installed: no initdb on PATH or under /usr/lib/postgresql.")


@contextmanager
def _running(command, folder, ready, stop, **account):
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **account)
    try:
        wait_until(ready, process, log)
        yield
    finally:
        process.send_signal(stop)
        process.wait()
