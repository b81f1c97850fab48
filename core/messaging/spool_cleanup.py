"""Removes the spool's files that no push or mail names. Retention removes those that are old."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from typing import Any

from sqlalchemy import bindparam, or_, select

from core.errors import DatabaseLost
from core.messaging import mailbox
from core.messaging.deliveries import DeliveryState
from core.messaging.mailbox import Mail, MailState
from core.messaging.spool import ADDED, SPOOLED, Spool
from core.store import Store, Tx
from core.store.schema import deliveries, pushes

BATCH = 500

_MAY_BE_SENT = (DeliveryState.PENDING, DeliveryState.HELD, DeliveryState.FAILED)
_UNSENT = (
    select(pushes.c.files, deliveries.c.rest)
    .select_from(deliveries.join(pushes))
    .where(or_(*(deliveries.c.state == state for state in _MAY_BE_SENT)))
    .where(pushes.c.files.is_not(None) | deliveries.c.rest.is_not(None))
)
_EARLIER = (
    select(pushes.c.id, pushes.c.created_at, pushes.c.files)
    .where(pushes.c.id < bindparam("before"))
    .order_by(pushes.c.id.desc())
    .limit(bindparam("most"))
)


@contextlib.asynccontextmanager
async def afterwards(store: Store, spool: Spool, also: Iterable[str] = ()) -> AsyncIterator[None]:
    """Around work that may add files. However it ends, those that it has not committed go.

    `also` names earlier files that the work may be the last to need.
    """
    since, entries = time.time(), list(also)
    token = ADDED.set(entries)
    try:
        yield
    finally:
        ADDED.reset(token)
        if entries:
            with contextlib.suppress(DatabaseLost):  # `sweep` finds them after the restart.
                await _remove_unnamed(store, spool, set(entries), since)
            spool.settle(entries)


async def sweep(store: Store, spool: Spool) -> None:
    """After a quest is deleted, and for what a crash left."""
    await _remove_unnamed(store, spool, await asyncio.to_thread(spool.settled), 0)


def uploads_of(mail: Mail) -> list[str]:
    sources: Iterable[dict[str, Any]] = (file["source"] for file in mail.attachments or ())
    return [source[SPOOLED] for source in sources if SPOOLED in source]


def under_way(tx: Tx) -> set[str]:
    """The files that are still to be sent, retried or saved to a quest."""
    entries = []
    for files, rest in tx.rows(_UNSENT):
        entries += [*(files or ()), *(part["file"] for part in rest or () if part["file"])]
    return {*entries}.union(*map(uploads_of, mailbox.in_state(tx, MailState.PREPARING)))


async def _remove_unnamed(store: Store, spool: Spool, entries: set[str], since: float) -> None:
    before = 2**31 - 1
    while entries and (rows := await store.run(Tx.rows, _EARLIER, before=before, most=BATCH)):
        entries.difference_update(*(files for _, _, files in rows if files))
        # Every row is looked at, because a digest has its oldest push's time.
        if all(created_at < since for _, created_at, _ in rows):
            break
        before = rows[-1][0]
    if entries and (unnamed := entries - await store.run(under_way)):
        await asyncio.to_thread(spool.remove, unnamed)
