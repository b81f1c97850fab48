"""Sweeps, repeated jobs and GPUs."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from pydantic import Field

from core import bounds
from core.errors import Missing
from core.jobs import environments, jobs, sweeps
from core.jobs.sweeps import Sweep, SweepState
from core.quests import quests
from core.quests.quests import Quest
from core.store import Tx
from core.tools.tool import Arguments
from core.watch import sweeping
from core.watch.sweeping import Manner
from gateway.actions import gpus
from gateway.actions import jobs as actions
from gateway.actions.actor import Actor, Reply, notice
from gateway.actions.starting import follow_everywhere
from gateway.http.access import NOT_ALLOWED
from gateway.http.api.adoption import NewJob, quest_folder
from gateway.http.api.jobs import own_job
from gateway.http.api.quests import Once, Outcome, act_on, find_view, named_or_new
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import View, Words
from gateway.http.web_chat import ActionResult, Idempotent, act_once, compose


class Terminal(Arguments):
    folder: Words
    env: dict[str, str]


class NewSweep(NewJob):
    quest: int | None = Field(None, gt=0, lt=2**31, description="Left out: a new quest")
    keep_going: bool = Field(False, description="Leave a run that diverges to run")
    parallel: int | None = Field(None, ge=1, description="The most runs at once")
    terminal: Terminal | None = Field(None, description="Where its runs start. Owner only")


class SweepView(View):
    id: int
    quest_id: int
    name: str | None
    state: SweepState
    jobs: list[int]
    status: str = Field(description="How it stands, in words")


class Sweeps(View):
    items: list[SweepView]


class Again(Idempotent):
    arguments: Words = Field("", max_length=bounds.LONGEST_TEXT, description="As in --lr 1e-4")


class GpuView(View):
    number: int
    model: str | None
    percent: int | None
    used: int | None = Field(description="Bytes of memory, like `total`")
    total: int | None
    free: bool
    jobs: list[int]
    users: str = Field(description="Whose jobs are on it, in words")


class Gpus(View):
    items: list[GpuView]
    queued: int
    status: str = Field(description="All of it, in words")


@route("POST", "/sweeps", status=202)
async def sweep(caller: Caller, body: NewSweep) -> Outcome:
    """Queue every combination of a command's braces, as /sweep would."""
    services, fields, workdir = caller.services, jobs.Options(), None
    if terminal := body.terminal:
        if not Who.OWNER.admits(caller.bearer):
            raise web.HTTPForbidden(text=caller.say(NOT_ALLOWED))
        saved = await asyncio.to_thread(environments.save, services.home, terminal.env)
        fields = jobs.Options(workdir=terminal.folder, environment=saved)
        workdir = await quest_folder(caller, terminal.folder)
    request = await compose(caller, body.id, "")

    def run(actor: Actor) -> ActionResult:
        quest = named_or_new(actor.tx, caller, body.quest, body.command, workdir)
        services.folder_of(quest)
        if terminal:
            follow_everywhere(actor.tx, quest)
        manner = Manner(body.keep_going, body.parallel)
        first = actions.sweep(actor, quest, body.request, manner, **fields)
        actor.reply(notice(quest, sweeping.opening(actor.tx, first.sweep_id)))
        return ActionResult(quest.id)

    def act(tx: Tx) -> Outcome:
        done, replies = act_once(tx, caller, request, run)
        return Outcome(quest=find_view(tx, caller, done.quest_id or 0), replies=replies)

    return await caller.store.run(act)


@route("GET", "/sweeps")
def active(tx: Tx, caller: Caller) -> Sweeps:
    """List your sweeps that have not ended."""
    return Sweeps(items=[_view(tx, caller, each) for each in sweeps.active(tx, caller.id)])


@route("GET", "/sweeps/{sweep}")
def read(tx: Tx, caller: Caller, sweep: str) -> SweepView:
    """Read a sweep, by its number or name."""
    return _view(tx, caller, own_sweep(tx, caller, sweep)[0])


@route("POST", "/sweeps/{sweep}/resume")
async def resume(caller: Caller, sweep: str, body: Once) -> Outcome:
    """Let a paused sweep carry on."""
    return await _act(caller, sweep, body, actions.resume_sweep)


@route("POST", "/sweeps/{sweep}/kill")
async def kill(caller: Caller, sweep: str, body: Once) -> Outcome:
    """Kill a sweep's running jobs, and drop its queued ones."""
    return await _act(caller, sweep, body, actions.kill_sweep)


@route("POST", "/jobs/{job}/rerun", status=202)
async def rerun(caller: Caller, job: str, body: Again) -> Outcome:
    """Run a job again, with any changed arguments."""
    found, quest = await caller.store.run(own_job, caller, job)
    caller.services.folder_of(quest)

    def act(actor: Actor, quest: Quest) -> Reply:
        return notice(quest, actions.rerun(actor, found, body.arguments))

    return await act_on(caller, quest, body.id, act)


@route("GET", "/gpus")
async def cards(caller: Caller) -> Gpus:
    """List this machine's GPUs, with their use and their jobs."""
    survey = await gpus.survey(caller.services, caller.id)
    items = [
        GpuView(
            **card._asdict(), free=not (on_it or card.is_in_use), jobs=on_it, users=caller.say(who)
        )
        for card, on_it, who, _ in survey.uses
    ]
    return Gpus(items=items, queued=survey.queued, status=caller.say(survey.text))


def _view(tx: Tx, caller: Caller, sweep: Sweep) -> SweepView:
    runs = [job.id for job in jobs.of_sweep(tx, sweep.id)]
    return SweepView(**sweep._asdict(), jobs=runs, status=caller.say(sweeps.line(tx, sweep)))


def own_sweep(tx: Tx, caller: Caller, word: str) -> tuple[Sweep, Quest]:
    found = sweeps.find(tx, caller.id, f"s{word}" if word.isdecimal() else word)
    if found is None or not (quest := quests.find_own(tx, caller.id, found.quest_id)):
        raise Missing(sweeps.NO_SUCH_SWEEP(which=word))
    return found, quest


async def _act(
    caller: Caller, word: str, body: Once, action: Callable[[Actor, Quest, Sweep], Reply]
) -> Outcome:
    found, quest = await caller.store.run(own_sweep, caller, word)
    return await act_on(caller, quest, body.id, lambda actor, quest: action(actor, quest, found))
