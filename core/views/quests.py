"""A person's quests, and a quest's jobs, turns and model calls, newest first."""

import re
import unicodedata
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, bindparam, func, or_, select, tuple_

from core.jobs.jobs import Job
from core.quests.quests import QuestState
from core.store import Tx
from core.store.schema import IS_DETACHED, NOT_DELETED, jobs, quests, records, turns, usage
from core.turns.turns import Turn


class Heading(NamedTuple):
    """What a list needs to choose a quest, which is far cheaper to read than the whole record."""

    id: int
    updated_at: float
    title: str
    goal: str


class ModelCall(NamedTuple):
    id: int
    turn_id: int | None
    model: str
    input: int
    cached: int
    written: int
    output: int
    cost: float
    created_at: float


def _page(table: Table, record: Any) -> Select[Any]:
    return (
        records(table, record)
        .where(table.c.quest_id == bindparam("quest"), table.c.id < bindparam("before"))
        .order_by(table.c.id.desc())
        .limit(bindparam("most"))
    )


_ACCENTS = re.compile(r"[\u0300-\u036f]")
_QUESTS = (
    records(quests, Heading)
    .where(quests.c.person_id == bindparam("person"), NOT_DELETED)
    .where(tuple_(quests.c.updated_at, quests.c.id) < tuple_(bindparam("at"), bindparam("id")))
    .where(or_(quests.c.state == bindparam("state"), bindparam("any_state")))
    .order_by(quests.c.updated_at.desc(), quests.c.id.desc())
    .limit(bindparam("most"))
)
_JOBS, _TURNS, _CALLS = _page(jobs, Job), _page(turns, Turn), _page(usage, ModelCall)
_DETACHED = _JOBS.where(IS_DETACHED)
_COUNTS = ("input", "cached", "output")
_TOTALS = select(*(func.sum(usage.c[name]) for name in _COUNTS)).where(
    usage.c.quest_id == bindparam("quest")
)


def of_person(
    tx: Tx,
    person_id: int,
    before: tuple[float, int],
    most: int,
    state: QuestState | None,
) -> list[Heading]:
    """By the time of their last change. `before` is that time and the id of the last one seen."""
    wanted = {"state": state, "any_state": state is None}
    return tx.all(
        Heading, _QUESTS, person=person_id, at=before[0], id=before[1], most=most, **wanted
    )


def matching(among: list[Heading], search: str) -> list[Heading]:
    """Those with every word, in any order, case and accents. `#5` and `5` are also quest 5."""
    words = _folded(search).replace(",", " ").replace("、", " ").split()

    def matches(quest: Heading) -> bool:
        text = _folded(f"{quest.title} {quest.goal}")
        return all(word in text or word.removeprefix("#") == str(quest.id) for word in words)

    return list(filter(matches, among))


def _folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def jobs_of(tx: Tx, quest_id: int, before: int, most: int, *, with_calls: bool) -> list[Job]:
    statement = _JOBS if with_calls else _DETACHED
    return tx.all(Job, statement, quest=quest_id, before=before, most=most)


def turns_of(tx: Tx, quest_id: int, before: int, most: int) -> list[Turn]:
    return tx.all(Turn, _TURNS, quest=quest_id, before=before, most=most)


def model_calls_of(tx: Tx, quest_id: int, before: int, most: int) -> list[ModelCall]:
    return tx.all(ModelCall, _CALLS, quest=quest_id, before=before, most=most)


def reported_tokens(tx: Tx, quest_id: int) -> dict[str, int]:
    """The providers' counts, over all of the quest's calls that are kept."""
    (totals,) = tx.rows(_TOTALS, quest=quest_id)
    return {name: int(total or 0) for name, total in zip(_COUNTS, totals, strict=True)}
