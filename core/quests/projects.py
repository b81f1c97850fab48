"""What a person's project remembers. A project is a `--dir`, or else one quest."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import bindparam, select

from core.people import OWNER
from core.quests.quests import Project, Quest
from core.store import Tx
from core.store.schema import declare, projects
from core.store.signals import Topic


class Stored(NamedTuple):
    id: int
    person_id: int
    settings: Project


declare(projects, Stored)
_ALL = select(projects.c.id, projects.c.person_id, projects.c.settings)
_FIND = _ALL.where(projects.c.person_id == bindparam("person"), projects.c.key == bindparam("key"))
_OF_OWNER = _ALL.where(projects.c.person_id == OWNER)
_OF_OTHERS = _ALL.where(projects.c.person_id > OWNER)


def of(tx: Tx, quest: Quest) -> Project:
    """As it is now, which a `Quest` that was read earlier may not show."""
    stored = _find(tx, quest)
    return stored.settings if stored else Project()


def save(tx: Tx, quest: Quest, settings: Project) -> None:
    if stored := _find(tx, quest):
        replace(tx, stored, settings)
    else:
        key, own = _key(quest), None if quest.workdir else quest.id
        tx.insert(projects, person_id=quest.person_id, key=key, quest_id=own, settings=settings)
    tx.signal(Topic.QUEST_CHANGED, quest.id)


def replace(tx: Tx, stored: Stored, settings: Project) -> None:
    tx.update(projects, stored.id, settings=settings)


def of_others(tx: Tx) -> list[Stored]:
    """Those of everyone but the owner."""
    return tx.all(Stored, _OF_OTHERS)


def credentials(tx: Tx) -> set[str]:
    """The names of all that are allowed anywhere."""
    return {name for each in tx.all(Stored, _OF_OWNER) for name in each.settings.credentials}


def folders_of_others(tx: Tx, person_id: int) -> list[Path]:
    """What other people were allowed, where nobody else may start to keep private work."""
    found = (each.settings.folders for each in of_others(tx) if each.person_id != person_id)
    return [Path(folder) for folders in found for folder in folders]


def _find(tx: Tx, quest: Quest) -> Stored | None:
    return tx.one(Stored, _FIND, person=quest.person_id, key=_key(quest))


def _key(quest: Quest) -> str:
    return quest.workdir or str(quest.id)
