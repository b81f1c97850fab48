"""Commands and messages that a person has asked to be sent for them again and again."""

import re
from typing import NamedTuple

from sqlalchemy import bindparam

from core.errors import Missing, Refusal
from core.people import zones
from core.people.accounts import Person
from core.quests.recurrence import Recurrence
from core.secrets import scrub
from core.store import Tx, finder
from core.store.schema import records, schedules
from core.store.signals import Topic
from core.text.language import Phrase

MOST_EACH = 20

TOO_MANY = Phrase(
    "You have {most} schedules, which is the most. /every lists them, and /every N off ends one.",
    "你已有 {most} 个定时任务，达到上限。/every 可查看，/every 编号 关闭 可取消。",
)
NO_SUCH = Phrase(
    "You have no schedule {id}. /every lists yours.", "你没有定时任务 {id}。/every 可查看。"
)


class Schedule(NamedTuple):
    id: int
    person_id: int
    chat_id: int
    quest_id: int | None  # None for a command that is about no one quest.
    recurrence: Recurrence
    text: str
    due_at: float

    @property
    def key(self) -> str:
        """Of the mail of the time that is due."""
        return f"schedule:{self.id}:{self.due_at:.0f}"


_ALL = records(schedules, Schedule)
_OF_PERSON = _ALL.where(schedules.c.person_id == bindparam("person"))
_END = schedules.delete().where(schedules.c.id == bindparam("id"))
get = finder(Schedule, _ALL)


def named_by(key: str | None) -> int | None:
    """The schedule that sent the mail with this key, if one did."""
    match = re.fullmatch(r"schedule:(\d+):\d+", key or "")
    return int(match[1]) if match else None


def add(
    tx: Tx, person: Person, chat_id: int, quest_id: int | None, recurrence: Recurrence, text: str
) -> Schedule:
    """The same one twice is one."""
    own, text = of_person(tx, person.id), scrub(text)
    for each in own:
        if each[2:6] == (chat_id, quest_id, recurrence._replace(days=[*recurrence.days]), text):
            return each
    if len(own) >= MOST_EACH:
        raise Refusal(TOO_MANY(most=MOST_EACH))
    due_at = recurrence.next(tx.now, zones.load(person.zone))
    place = {"person_id": person.id, "chat_id": chat_id, "quest_id": quest_id}
    number = tx.insert(schedules, **place, recurrence=recurrence, text=text, due_at=due_at)
    tx.signal(Topic.SCHEDULE, number, due_at)
    return Schedule(number, person.id, chat_id, quest_id, recurrence, text, due_at)


def every(tx: Tx) -> list[Schedule]:
    return tx.all(Schedule, _ALL)


def of_person(tx: Tx, person_id: int) -> list[Schedule]:
    return sorted(tx.all(Schedule, _OF_PERSON, person=person_id))


def advance(tx: Tx, schedule: Schedule, zone: str | None) -> None:
    """Set its first time after now, however many were missed."""
    due_at = schedule.recurrence.next(tx.now, zones.load(zone), schedule.due_at)
    tx.update(schedules, schedule.id, due_at=due_at)
    tx.signal(Topic.SCHEDULE, schedule.id, due_at)


def end(tx: Tx, person_id: int, number: int) -> Schedule:
    found = next((each for each in of_person(tx, person_id) if each.id == number), None)
    if found is None:
        raise Missing(NO_SUCH(id=number))
    tx.rows(_END, id=number)
    return found


def end_all(tx: Tx, person_id: int) -> None:
    for each in of_person(tx, person_id):
        tx.rows(_END, id=each.id)
