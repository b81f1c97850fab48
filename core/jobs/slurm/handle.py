"""What is stored of a Slurm job, and the two ways in which a job becomes one."""

import re
import shlex
import shutil
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from core.errors import Refusal
from core.jobs import jobs
from core.jobs.backend import Outcome
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.jobs.remote import Remote, Unreachable
from core.jobs.slurm import status, tasks
from core.jobs.slurm.tasks import Task
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, verbatim

NOT_AN_ID = Phrase(
    "Write a Slurm job's number, as in slurm:1234, or slurm:1234_5 for a task of an array.",
    "请写 Slurm 作业号，例如 slurm:1234；数组中的单个任务写作 slurm:1234_5。",
)
NOT_YOURS = Phrase(
    "Slurm lists no job {id} of yours. It may have ended some time ago.",
    "Slurm 中没有你的作业 {id}，它可能早已结束。",
)
NO_ANSWER = Phrase("Slurm cannot be asked: {why}", "无法查询 Slurm：{why}")


@dataclass
class Handle:
    ids: list[str]
    cluster: str | None = None
    prelude: str = ""  # Shell code that finds Slurm as the submitter's terminal did.
    folder: str = "~"  # Where a log may be, if Slurm forgets the job before we have asked.
    since: float = 0  # Ids from before this were only mentioned, not submitted.
    is_certain: bool = True  # Whether Slurm is known to be set up there.
    is_named_only: bool = False  # A line of output is all that says that these were submitted.
    before: dict[str, Any] | None = None  # How its submitter ended.
    is_first: bool = True  # Its submitter was the job's command, and not another Slurm job.
    passed: list[str] = field(default_factory=list)  # Ids in its log that are done with.
    tasks: list[Task] = field(default_factory=list)  # As last seen.
    told: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, job: Job) -> "Handle":
        handle = cls(**(job.handle or {}))
        listed = [Task(*each) for each in handle.tasks]
        handle.tasks = [task._replace(logs=tuple(task.logs)) for task in listed]
        handle.told = list(handle.told)
        return handle

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"tasks": [list(task) for task in self.tasks]}

    @property
    def submitter(self) -> Outcome | None:
        if not (before := self.before):
            return None
        note = verbatim(*before["note"]) if before["note"] else None
        return Outcome(JobState(before["state"]), before["code"], before["at"], note)

    def submitted_by(self, ended: Outcome) -> None:
        self.before = {"state": ended.state, "code": ended.exit_code}
        self.before["at"] = ended.ended_at or time.time()
        self.before["note"] = ended.note and [ended.note.en, ended.note.zh]


class Listed(NamedTuple):
    id: str
    name: str
    note: Phrase
    is_running: bool


def prelude(terminal: Mapping[str, str], gateway: Mapping[str, str]) -> str:
    """A terminal may have loaded a module for Slurm, which a service has not. This blocks."""
    code = ""
    theirs, ours = (shutil.which("squeue", path=env.get("PATH")) for env in (terminal, gateway))
    if theirs and theirs != ours:
        code += f'PATH={shlex.quote(str(Path(theirs).parent))}:"$PATH"; '
    for name in ("SLURM_CONF", "SLURM_CONF_SERVER"):
        if terminal.get(name, gateway.get(name)) != gateway.get(name):
            code += f"export {name}={shlex.quote(terminal[name])}; "
    return code


def take_over(tx: Tx, job: Job, handle: Handle) -> None:
    """The job's command has ended, and what it submitted goes on under the same number."""
    if not jobs.get(tx, job.id):
        return
    jobs.change(tx, job.id, kind=JobKind.SLURM, state=JobState.WAITING, handle=handle.stored())
    jobs.change(tx, job.id, pid=None, pid_started=None)
    jobs.explain(tx, job.id, status.name(handle.ids))
    if job.origin == Origin.CALL:
        jobs.change(tx, job.id, origin=Origin.AGENT, timeout=None)
    tx.signal(Topic.JOB, job.id)
    tx.signal(Topic.PATROL, job.quest_id)


async def own_jobs(remote: Remote) -> list[Listed]:
    """The user's live jobs, an array as one. There are none where Slurm is not set up."""
    arrays: dict[str, list[Task]] = {}
    for task in await _queue(remote, is_certain=remote.settings.slurm):
        arrays.setdefault(task.id.partition("_")[0], []).append(task)
    return [
        Listed(number, its[0].name, status.note([number], its), any(map(status.is_running, its)))
        for number, its in arrays.items()
        if not all(task.has_ended for task in its)
    ]


async def to_attach(remote: Remote, slurm_id: str) -> tuple[str, jobs.Options]:
    """The command and the fields for `jobs.start`, with which one of the user's is followed."""
    if not re.fullmatch(r"[0-9]{1,10}(_[0-9]{1,10})?", slurm_id):
        raise Refusal(NOT_AN_ID)
    queue = await _queue(remote, is_certain=remote.settings.slurm)
    if not (its := [task for task in queue if task.belongs_to(slurm_id)]):
        raise Refusal(NOT_YOURS(id=slurm_id))
    has_begun = not all(task.is_waiting for task in its)
    told = [f"start {max(task.restarts for task in its) if len(its) == 1 else 0}"] * has_begun
    return its[0].name, jobs.Options(
        kind=JobKind.SLURM,
        remote=remote.name or None,
        state=JobState.RUNNING if any(map(status.is_running, its)) else JobState.WAITING,
        handle=Handle([slurm_id], tasks=its, told=told).stored(),
    )


async def _queue(remote: Remote, *, is_certain: bool) -> list[Task]:
    try:
        result = await remote.run(tasks.queue_script(None, is_certain=is_certain))
    except Unreachable as error:
        raise Refusal(NO_ANSWER(why=error.cause)) from None
    if result.code and (is_certain or result.code != tasks.NO_SLURM):
        raise Refusal(NO_ANSWER(why=result.errors.rpartition("\n")[2]))
    return tasks.parse_queue(result.text)[1]
