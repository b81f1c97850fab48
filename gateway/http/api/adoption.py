"""The routes that start jobs."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any

from pydantic import Field

from core import bounds
from core.errors import Refusal
from core.jobs import environments, jobs, processes
from core.jobs.jobs import Job, JobKind, JobState
from core.jobs.local import our_part_of_order
from core.jobs.submission import Request
from core.quests import workspace
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Topic
from core.tools.tool import Arguments
from core.watch import rules
from gateway.actions import environment
from gateway.actions import jobs as actions
from gateway.actions.actor import Actor, Reply, notice
from gateway.actions.starting import follow_everywhere
from gateway.http.api.quests import Outcome, act_on, named_or_new
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import View, Words
from gateway.http.web_chat import Idempotent

ELSEWHERE = (
    "The gateway cannot see this shell's processes. Use `questgate run` on the gateway's own "
    "machine, and in its container if it has one."
)


class Wanted(Arguments):
    command: Words = Field(min_length=1, max_length=bounds.LONGEST_TEXT)
    on: Words | None = Field(None, description="The remote to run on")
    gpus: int = Field(0, ge=0, description="Wait for this many free GPUs")
    name: Words | None = None
    after: Words | None = Field(
        None, description="The job that must succeed first", coerce_numbers_to_str=True
    )
    watches: tuple[str, ...] = Field(
        (), max_length=rules.MOST_RULES, description="As for /watch. file:PATH names a metric file"
    )

    @property
    def parsed_watches(self) -> dict[str, bool] | None:
        return {rules.parse(text).text: False for text in self.watches} or None

    @property
    def request(self) -> Request:
        return Request(self.command, self.on, self.gpus, self.name, self.after)


class NewJob(Wanted, Idempotent):
    pass


class Adoption(Wanted):
    """A supervisor that the caller has started, so that the job has the caller's environment."""

    command: str = Field(min_length=1)
    env: dict[str, str] | None = Field(None, description="For a job that starts later, or again")
    folder: str
    pid: int = Field(gt=0, lt=2**31)
    pid_started: float
    quest: int | None = Field(None, gt=0, lt=2**31)


class Adopted(View):
    job: int
    quest: int
    order: dict[str, Any] | None = Field(
        description="The gateway's part of the supervisor's order. Null: the gateway starts the job"
    )
    said: str


@route("POST", "/quests/{quest}/jobs", status=202)
async def start(caller: Caller, quest: Quest, body: NewJob) -> Outcome:
    """Start a job, as /run would."""
    caller.services.folder_of(quest)

    def act(actor: Actor, quest: Quest) -> Reply:
        job = actions.start(actor, quest, body.request, watches=body.parsed_watches)
        return notice(quest, actions.announcement(job))

    return await act_on(caller, quest, body.id, act)


@route("POST", "/jobs", Who.OWNER, status=201)
async def adopt(caller: Caller, body: Adoption) -> Adopted:
    """Take over a job whose supervisor `questgate run` has started."""
    services = caller.services
    if not processes.is_supervisor(body.pid, body.pid_started):
        raise Refusal(ELSEWHERE)
    watches = body.parsed_watches
    workdir = await quest_folder(caller, body.folder)
    # Secrets are written down only for a job that waits, and so cannot get them from the terminal.
    env = body.env or {}
    env = env if body.gpus or body.after else services.shell.environment(env)
    saved = await asyncio.to_thread(environments.save, services.home, env) if body.env else None

    def record(tx: Tx) -> tuple[Job, Quest]:
        quest = named_or_new(tx, caller, body.quest, body.command, workdir)
        follow_everywhere(tx, quest)  # Whoever runs it in a shell wants to hear on their phone.
        environment.remember(tx, quest, body.env or {})
        fields = jobs.Options(workdir=body.folder, watches=watches, environment=saved)
        job = actions.start(caller.actor(tx), quest, body.request, **fields)
        if _is_direct(job):
            running = JobState.RUNNING
            jobs.change(tx, job.id, state=running, pid=body.pid, pid_started=body.pid_started)
            tx.signal(Topic.PATROL, quest.id)
        return job, quest

    job, quest = await services.store.run(record)
    order, said = None, caller.say(actions.announcement(job))
    if _is_direct(job):
        limit = services.settings.disk.log_bytes
        order = await asyncio.to_thread(
            our_part_of_order, services.home, services.tokens, services.url, job, quest, limit
        )
    return Adopted(job=job.id, quest=quest.id, order=order, said=said)


async def quest_folder(caller: Caller, folder: str) -> Path | None:
    """A terminal's job may run where an agent may not, such as in ~."""
    with contextlib.suppress(Refusal):
        return await asyncio.to_thread(workspace.choose_workdir, folder, caller.services.home, None)
    return None


def _is_direct(job: Job) -> bool:
    """Whether the terminal's own supervisor runs it, at once."""
    return job.kind == JobKind.LOCAL and job.state == JobState.STARTING
