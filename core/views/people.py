"""The strangers who are waiting to be admitted."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from core.people.codes import Purpose
from core.store import Tx
from core.store.schema import codes


class Stranger(NamedTuple):
    code: str
    connector: str
    account: str
    name: str  # As they call themselves.
    expires_at: float


_WAITING = (
    select(codes.c.code, codes.c.subject, codes.c.detail, codes.c.expires_at)
    .where(codes.c.purpose == Purpose.PAIR, codes.c.expires_at > bindparam("now"))
    .order_by(codes.c.expires_at.desc())
)


def strangers(tx: Tx) -> list[Stranger]:
    """Newest first. Pairing keeps their number small."""
    return tx.all(_stranger, _WAITING, now=tx.now)


def _stranger(code: str, subject: str, detail: str, expires_at: float) -> Stranger:
    connector, _, account = subject.partition(":")
    return Stranger(code, connector, account, detail.partition(" ")[2], expires_at)
