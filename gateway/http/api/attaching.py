"""Following work that is already running, and letting a job go."""

from pydantic import Field

from core.quests.quests import Quest
from core.tools.tool import Arguments
from gateway.actions import attaching
from gateway.actions.actor import Actor
from gateway.http.api.jobs import own_job
from gateway.http.api.quests import Once, Outcome, act_on
from gateway.http.routing import Caller, route
from gateway.http.shapes import View, Words


class Machine(Arguments):
    on: Words | None = Field(None, description="The remote to look on")


class Attachment(Machine):
    target: Words = Field(min_length=1, max_length=4096, description="As /attach takes it")
    quest: int | None = Field(None, gt=0, lt=2**31, description="Left out: a new one")


class LikelyJob(View):
    target: str
    text: str


class LikelyJobs(View):
    items: list[LikelyJob]


class Attached(View):
    job: int
    quest: int
    said: str


@route("GET", "/attachable")
async def likely_jobs(caller: Caller, query: Machine) -> LikelyJobs:
    """List what is running and looks like a job."""
    found = await attaching.likely_jobs(caller.services, caller.id, None, query.on)
    return LikelyJobs(items=[LikelyJob(target=t, text=caller.say(text)) for t, text in found])


@route("POST", "/attach", status=201)
async def attach(caller: Caller, body: Attachment) -> Attached:
    """Follow a process, a log file, a tmux pane or a Slurm job."""
    quest = await caller.store.run(caller.own_quest, body.quest) if body.quest else None
    job_id, (quest_id, push) = await attaching.attach(
        caller.services, caller.id, None, quest, body.target, body.on
    )
    return Attached(job=job_id, quest=quest_id, said=caller.say(push.text))


@route("POST", "/jobs/{job}/detach")
async def detach(caller: Caller, job: int, body: Once) -> Outcome:
    """Stop following an attached or remote job, and leave it running."""
    _, quest = await caller.store.run(own_job, caller, job)

    def act(actor: Actor, _: Quest) -> None:
        attaching.detach(actor, own_job(actor.tx, caller, job)[0])

    return await act_on(caller, quest, body.id, act)
