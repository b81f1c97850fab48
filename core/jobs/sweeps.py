"""The record of a sweep: many runs of one command, which are told of as one."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy import bindparam, or_

from core.errors import Refusal
from core.jobs import jobs, reports
from core.jobs.jobs import Job, JobState, Origin
from core.secrets import redact
from core.store import Tx, updater
from core.store.schema import IN_OWN_QUEST, quests, records, sweeps
from core.store.signals import Topic
from core.text import headline, storable
from core.text.language import Phrase, join

SPACED = "spaced"  # Among `Sweep.told`: its runs' metric files could not be told apart.

DIVERGED = Phrase("It was stopped because it diverged.", "因发散而被终止。")
TITLE = Phrase("Sweep {which}", "扫参 {which}")
LINE = Phrase("{title}, {counts}: {command}", "{title}，{counts}：{command}")
PAUSED = Phrase("paused", "已暂停")
NO_SUCH_SWEEP = Phrase("You have no sweep {which}.", "你没有扫参 {which}。")
ENDED = Phrase("{title} has already ended.", "{title} 已经结束。")
RESUMED = Phrase("{title} carries on.", "{title} 继续进行。")
KILLING = Phrase("{title} is being killed.", "正在终止{title}。")
COUNTS = {
    "finished": Phrase("{count} finished", "{count} 个完成"),
    "diverged": Phrase("{count} diverged", "{count} 个发散"),
    "failed": Phrase("{count} failed", "{count} 个失败"),
    "killed": Phrase("{count} killed", "{count} 个被终止"),
    "cancelled": Phrase("{count} never started", "{count} 个未启动"),
    "running": Phrase("{count} running", "{count} 个运行中"),
    "unknown": Phrase("{count} unknown", "{count} 个状态未知"),
    "queued": Phrase("{count} queued", "{count} 个排队中"),
}
_STANDINGS = {
    JobState.QUEUED: "queued",
    JobState.WAITING: "queued",
    JobState.STARTING: "running",
    JobState.RUNNING: "running",
    JobState.UNKNOWN: "unknown",
    JobState.KILLED: "killed",
    JobState.CANCELLED: "cancelled",
}


class SweepState(StrEnum):
    RUNNING = auto()
    PAUSED = auto()
    DONE = auto()  # Its table has been sent.


class Sweep(NamedTuple):
    id: int
    quest_id: int
    command: str
    origin: Origin
    name: str | None
    keep_going: bool  # A run that diverges is left to run.
    width: int | None  # The most runs at once, where the cards do not settle that.
    state: SweepState
    told: list[str] | None  # The kinds of trouble that have been told, each only once.
    succeeded: bool | None  # A run finished, and it was not killed. None until that is known.

    @property
    def key(self) -> str:
        """How commands name it."""
        return f"s{self.id}"

    @property
    def title(self) -> Phrase:
        return TITLE(which=f"{self.key} ({self.name})" if self.name else self.key)


_SWEEPS = records(sweeps, Sweep)
_GET = _SWEEPS.where(sweeps.c.id == bindparam("id"))
_ACTIVE = _SWEEPS.where(
    or_(sweeps.c.state == SweepState.RUNNING, sweeps.c.state == SweepState.PAUSED)
)
_AWAITED = _ACTIVE.where(sweeps.c.quest_id == bindparam("quest"), sweeps.c.origin == Origin.AGENT)
_OWN_ACTIVE = _ACTIVE.join(quests).where(IN_OWN_QUEST)
_NAMED = _SWEEPS.join(quests).where(IN_OWN_QUEST, sweeps.c.name == bindparam("name"))

change = updater(sweeps, Sweep._replace)


def add(tx: Tx, quest_id: int, command: str, origin: Origin, *, keep_going: bool) -> int:
    fields = {"origin": origin, "keep_going": keep_going}
    return tx.insert(sweeps, quest_id=quest_id, command=storable(command), **fields)


def get(tx: Tx, sweep_id: int | None) -> Sweep | None:
    return tx.one(Sweep, _GET, id=sweep_id) if sweep_id else None


def active(tx: Tx, person_id: int | None = None) -> list[Sweep]:
    """A person's, or everyone's."""
    found = tx.all(Sweep, _OWN_ACTIVE, person=person_id) if person_id else tx.all(Sweep, _ACTIVE)
    return sorted(found)


def is_awaited(tx: Tx, quest_id: int) -> bool:
    """Whether the agent has yet to get a sweep's table, which comes a little after its last run."""
    return tx.one(Sweep, _AWAITED, quest=quest_id) is not None


