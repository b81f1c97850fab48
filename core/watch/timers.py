"""The time at which an agent has asked to be woken. A quest has one at most."""

from typing import NamedTuple

from sqlalchemy import bindparam

from core.store import Tx
from core.store.schema import records
from core.watch.tables import timers


class Timer(NamedTuple):
    quest_id: int
    due_at: float
    note: str


_ALL = records(timers, Timer)
_OF_QUEST = timers.c.quest_id == bindparam("quest")
_GET = _ALL.where(_OF_QUEST)


def get(tx: Tx, quest_id: int) -> Timer | None:
    return tx.one(Timer, _GET, quest=quest_id)
