"""Turns a request for a job into its record. Chat, terminal, API and agent all come here."""

import re
import shutil
from typing import NamedTuple, Protocol, TypeVar, Unpack

from core.errors import Refusal
from core.files.home import Home
from core.jobs import gpus, jobs, remote_access, scheduling, sweeps
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.jobs.remote import Remote, Remotes
from core.jobs.settings import JobSettings
from core.jobs.shell import Shell
from core.jobs.slurm import sbatch
from core.quests import quests, quotas
from core.quests.quests import Quest
from core.quests.spending import Limits
from core.settings import Section
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase
from core.text.numerals import parse_number

S = TypeVar("S", bound=Section)

MOST_GPUS = 4096
_NAME = re.compile(r"(?![sS][0-9]+$)[^\W\d][\w.-]{0,39}")

NO_SUCH_JOB = Phrase("You have no job {id}. /jobs lists them.", "你没有作业 {id}。/jobs 可查看。")
NO_GPU_QUEUE = Phrase(
    "{name} has no GPU queue. Leave out --gpus, and set CUDA_VISIBLE_DEVICES in the command.",
    "{name} 上没有 GPU 队列。请去掉 --gpus，并在命令中设置 CUDA_VISIBLE_DEVICES。",
)
TO_SLURM = Phrase(
    "It goes to Slurm's queue first, and I will also tell you when it runs.",
    "它会先进入 Slurm 队列，开始运行时我也会通知你。",
)
BAD_GPUS = Phrase(
    "--gpus takes a number of cards, as in --gpus 2.", "--gpus 后应写显卡数量，例如 --gpus 2。"
)
BAD_NAME = Phrase(
    "A job's name is one word that starts with a letter, of up to 40 letters, digits and . _ - "
    "(not like s3, which is a sweep).",
    "作业名须是以字母或汉字开头的一个词，最长 40 个字符，可含数字和 . _ -（s3 表示扫参）。",
)
CANNOT_FOLLOW = Phrase(
    "Job {id} did not succeed, so a job that waits for it would never start.",
    "作业 {id} 没有成功，等待它的作业永远不会启动。",
)
CANNOT_FOLLOW_ATTACHED = Phrase(
    "Job {id} is attached, so I will not learn whether it succeeds. --gpus waits for its cards.",
    "作业 {id} 是接管的，无法得知它是否成功。可用 --gpus 等待它的显卡空出。",
)
CANNOT_FOLLOW_SWEEP = Phrase(
    "{title} was killed or had no run finish, so a job that waits for it would never start.",
    "{title} 已被终止或没有一次运行完成，等待它的作业永远不会启动。",
)


class Request(NamedTuple):
    command: str
    on: str | None = None  # A remote's name.
    gpus: int = 0
    name: str | None = None
    after: str | None = None  # The number or name of a job or sweep that must succeed first.


class Place(NamedTuple):
    kind: JobKind
    remote: str | None = None


class JobServices(Protocol):
    @property
    def home(self) -> Home: ...
    @property
    def shell(self) -> Shell: ...
    @property
    def remotes(self) -> Remotes: ...
    @property
    def limits(self) -> Limits: ...
    def section(self, kind: type[S]) -> S: ...


def remote_of(
    services: JobServices, quest: Quest, request: Request, origin: Origin
) -> Remote | None:
    """A short `bash` call stays with the quest's files, whatever the quest's default."""
    typed = request.on or (None if origin == Origin.CALL else quest.remote)
    return remote_access.named(services.remotes, quest.person_id, typed)


def choose_place(services: JobServices, quest: Quest, request: Request, origin: Origin) -> Place:
    """Which back end runs it, and where. `submit` checks the right to any that is not local."""
    if remote := remote_of(services, quest, request, origin):
        if request.gpus and not remote.settings.slurm:
            raise Refusal(NO_GPU_QUEUE(name=remote.name))
        return Place(JobKind.SSH, remote.name)
    return Place(JobKind.LOCAL)


