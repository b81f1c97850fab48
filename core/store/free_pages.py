"""Keeps unused pages inside SQLite's file, so that it can store more on a full disk."""

import asyncio
import contextlib

from sqlalchemy import Engine

from core.store import Store, connector_state

KEPT_BYTES = 4 << 20  # Room for some thousands of commands and their replies.


async def refill(store: Store) -> None:
    """SQLite reuses the pages of a deleted value, and never gives them back to the disk."""
    if await asyncio.to_thread(_free_bytes, store.engine) < KEPT_BYTES // 2:
        for value in ("0" * KEPT_BYTES, None):
            await store.run(connector_state.save, "", {"free_pages": value})
            await asyncio.to_thread(checkpoint, store.engine)


def checkpoint(engine: Engine) -> None:
    """Move the WAL's pages into the file, so that the WAL starts again. This blocks."""
    _pragma(engine, "wal_checkpoint(PASSIVE)")


def _free_bytes(engine: Engine) -> int:
    return _pragma(engine, "freelist_count") * _pragma(engine, "page_size")


def _pragma(engine: Engine, name: str) -> int:
    with contextlib.closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute(f"PRAGMA {name}")
        return int(cursor.fetchall()[0][0])
