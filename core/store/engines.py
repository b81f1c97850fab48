"""Connecting to SQLite or PostgreSQL."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, NullPool, create_engine, event, text

from core.errors import Refusal
from core.files import mounts

# One transaction at a time, whichever process it is from: what SQLite gives, and units assume.
TAKE_TURN = "SELECT pg_advisory_xact_lock(8750)"

# A process that freezes or is cut off in mid-transaction must not keep the others waiting.
_SERVER_PATIENCE = ("idle_in_transaction_session_timeout = 3000", "tcp_user_timeout = 3000")
# Every statement is short, so compiling it or starting workers for it only keeps the turn longer.
# Each has an index, which the planner must use even if a table was small when it last looked.
_PLANNING = ("jit = off", "max_parallel_workers_per_gather = 0", "enable_seqscan = off")
_OUR_PATIENCE = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}

# SQLite's WAL needs memory that all its users share, which a network file system cannot give.
_ON_A_LOCAL_DISK = ("journal_mode=WAL", "synchronous=FULL")
_ON_A_NETWORK = (
    "locking_mode=EXCLUSIVE",  # So that a WAL that was left behind is read without shared memory.
    "journal_mode=DELETE",
    "locking_mode=NORMAL",
    "schema_version",  # The next read lets go of the exclusive lock.
    "synchronous=EXTRA",
    "busy_timeout=600000",  # Without WAL, a commit waits for readers, such as a backup.
)


def open_engine(url: str) -> Engine:
    return _sqlite(url) if url.startswith("sqlite") else _postgres(url)


@contextlib.contextmanager
def temporary_engine(url: str) -> Iterator[Engine]:
    engine = open_engine(url)
    try:
        yield engine
    finally:
        engine.dispose()


def _sqlite(url: str) -> Engine:
    engine = create_engine(url, paramstyle="named")
    path = Path(engine.url.database or "")
    pragmas = _ON_A_LOCAL_DISK if mounts.is_local(path) else _ON_A_NETWORK
    with contextlib.suppress(OSError):  # SQLite would let all read it, and its journals with it.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # The driver's own BEGIN skips DDL and savepoints.
        for pragma in (*pragmas, "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}").fetchall()
        if pragmas is _ON_A_NETWORK:
            Path(f"{path.resolve()}-shm").unlink(missing_ok=True)

    event.listen(engine, "begin", lambda c: c.connection.driver_connection.execute("BEGIN"))
    return engine


def _postgres(url: str) -> Engine:
    try:
        return create_engine(url, poolclass=NullPool, connect_args=_OUR_PATIENCE)
    except ImportError:
        raise Refusal(
            "database.url needs PostgreSQL's driver. Install questgate with its `postgres` extra."
        ) from None


def size_on_server(engine: Engine) -> int:
    """In bytes. This blocks."""
    with engine.connect() as connection:
        return int(connection.scalar(text("SELECT pg_database_size(current_database())")))


def serving_connection(engine: Engine) -> Any:
    """The driver's own connection, on which the caller writes BEGIN and COMMIT."""
    connection: Any = engine.raw_connection()
    if engine.dialect.name == "sqlite":
        # A savepoint copies each page that its unit changes, and would write them to a temp file.
        connection.execute("PRAGMA temp_store=MEMORY")
    else:
        connection.driver_connection.autocommit = True
        for setting in (*_SERVER_PATIENCE, *_PLANNING):
            connection.execute(f"SET {setting}")
        # A message is acknowledged once it is committed, so a commit must reach the disk.
        if connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
            connection.execute("SET synchronous_commit = local")
    return connection
