"""The record of a job."""

from enum import StrEnum, auto
from typing import Any, NamedTuple, TypedDict, Unpack

from sqlalchemy import bindparam, or_, select

from core.jobs.progress import Progress
from core.store import Tx, finder, updater
from core.store.schema import IN_OWN_QUEST, IS_DETACHED, jobs, quests, records
from core.store.signals import Topic
from core.text import storable
from core.text.language import Phrase, verbatim


class Origin(StrEnum):
    PERSON = auto()  # Its end is pushed.
    AGENT = auto()  # Its end is pushed, and wakes the agent.
    CALL = auto()  # A `bash` call is waiting for it, and nobody else need know.


class JobKind(StrEnum):
    LOCAL = auto()
    ATTACHED = auto()  # Someone else started it.
    SSH = auto()
    SLURM = auto()


class JobState(StrEnum):
    QUEUED = auto()  # In our own queue. No back end has seen it.
    STARTING = auto()  # Committed, and certainly not running yet.
    WAITING = auto()  # In a scheduler's queue.
    RUNNING = auto()
    UNKNOWN = auto()  # Its machine cannot be reached.
    EXITED = auto()
    KILLED = auto()
    CANCELLED = auto()  # It left our queue without running.
    TIMED_OUT = auto()
    VANISHED = auto()  # Its supervisor died without a word, as in a reboot.
    DETACHED = auto()  # It is no longer followed, and may be running still.


UNDER_WAY = (JobState.STARTING, JobState.WAITING, JobState.RUNNING, JobState.UNKNOWN)
LIVE = (JobState.QUEUED, *UNDER_WAY)


class Note(NamedTuple):
    """A phrase as it is stored."""

    en: str
    zh: str

    @classmethod
    def of(cls, phrase: Phrase | None) -> "Note | None":
        return cls(phrase.en, phrase.zh) if phrase else None


class Job(NamedTuple):
    id: int
    quest_id: int
    command: str
    origin: Origin
    workdir: str | None  # Relative to the quest's working folder, or absolute.
    confined: bool
    timeout: float | None
    step_id: int | None  # The tool call that started it.
    state: JobState
    kill_asked: bool
    pid: int | None  # The supervisor's.
    pid_started: float | None  # Seconds after boot, which tells it from a later user of the pid.
    exit_code: int | None
    started_at: float
    ended_at: float | None
    progress: Progress | None
    watches: dict[str, bool] | None  # Each rule as it was written, and whether the agent asked.
    silent_since: float | None  # The start of the last silence that was reported.
    council_run: int | None = None  # A member's command, which may change only its own folder.
    kind: JobKind = JobKind.LOCAL
    remote: str | None = None  # The name of its table in `[remotes]`.
    handle: dict[str, Any] | None = None  # The back end's own.
    note: Note | None = None  # Why it waits, since when it is unknown, or the cause of its end.
    name: str | None = None
    label: str | None = None  # What tells it from the other runs of its sweep.
    gpus: int = 0  # How many it asked for.
    cards: list[str] | None = None  # Those that our queue gave it.
    after: int | None = None  # The job that must succeed first.
    sweep_id: int | None = None
    git_commit: str | None = None  # Of its folder when it started, with a digest of any changes.
    environment: str | None = None  # The key of a terminal's variables, in `environments`.
    diverged: bool = False  # Its sweep has stopped it for that.
    after_sweep: int | None = None  # The sweep that must succeed first.

    @property
    def explanation(self) -> Phrase | None:
        return verbatim(*self.note) if self.note else None

    @property
    def latest(self) -> Progress:
        return self.progress or Progress(self.started_at)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def succeeded(self) -> bool:
        return self.state == JobState.EXITED and self.exit_code == 0

    @property
    def seems_finished(self) -> bool:
        """It succeeded, or its exit code cannot be known and its log shows no cause of failure."""
        is_unknown = self.state == JobState.EXITED and self.exit_code is None
        return self.succeeded or (is_unknown and not self.latest.cause)

    @property
    def log(self) -> str:
        """Relative to the quest's folder."""
        return f"logs/{self.id}.log"

    @property
    def error_log(self) -> str:
        """Only a `bash` call keeps its two streams apart."""
        return f"logs/{self.id}.err" if self.origin == Origin.CALL else self.log

    def seconds(self, now: float) -> float:
        return max(0, (self.ended_at or now) - self.started_at)


class Options(TypedDict, total=False):
    workdir: str | None
    timeout: float | None
    step_id: int | None
    watches: dict[str, bool] | None
    council_run: int | None
    state: JobState
    pid: int
    pid_started: float
    kind: JobKind
    remote: str | None
    handle: dict[str, Any] | None
    name: str | None
    label: str | None
    gpus: int
    after: int | None
    after_sweep: int | None
    sweep_id: int | None
    environment: str | None


