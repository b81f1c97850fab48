"""Starting, repeating and killing jobs and sweeps."""

from typing import Unpack

from core.errors import Refusal
from core.jobs import jobs, overrides, redirection, submission, sweeps
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.jobs.remote import HERE
from core.jobs.slurm.handle import Handle
from core.jobs.submission import Request
from core.jobs.sweeps import Sweep
from core.quests import quests
from core.quests.quests import Quest
from core.secrets import redact
from core.text import abridge
from core.text.language import Phrase, join
from core.watch import rules, sweeping
from core.watch.sweeping import Manner
from gateway.actions.actor import Actor, Reply, notice

STARTED = Phrase(
    "Job {id} started. I will tell you when it ends.", "作业 {id} 已启动，结束时我会通知你。"
)
QUEUED = Phrase(
    "Job {id} is queued. I will tell you when it ends.", "作业 {id} 已排队，结束时我会通知你。"
)
NOT_OURS = Phrase(
    "Job {id} was started elsewhere, so I cannot repeat it. Give its command to /run.",
    "作业 {id} 不是由我启动的，无法重跑。请用 /run 运行它的命令。",
)
KILLING = Phrase("Killing job {id}.", "正在终止作业 {id}。")


def start(actor: Actor, quest: Quest, request: Request, **fields: Unpack[jobs.Options]) -> Job:
    actor.follow(quest)
    return submission.submit(actor.tx, actor.services, quest, request, Origin.PERSON, **fields)


def rerun(actor: Actor, job: Job, changes: str = "") -> Phrase:
    """Start one of the person's jobs again, in the same place. A changed one has no name."""
    if job.kind == JobKind.ATTACHED or (job.kind == JobKind.SLURM and not Handle.of(job).before):
        raise Refusal(NOT_OURS(id=job.id))
    command = overrides.apply(job.command, changes) if changes else job.command
    request = Request(command, job.remote or HERE, job.gpus, None if changes else job.name)
    fields = jobs.Options(workdir=job.workdir, environment=job.environment, timeout=job.timeout)
    again = start(actor, quests.get(actor.tx, job.quest_id), request, **fields)
    if job.confined:  # An agent's command gains no rights by being repeated.
        jobs.change(actor.tx, again.id, confined=True, council_run=job.council_run)
    return join([announcement(again), abridge(redact(command), 500)])


def sweep(
    actor: Actor, quest: Quest, request: Request, manner: Manner, **fields: Unpack[jobs.Options]
) -> Job:
    """Returns its first run."""
    tx = actor.tx
    actor.follow(quest)
    return sweeping.start(tx, actor.services, quest, request, manner, Origin.PERSON, **fields)[0]


def kill(actor: Actor, quest: Quest, job_id: int) -> Reply:
    job = jobs.get(actor.tx, job_id)
    if job is None or not job.is_live:
        raise Refusal(rules.ENDED(id=job_id))
    jobs.kill(actor.tx, job_id)
    return notice(quest, KILLING(id=job_id))


def resume_sweep(actor: Actor, quest: Quest, sweep: Sweep) -> Reply:
    sweeps.resume(actor.tx, sweep)
    return notice(quest, sweeps.RESUMED(title=sweep.title))


def kill_sweep(actor: Actor, quest: Quest, sweep: Sweep) -> Reply:
    sweeps.kill(actor.tx, sweep)
    return notice(quest, sweeps.KILLING(title=sweep.title))


def announcement(job: Job) -> Phrase:
    phrase = QUEUED if job.state == JobState.QUEUED else STARTED
    return join([phrase(id=job.id), job.explanation, redirection.warning(job.command)])
