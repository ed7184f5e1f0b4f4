"""One writer at a time: in this process, and across processes where there is a way.

Both kinds of outer lock end with their holder, so a killed process blocks nobody, and neither expires, so a
stalled one loses nothing.
"""

import atexit
import hashlib
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from weakref import WeakKeyDictionary, WeakValueDictionary

import filelock
import psycopg
from langgraph.store.base import BaseStore
from psycopg.conninfo import make_conninfo
from psycopg_pool import AsyncConnectionPool, ConnectionPool, PoolTimeout

from agent import servers
from agent.servers.platform import is_embedded
from agent.settings import Settings
from agent.vfs.errors import UnavailableError
from agent.vfs.paths import ROOT

logger = logging.getLogger(__name__)

WAIT_SECONDS = 30.0
POOL_SIZE = 10

_registry = threading.Lock()
_turns: "WeakValueDictionary[str, threading.Semaphore]" = WeakValueDictionary()
_pools: dict[tuple[int, str], ConnectionPool] = {}
# Asking a connection for its address would take a sixth of every edit's time.
_addresses: "WeakKeyDictionary[object, str]" = WeakKeyDictionary()


def store_lock(settings: Settings, store: BaseStore, user: str) -> AbstractContextManager[None]:
    """One lock per user rather than per file: folders and the quota are shared between a user's files."""
    if url := servers.lock_url(settings) or _postgres_of(store):
        return _in_turn(user, _advisory(url, user))
    if any(kind.__name__.endswith("SqliteStore") for kind in type(store).__mro__):
        return file_lock(settings.data_dir / "locks" / f"{user}.lock")
    return _in_turn(user, nullcontext())


def file_lock(path: Path) -> AbstractContextManager[None]:
    return _in_turn(str(path), _on_disk(path))


def warn_if_unlocked(settings: Settings) -> None:
    if (
        settings.storage != "disk"
        and servers.is_deployment()
        and not (servers.lock_url(settings) or is_embedded())
    ):
        logger.warning(
            "Memory is locked within this process only. If more than one process serves this store, "
            "set DEEPSHELF_LOCK_URL to a PostgreSQL database, or their edits can overwrite each other."
        )


def _busy() -> UnavailableError:
    problem = (
        f"is busy: another change has held its lock for {WAIT_SECONDS:g} s. Nothing was changed; try again."
    )
    return UnavailableError(ROOT, problem)


@contextmanager
def _in_turn(key: str, outer: AbstractContextManager[None]) -> Iterator[None]:
    # Taken first, so that however many writers wait for one key, they use one connection.
    with _registry:
        turn = _turns.setdefault(key, threading.Semaphore())
    if not turn.acquire(timeout=WAIT_SECONDS):
        raise _busy()
    try:
        with outer:
            yield
    finally:
        turn.release()


@contextmanager
def _on_disk(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        held = filelock.FileLock(path).acquire(timeout=WAIT_SECONDS, poll_interval=0.005)
    except filelock.Timeout:
        raise _busy() from None
    with held:
        yield


@contextmanager
def _advisory(url: str, key: str) -> Iterator[None]:
    pool = _pool(url)
    connection = _acquire(pool, key)
    try:
        yield
    finally:
        _release(pool, connection)


def _acquire(pool: ConnectionPool, key: str) -> psycopg.Connection:
    number = int.from_bytes(hashlib.sha256(f"deepshelf:{key}".encode()).digest()[:8], signed=True)
    # A transaction's lock, since a session's does not survive a pooler such as PgBouncer.
    statement = (
        f"BEGIN; SET LOCAL lock_timeout = {int(WAIT_SECONDS * 1000)}; "
        f"SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock({number})"
    ).encode()
    # After a database restart every pooled connection fails once.
    for _ in range(POOL_SIZE + 1):
        try:
            connection = pool.getconn(timeout=WAIT_SECONDS)
        except PoolTimeout:
            break
        try:
            connection.execute(statement, prepare=False)
        except BaseException as error:
            _release(pool, connection)
            if isinstance(error, psycopg.errors.LockNotAvailable):
                raise _busy() from None
            if not isinstance(error, psycopg.OperationalError):
                raise
        else:
            return connection
    problem = (
        "cannot be locked: no connection to the lock database (DEEPSHELF_LOCK_URL). Nothing was changed."
    )
    raise UnavailableError(ROOT, problem)


def _release(pool: ConnectionPool, connection: psycopg.Connection) -> None:
    try:
        connection.rollback()
    except psycopg.OperationalError:
        logger.warning("A connection to the lock database was lost; its lock went with it.")
    finally:
        pool.putconn(connection)


def _pool(url: str) -> ConnectionPool:
    """Our own pool: holders that borrowed the store's could leave it no connection to write with."""
    key = (os.getpid(), url)
    with _registry:
        if key not in _pools:
            _pools[key] = ConnectionPool(
                url, min_size=0, max_size=POOL_SIZE, kwargs={"autocommit": True}, open=True
            )
            atexit.register(_pools[key].close)
        return _pools[key]


def _postgres_of(store: BaseStore) -> str | None:
    """A program that brings its own PostgreSQL store gets its locks there, with nothing to set."""
    source = getattr(store, "conn", None)
    if isinstance(source, psycopg.Connection | psycopg.AsyncConnection):
        if source not in _addresses:
            _addresses[source] = make_conninfo(source.info.dsn, password=source.info.password or None)
        return _addresses[source]
    if isinstance(source, ConnectionPool | AsyncConnectionPool) and isinstance(source.conninfo, str):
        return source.conninfo or None
    return None