def submit(
    tx: Tx,
    services: JobServices,
    quest: Quest,
    request: Request,
    origin: Origin,
    **fields: Unpack[jobs.Options],
) -> Job:
    """Record a job. Raises `NeedsApproval` if the agent must first ask for a shell."""
    if not 0 <= request.gpus <= MOST_GPUS:
        raise Refusal(BAD_GPUS)
    check_name(request.name)
    kind, remote = choose_place(services, quest, request, origin)
    is_local = kind == JobKind.LOCAL
    is_for_agent = origin != Origin.PERSON
    confined = is_local and services.shell.confines(quest, for_agent=is_for_agent)
    # Slurm would run the script outside the sandbox, so calling it takes the rights of a remote.
    if confined and sbatch.is_called_by(request.command) and shutil.which("sbatch"):
        confined = bool(fields.get("council_run"))
        needs_rights = not confined
    else:
        needs_rights = not is_local
    if needs_rights:
        remote_access.check_person(services.remotes, quest.person_id, remote)
        if fields.get("council_run"):
            raise Refusal("A council's commands are confined, so give `on` as `here`.")
        if is_for_agent:
            remote_access.check_agent(quest, remote, request.command)
    is_elsewhere = remote and (kind == JobKind.SSH or services.remotes[remote].settings.ssh)
    if is_elsewhere and fields.get("environment"):  # A terminal's folder is not the remote's.
        fields |= {"workdir": None, "environment": None}
    if is_local and quest.stage:  # It may have moved to another branch before the job starts.
        fields["workdir"] = str(quest.boundary(services.home).cwd / (fields.get("workdir") or "."))
    fields |= {"kind": kind, "remote": remote, "gpus": request.gpus, "name": request.name}
    if request.after:
        fields |= _to_follow(tx, quest.person_id, request.after)
    if request.after or (request.gpus and is_local) or fields.get("sweep_id"):
        fields["state"] = JobState.QUEUED
    else:
        quotas.check_jobs(tx, quest.person_id, services.limits, is_call=origin == Origin.CALL)
    job_id = jobs.start(tx, quest.id, request.command, origin, confined=confined, **fields)
    job = jobs.get(tx, job_id)
    assert job
    if job.state == JobState.QUEUED and not job.sweep_id:
        check_queued(tx, services, quest, job)
        why = scheduling.first_wait(job)
        jobs.explain(tx, job.id, why)
        tx.signal(Topic.QUEUE, 0)
        return job._replace(note=jobs.Note.of(why))
    if sbatch.will_submit(job, services.remotes):
        return job._replace(note=jobs.Note.of(TO_SLURM))  # Only for the reply.
    return job


def _to_follow(tx: Tx, person_id: int, which: str) -> jobs.Options:
    sweep = sweeps.find(tx, person_id, which)
    if sweep and quests.find_own(tx, person_id, sweep.quest_id):
        if sweep.succeeded is False:
            raise Refusal(CANNOT_FOLLOW_SWEEP(title=sweep.title))
        return {"after_sweep": sweep.id}
    if sweeps.number_in(which):
        raise Refusal(sweeps.NO_SUCH_SWEEP(which=which))
    first = find(tx, person_id, which)
    if first.kind == JobKind.ATTACHED:
        raise Refusal(CANNOT_FOLLOW_ATTACHED(id=first.id))
    if not first.is_live and not first.succeeded:
        raise Refusal(CANNOT_FOLLOW(id=first.id))
    return {"after": first.id}


def check_queued(tx: Tx, services: JobServices, quest: Quest, job: Job) -> None:
    """Refuse what has just been queued, if there is no room for it or it could never start."""
    quotas.check_queue(tx, quest.person_id, services.limits)
    if needed := scheduling.cards_needed(job):
        gpus.check(services.section(JobSettings), needed)


def check_name(name: str | None) -> None:
    if name is not None and not (_NAME.fullmatch(name) and parse_number(name) is None):
        raise Refusal(BAD_NAME)


def find(tx: Tx, person_id: int, which: str) -> Job:
    """A person's job by its number, or their latest of that name."""
    number = parse_number(which.lstrip("#＃"))
    job = jobs.named(tx, person_id, which) if number is None else jobs.get(tx, number)
    if job is None or not quests.find_own(tx, person_id, job.quest_id):
        raise Refusal(NO_SUCH_JOB(id=which))
    return job
