"""The record of a quest, and the ways to find one."""

from collections.abc import Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Text, bindparam, cast, func, select

from core.files.boundary import Boundary
from core.files.home import Home
from core.people.accounts import DaySpend
from core.secrets import scrub
from core.store import Tx, updater
from core.store.schema import NOT_DELETED, follows, people, projects, quests, records
from core.store.signals import Topic
from core.text import headline

TITLE_WIDTH = 32
MCP_CLIENT = "desk"  # In place of an agent's name: an MCP client fetches the quest's mail itself.


class Mode(StrEnum):
    COPILOT = auto()
    AUTONOMOUS = auto()


class QuestState(StrEnum):
    WORKING = auto()  # A turn is running, about to run, or waiting to try the model again.
    PARKED = auto()
    STOPPED = auto()
    PAUSED = auto()
    DONE = auto()


class Reason(StrEnum):
    """Why a quest is parked."""

    FINISHED = auto()  # A copilot did what was asked.
    JOB = auto()
    QUESTION = auto()
    COUNCIL = auto()
    STALLED = auto()
    TURN_LIMIT = auto()
    CALL_LIMIT = auto()
    BUDGET = auto()
    STUCK = auto()
    MODEL = auto()  # It is missing or refuses us, which a restart with new settings may cure.


class Budget(NamedTuple):
    """The caps set with /budget. None: as configured."""

    tokens_per_day: float | None = None
    tokens_per_quest: float | None = None
    money_per_day: float | None = None
    money_per_quest: float | None = None


class Spend(NamedTuple):
    day: str = ""  # The date that the daily figures are for.
    unpriced: Sequence[str] = ()  # The models without a price that its person has been told of.
    tokens_per_day: float = 0
    tokens_per_quest: float = 0
    money_per_day: float = 0
    money_per_quest: float = 0


class Project(NamedTuple):
    """What holds for all of a person's quests in one folder."""

    folders: Sequence[str] = ()  # Allowed to be written.
    credentials: Sequence[str] = ()  # Only their names.
    command: str | None = None  # Set with /env, and run before each command.
    variables: dict[str, str] | None = None  # Kept from a terminal.
    python: str | None = None  # As found when the environment was chosen.


class Quest(NamedTuple):
    id: int
    person_id: int
    title: str
    goal: str
    mode: Mode
    state: QuestState
    reason: Reason | None
    workdir: str | None  # The --dir folder.
    host: str
    epoch: int  # Rises whenever a turn starts or is stopped. A turn of an older one cannot commit.
    chat_id: int | None  # Where its person last wrote, whose contract shapes replies.
    turn_id: int | None  # The open turn.
    retry_at: float | None
    failures: int
    stalls: int
    auto_turns: int
    summary: str  # Stands in for the steps before `history_from`.
    history_from: int
    shell_approved: bool
    budget: Budget | None
    spend: Spend | None
    agent: str | None  # None: the configured default.
    model: str | None  # Of the built-in agent. None: the default.
    models_down: list[str] | None  # Those whose outage its person has been told of.
    stage: str | None  # None: it is not a research quest.
    skill: str | None  # Chosen by hand, in place of the stage's own.
    worktree: str | None  # Inside its folder: the branch being worked on.
    contract: dict[str, Any] | None  # The terms that a research quest runs on.
    updated_at: float
    remote: str | None = None  # Where its background jobs run unless they say otherwise.
    remotes_approved: bool = False  # Its agent may use remotes and Slurm.
    person_spend: DaySpend | None = None  # Comes with the quest, to spare each turn a query.
    person_zone: str | None = None  # So does this.
    project: Project | None = None

    def boundary(self, home: Home) -> Boundary:
        workdir = Path(self.workdir) if self.workdir else None
        temp = home.person(self.person_id) / "tmp"
        allowed = tuple(map(Path, self.project.folders)) if self.project else ()
        folder = home.quest(self.id)
        return Boundary(folder, workdir, self.worktree, temp, bool(self.stage), allowed)