_JOBS = records(jobs, Job)
_OF_QUEST = jobs.c.quest_id == bindparam("quest")
_IS_LIVE = or_(*(jobs.c.state == state for state in LIVE))
_ALL_LIVE = _JOBS.where(_IS_LIVE)
_LIVE = _ALL_LIVE.where(_OF_QUEST)
_RECENT = _JOBS.where(_OF_QUEST).order_by(jobs.c.id.desc()).limit(bindparam("most"))
# The runs that a sweep has not started would crowd all else out of a list.
_HAS_STARTED = (jobs.c.state != JobState.QUEUED) & (jobs.c.state != JobState.CANCELLED)
_IS_LISTED = or_(_HAS_STARTED, (jobs.c.sweep_id + 0).is_(None))
_RECENT_DETACHED = _RECENT.where(IS_DETACHED, _IS_LISTED)
_OF_STEP = _RECENT.where(jobs.c.step_id == bindparam("step"))
_OWN = _JOBS.join(quests).where(IN_OWN_QUEST, IS_DETACHED)
_OWN = _OWN.where(_IS_LISTED).order_by(jobs.c.id.desc()).limit(bindparam("most"))
_IS_QUEUED = jobs.c.state == JobState.QUEUED
_IS_UNDER_WAY = or_(*(jobs.c.state == state for state in UNDER_WAY))
_OWN_LIVE = _OWN.where(_IS_LIVE)
_ALL_UNDER_WAY = _JOBS.where(_IS_UNDER_WAY)
_UNDER_WAY = _ALL_UNDER_WAY.where(_OF_QUEST)
_ANY_QUEUED = select(jobs.c.id).where(_IS_QUEUED).limit(1)
_OF_SWEEP = _JOBS.where(jobs.c.sweep_id == bindparam("sweep"))
_NAMED = _JOBS.join(quests).where(IN_OWN_QUEST)
_NAMED = _NAMED.where(jobs.c.name == bindparam("name")).order_by(jobs.c.id.desc()).limit(1)
_LAST_DETACHED = (
    select(jobs.c.started_at)
    .where(_OF_QUEST, IS_DETACHED, jobs.c.origin == Origin.AGENT)
    .order_by(jobs.c.id.desc())
    .limit(1)
)
get = finder(Job, _JOBS)


def start(
    tx: Tx,
    quest_id: int,
    command: str,
    origin: Origin,
    *,
    confined: bool,
    **fields: Unpack[Options],
) -> int:
    """Record a job. It is launched once this transaction has committed."""
    job_id = tx.insert(
        jobs,
        quest_id=quest_id,
        command=storable(command),
        origin=origin,
        confined=confined,
        started_at=tx.now,
        **fields,
    )
    if not fields.get("sweep_id"):  # A sweep signals once for all of its runs.
        tx.signal(Topic.JOB, job_id)
    return job_id


def kill(tx: Tx, job_id: int) -> None:
    change(tx, job_id, kill_asked=True)
    tx.signal(Topic.JOB, job_id)


change = updater(jobs, Job._replace, Topic.JOB_CHANGED)


def explain(tx: Tx, job_id: int, note: Phrase | None) -> None:
    change(tx, job_id, note=Note.of(note))


def named(tx: Tx, person_id: int, name: str) -> Job | None:
    """The person's latest job of that name."""
    return tx.one(Job, _NAMED, person=person_id, name=storable(name))


def live(tx: Tx, quest_id: int) -> list[Job]:
    return sorted(tx.all(Job, _LIVE, quest=quest_id))


def all_live(tx: Tx) -> list[Job]:
    return tx.all(Job, _ALL_LIVE)


def all_under_way(tx: Tx) -> list[Job]:
    return tx.all(Job, _ALL_UNDER_WAY)


def under_way(tx: Tx, quest_id: int) -> list[Job]:
    """The background jobs that have left the queue and not ended."""
    return sorted(j for j in tx.all(Job, _UNDER_WAY, quest=quest_id) if j.origin != Origin.CALL)


def any_queued(tx: Tx) -> bool:
    return tx.value(_ANY_QUEUED) is not None


def of_sweep(tx: Tx, sweep_id: int) -> list[Job]:
    return sorted(tx.all(Job, _OF_SWEEP, sweep=sweep_id))


def recent(tx: Tx, quest_id: int, most: int, *, only_detached: bool = False) -> list[Job]:
    """Newest first."""
    return tx.all(Job, _RECENT_DETACHED if only_detached else _RECENT, quest=quest_id, most=most)


def of_person(tx: Tx, person_id: int, most: int, *, only_live: bool = False) -> list[Job]:
    """Background jobs, newest first. The runs that a sweep has not started are left out."""
    return tx.all(Job, _OWN_LIVE if only_live else _OWN, person=person_id, most=most)


def detached(tx: Tx, quest_id: int) -> list[Job]:
    """The live jobs that run in the background."""
    return [job for job in live(tx, quest_id) if job.origin != Origin.CALL]


def of_step(tx: Tx, quest_id: int, step_id: int) -> Job | None:
    return tx.one(Job, _OF_STEP, quest=quest_id, step=step_id, most=1)


def detached_since(tx: Tx, quest_id: int, moment: float) -> bool:
    """Whether the agent has started a background job since then."""
    return bool((tx.value(_LAST_DETACHED, quest=quest_id) or 0) >= moment)
