"""Following work that someone else started, and letting a job go."""

from core.errors import Refusal
from core.jobs import jobs
from core.jobs.attach import request, targets
from core.jobs.attach.targets import Candidate
from core.jobs.backend import Outcome
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.messaging.chats import Chat
from core.people import OWNER
from core.quests import quotas
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase
from core.watch import endings, rules
from gateway.actions import starting
from gateway.actions.actor import Actor, Labelled, notice
from gateway.services import Services

IS_OURS = Phrase(
    "Job {id} runs under this gateway, which cannot let go of it. /kill {id} ends it.",
    "作业 {id} 由本网关运行，无法停止跟踪。/kill {id} 可终止它。",
)


async def likely_jobs(
    services: Services, person_id: int, quest: Quest | None, on: str | None
) -> list[Candidate]:
    remote = request.machine(services, person_id, quest, on)
    if not remote.name and person_id != OWNER:
        raise Refusal(request.ONLY_FILES)
    return await targets.candidates(remote, await services.store.run(jobs.all_live))


async def attach(
    services: Services,
    person_id: int,
    chat: Chat | None,
    quest: Quest | None,
    typed: str,
    on: str | None,
) -> tuple[int, Labelled]:
    """The job's number, and its announcement. With no quest, it gets a new one."""
    remote = request.machine(services, person_id, quest, on)
    if quest:
        services.folder_of(quest)  # It refuses on another host than the quest's.
    target = await request.find(services, remote, person_id, quest, typed)

    def record(tx: Tx) -> tuple[int, Labelled]:
        actor = Actor.of(tx, services, person_id, chat)
        its = quest or starting.create_followed(actor, target.command)
        quotas.check_jobs(tx, person_id, services.limits)
        actor.follow(its)
        job_id = targets.record(tx, its, target, Origin.PERSON)
        return job_id, notice(its, request.announcement(job_id, target))

    return await services.store.run(record)


def detach(actor: Actor, job: Job) -> None:
    """Stop following a job, and leave it running. Its end is the reply."""
    if not job.is_live:
        raise Refusal(rules.ENDED(id=job.id))
    if job.kind == JobKind.LOCAL or job.state in (JobState.QUEUED, JobState.STARTING):
        raise Refusal(IS_OURS(id=job.id))
    endings.end(actor.tx, endings.Ending(job.id, Outcome(JobState.DETACHED)))
    actor.tx.signal(Topic.JOB, job.id)