def number_in(word: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"[sS]([0-9]{1,9})", word)) else None


def find(tx: Tx, person_id: int, word: str) -> Sweep | None:
    """By its key, whoever's it is; or the person's latest of that name, unless a job's is later."""
    if number := number_in(word):
        return get(tx, number)
    sweep = max(tx.all(Sweep, _NAMED, person=person_id, name=storable(word)), default=None)
    if sweep and (job := jobs.named(tx, person_id, word)):
        return sweep if any(run.id > job.id for run in jobs.of_sweep(tx, sweep.id)) else None
    return sweep


def kill(tx: Tx, sweep: Sweep) -> None:
    must_be_active(tx, sweep)
    change(tx, sweep.id, succeeded=False)
    for job in jobs.of_sweep(tx, sweep.id):
        if job.state == JobState.QUEUED:
            jobs.change(tx, job.id, state=JobState.CANCELLED, ended_at=tx.now, note=None)
            tx.signal(Topic.JOB_ENDED, job.id)
        elif job.is_live:
            jobs.kill(tx, job.id)
    tx.signal(Topic.QUEUE, 0)
    tx.signal(Topic.SWEEP, sweep.id)


def close(tx: Tx, sweep_id: int, standings: Sequence[str]) -> Sweep | None:
    """Record its end, which lets the jobs that wait for it go on. None if it has been deleted."""
    if sweep := get(tx, sweep_id):
        succeeded = sweep.succeeded is not False and "finished" in standings
        change(tx, sweep.id, state=SweepState.DONE, succeeded=succeeded)
        tx.signal(Topic.QUEUE, 0)
    return sweep


def telling_run(tx: Tx, sweep: Sweep) -> Job:
    """The run whose log says most: the first that failed, or else the latest to have started."""
    runs = jobs.of_sweep(tx, sweep.id)
    begun = [job for job in runs if standing(job) not in ("queued", "cancelled")]
    failed = (job for job in begun if standing(job) == "failed")
    return next(failed, max(begun, key=lambda job: (job.is_live, job.id), default=runs[0]))


def resume(tx: Tx, sweep: Sweep) -> None:
    must_be_active(tx, sweep)
    change(tx, sweep.id, state=SweepState.RUNNING)
    tx.signal(Topic.QUEUE, 0)


def must_be_active(tx: Tx, sweep: Sweep) -> None:
    if (now := get(tx, sweep.id)) is None or now.state == SweepState.DONE:
        raise Refusal(ENDED(title=sweep.title))


def standing(job: Job) -> str:
    """One of the keys of `COUNTS`."""
    if job.diverged:
        return "diverged"
    return "finished" if job.seems_finished else _STANDINGS.get(job.state, "failed")


def describe(sweep: Sweep, standings: Sequence[str]) -> Phrase:
    tally = Counter(standings)
    counts = [phrase(count=tally[key]) for key, phrase in COUNTS.items() if tally[key]]
    paused = PAUSED if sweep.state == SweepState.PAUSED and tally["queued"] else None
    command = headline(redact(sweep.command), reports.LONGEST_COMMAND)
    return LINE(title=sweep.title, counts=join([paused, *counts], " · "), command=command)


def line(tx: Tx, sweep: Sweep) -> Phrase:
    return describe(sweep, [standing(job) for job in jobs.of_sweep(tx, sweep.id)])


def is_first(tx: Tx, sweep: Sweep, trouble: str) -> bool:
    """Whether this kind of trouble is yet to be told. From now on it counts as told."""
    if is_new := trouble not in (sweep.told or ()):
        change(tx, sweep.id, told=[*(sweep.told or ()), trouble])
    return is_new
