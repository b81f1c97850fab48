"""Looks at a database from outside the gateway, which may be using it, and changes nothing."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import bindparam, func, or_, select, text
from sqlalchemy.exc import DBAPIError

from core.errors import Refusal
from core.messaging.deliveries import DeliveryState, troubled_states
from core.secrets import redact
from core.store import Tx, connector_state, migrations
from core.store.engines import temporary_engine
from core.store.schema import chats, deliveries, pushes
from core.text.language import Phrase

NOT_YET = Phrase(
    "The gateway makes or upgrades the database when it next starts.",
    "网关下次启动时会创建或升级数据库。",
)


class StuckDeliveries(NamedTuple):
    connector: str
    state: DeliveryState
    reason: str
    pushes: int
    since: float


class DeliveryOutcome(NamedTuple):
    connector: str
    state: DeliveryState
    reason: str | None


class SchemaOutdated(Refusal):
    def __init__(self) -> None:
        super().__init__(NOT_YET)


_STATE = deliveries.c.state
_CAUSE = (chats.c.connector, _STATE, deliveries.c.reason)
_STUCK = (
    select(*_CAUSE, func.count(), func.min(pushes.c.created_at))
    .select_from(deliveries.join(chats).join(pushes))
    .where(bindparam("state") == _STATE, pushes.c.created_at > bindparam("since"))
    .where(
        deliveries.c.reason.is_not(None),
        or_(_STATE != DeliveryState.PENDING, deliveries.c.attempts > 0),
    )
    .group_by(*_CAUSE)
)
_OUTCOMES = (
    select(*_CAUSE)
    .select_from(deliveries.join(chats))
    .where(deliveries.c.push_id == bindparam("push"))
)
_HEARD = select(chats.c.connector, func.max(chats.c.heard_at)).group_by(chats.c.connector)


@contextlib.contextmanager
def reading(url: str, *, verify: bool = False) -> Iterator[Tx]:
    """Raises `Refusal` if the database cannot be read. `verify` reads all of an SQLite file."""
    try:
        with temporary_engine(url) as engine, engine.connect() as connection:
            is_checked = verify and engine.dialect.name == "sqlite"
            if is_checked and (verdict := connection.scalar(text("PRAGMA quick_check(1)"))) != "ok":
                raise Refusal(verdict)
            if not migrations.is_current(connection):
                raise SchemaOutdated
            yield Tx(connection.connection.cursor(), engine.dialect, None, [])
    except DBAPIError as error:
        raise Refusal(redact(str(error.orig))) from None


def stuck(tx: Tx) -> list[StuckDeliveries]:
    """What waits for a reason, and what went wrong in the last day."""
    spans = troubled_states(tx.now).items()
    return [row for k, v in spans for row in tx.all(StuckDeliveries, _STUCK, state=k, since=v)]


def outcomes(tx: Tx, push_id: int) -> list[DeliveryOutcome]:
    return tx.all(DeliveryOutcome, _OUTCOMES, push=push_id)


def contacts(tx: Tx) -> dict[str, float]:
    """When each connector last worked. After a crash, its last message is the best evidence."""
    found: dict[str, float] = connector_state.load(tx, connector_state.CONTACTS)
    return found | {name: at for name, at in tx.rows(_HEARD) if at > found.get(name, 0)}
