"""What connectors keep across restarts: cursors, tokens and budgets."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import bindparam, select

from core.store import Tx
from core.store.schema import connector_state as state

CONTACTS = "contacts"  # No connector's name: the gateway keeps when each one last worked here.

_OWN = state.c.connector == bindparam("connector")
_ALL = select(state.c.key, state.c.value).where(_OWN)
_ONE = (state.c.connector == bindparam("of"), state.c.key == bindparam("name"))
_FORGET = state.delete().where(*_ONE)
_REPLACE = state.update().where(*_ONE).returning(state.c.key)


def load(tx: Tx, connector: str) -> dict[str, Any]:
    return {key: value for key, value in tx.rows(_ALL, connector=connector)}  # noqa: C416


def save(tx: Tx, connector: str, changes: Mapping[str, Any]) -> None:
    """Store each value under its key. None removes the key."""
    for key, value in changes.items():
        if value is None:
            tx.rows(_FORGET, of=connector, name=key)
        elif not tx.rows(_REPLACE, of=connector, name=key, value=value):
            tx.insert(state, connector=connector, key=key, value=value)


def installation(tx: Tx, proposed: str) -> str:
    """What tells this database from any other. It always writes, so a full disk shows at start."""
    name: str = load(tx, "").get("installation", proposed)
    save(tx, "", {"installation": name, "started_at": tx.now})
    return name