_SPEND = select(people.c.spend).where(people.c.id == quests.c.person_id).label("person_spend")
_PROJECT_KEY = func.coalesce(quests.c.workdir, cast(quests.c.id, Text))
_IS_ITS = (projects.c.person_id == quests.c.person_id) & (projects.c.key == _PROJECT_KEY)
_PROJECT = select(projects.c.settings).where(_IS_ITS).label("project")
_ZONE = select(people.c.zone).where(people.c.id == quests.c.person_id).label("person_zone")
_ANY = records(quests, Quest, person_spend=_SPEND, person_zone=_ZONE, project=_PROJECT).select_from(
    quests
)
SELECTION = _ANY.where(NOT_DELETED)
_GET = _ANY.where(quests.c.id == bindparam("id"))
_FIND = _GET.where(NOT_DELETED)
_OWN = quests.c.person_id == bindparam("person")
_NEWEST_FIRST = SELECTION.order_by(quests.c.updated_at.desc()).limit(bindparam("most"))
_OF_PERSON = _NEWEST_FIRST.where(_OWN)
_COUNT = select(func.count()).where(_OWN, NOT_DELETED)
_IN_CHAT = follows.c.chat_id == bindparam("chat")
_CURRENT = (
    SELECTION.join(follows)
    .where(_IN_CHAT, follows.c.person_id + 0 == bindparam("person"))
    .order_by(follows.c.chosen_at.desc(), follows.c.id.desc())
    .limit(1)
)
_FOLLOWED = _NEWEST_FIRST.join(follows).where(_IN_CHAT)
_SHARED = _FOLLOWED.where(~follows.c.steers)
_IN_STATE = SELECTION.where(quests.c.state == bindparam("state"))
_PARKED_FOR = _IN_STATE.where(quests.c.reason == bindparam("reason"))
_OTHERS_WORKDIRS = select(quests.c.workdir).where(~_OWN, quests.c.workdir.is_not(None)).distinct()
_OTHERS_OPEN_WORKDIRS = _OTHERS_WORKDIRS.where(quests.c.state != QuestState.DONE)


def create(
    tx: Tx, person_id: int, goal: str, mode: Mode, host: str, workdir: Path | None = None
) -> Quest:
    number = tx.insert(
        quests,
        person_id=person_id,
        mode=mode,
        host=host,
        workdir=workdir and str(workdir),
        updated_at=tx.now,
        goal=(goal := scrub(goal)),
        title=headline(goal, TITLE_WIDTH),
    )
    tx.signal(Topic.QUEST_CHANGED, number)
    return get(tx, number)


def set_goal(tx: Tx, quest_id: int, goal: str) -> None:
    goal = scrub(goal)
    change(tx, quest_id, goal=goal, title=headline(goal, TITLE_WIDTH))


def find(tx: Tx, quest_id: int) -> Quest | None:
    return tx.one(Quest, _FIND, id=quest_id)


def find_own(tx: Tx, person_id: int, quest_id: int) -> Quest | None:
    quest = find(tx, quest_id)
    return quest if quest and quest.person_id == person_id else None


def get(tx: Tx, quest_id: int) -> Quest:
    """Unlike `find`, it also gives a deleted quest that is still being erased."""
    (quest,) = tx.all(Quest, _GET, id=quest_id)
    return quest


change = updater(quests, Quest._replace, Topic.QUEST_CHANGED)


def current(tx: Tx, chat_id: int, person_id: int) -> Quest | None:
    """The quest that this person's messages in this chat go to."""
    return tx.one(Quest, _CURRENT, chat=chat_id, person=person_id)


def of_person(tx: Tx, person_id: int, most: int) -> list[Quest]:
    return tx.all(Quest, _OF_PERSON, person=person_id, most=most)


def count(tx: Tx, person_id: int) -> int:
    return int(tx.value(_COUNT, person=person_id))


def followed(tx: Tx, chat_id: int, most: int, *, only_shared: bool = False) -> list[Quest]:
    return tx.all(Quest, _SHARED if only_shared else _FOLLOWED, chat=chat_id, most=most)


def in_state(tx: Tx, state: QuestState) -> list[Quest]:
    return tx.all(Quest, _IN_STATE, state=state)


def parked_for(tx: Tx, reason: Reason) -> list[Quest]:
    return tx.all(Quest, _PARKED_FOR, state=QuestState.PARKED, reason=reason)


def workdirs_of_others(tx: Tx, person_id: int, *, closed_too: bool = False) -> list[Path]:
    return tx.all(Path, _OTHERS_WORKDIRS if closed_too else _OTHERS_OPEN_WORKDIRS, person=person_id)
