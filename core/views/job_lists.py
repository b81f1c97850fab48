"""A person's background jobs, across their quests."""

from typing import Literal

from sqlalchemy import bindparam, or_

from core.jobs.jobs import UNDER_WAY, Job, JobState
from core.store import Tx
from core.store.schema import IN_OWN_QUEST, IS_DETACHED, jobs, quests, records
from core.views import NEWEST

Phase = Literal["under_way", "queued", "ended"]

_OWN = records(jobs, Job).join(quests).where(IN_OWN_QUEST).limit(bindparam("most"))
_NEWEST = _OWN.where(jobs.c.id < bindparam("past"), IS_DETACHED).order_by(jobs.c.id.desc())
_UNDER_WAY = _NEWEST.where(or_(*(jobs.c.state == state for state in UNDER_WAY)))
# The runs that a killed sweep never started would crowd all else out.
_ENDED = _NEWEST.where(
    jobs.c.ended_at.is_not(None),
    or_(jobs.c.state != JobState.CANCELLED, (jobs.c.sweep_id + 0).is_(None)),
)
_QUEUED = _OWN.where(jobs.c.state == JobState.QUEUED, jobs.c.id > bindparam("past")).order_by(
    jobs.c.id
)


def of_person(tx: Tx, person_id: int, phase: Phase, past: int, most: int) -> list[Job]:
    """`past` is the last one seen, or `NEWEST` for the first page."""
    if phase == "queued":
        return tx.all(Job, _QUEUED, person=person_id, past=0 if past == NEWEST else past, most=most)
    statement = _ENDED if phase == "ended" else _UNDER_WAY
    return tx.all(Job, statement, person=person_id, past=past, most=most)
