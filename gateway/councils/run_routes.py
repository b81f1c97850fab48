"""Asking a council, and following its run."""

import asyncio

from pydantic import Field

from core.council import briefs, reports, runs, verdicts
from core.council.graph import TaskGraph
from core.council.handovers import Ballot
from core.council.personas import Document, Prose, folded
from core.council.runs import DEFAULT_COUNCIL, Run, of_person
from core.council.translations import glossary
from core.errors import Missing, Refusal
from core.store import Tx
from core.text.language import Phrase, join
from gateway.actions.actor import Actor
from gateway.councils import actions, views
from gateway.councils.council_routes import library
from gateway.http.api.quests import ID_TAKEN, named_or_new
from gateway.http.routing import Caller, route
from gateway.http.shapes import Page, Paging, Words, page
from gateway.http.web_chat import ActionResult, Idempotent, act_once, compose

NO_RUN = Phrase("You have no council run {id}.", "你没有智囊团运行记录 {id}。")


class Question(Idempotent, Document):
    question: Prose = Field(min_length=1)
    council: str = DEFAULT_COUNCIL
    quest: int | None = Field(None, ge=1, lt=2**31, description="Left out: a new quest")


class Which(Paging):
    council: Words = Field("", description="Only this council's")


@route("GET", "/council-runs")
async def every(caller: Caller, query: Which) -> Page[views.RunSummary]:
    """List your runs, newest first."""
    rows = await caller.store.run(of_person, caller.id, folded(query.council), *query.window)
    return page([views.RunSummary.of(run) for run in rows], query.limit)


@route("POST", "/council-runs")
async def ask(caller: Caller, body: Question) -> views.RunGraph:
    """Put a question to a council. The brief goes to the chats that follow the quest."""
    council = await asyncio.to_thread(library(caller).councils.get, body.council)

    request = await compose(caller, body.id, "")

    def run(actor: Actor) -> ActionResult:
        quest = named_or_new(actor.tx, caller, body.quest, body.question)
        return ActionResult(quest.id, actions.ask(actor, quest, body.question, council.id))

    done, _ = await caller.store.run(act_once, caller, request, run)
    if done.run_id is None:
        raise Refusal(ID_TAKEN)
    return await read(caller, str(done.run_id))


@route("GET", "/council-runs/{id}")
async def read(caller: Caller, id: str) -> views.RunGraph:
    """Read a run as a task graph."""
    return await caller.store.run(_graph, caller, id)


@route("POST", "/council-runs/{id}/cancel")
async def cancel(caller: Caller, id: str) -> views.RunGraph:
    """End a run and its commands."""
    await caller.store.run(lambda tx: actions.cancel(tx, _own(tx, caller, id)))
    return await read(caller, id)


@route("POST", "/council-runs/{id}/judge")
async def judge(caller: Caller, id: str, body: views.Judgement) -> views.RunGraph:
    """Accept or reject a brief that a policy decided without you."""
    await caller.store.run(lambda tx: verdicts.judge(tx, _own(tx, caller, id), body.accepted))
    return await read(caller, id)


def _own(tx: Tx, caller: Caller, id: str) -> Run:
    run = runs.get(tx, int(id)) if id.isdecimal() and len(id) < 10 else None
    if run is None or run.person_id != caller.id:
        raise Missing(NO_RUN(id=id[:20]))
    return run


def _graph(tx: Tx, caller: Caller, id: str) -> views.RunGraph:
    run = _own(tx, caller, id)
    head = join([reports.standing(run), run.question, run.error])
    if (graph := TaskGraph.load(tx, run.id)) is None:
        return views.RunGraph(run=views.RunSummary.of(run), report=caller.say(head))
    has_file = run.state == runs.RunState.DONE or any(not n.member for n in graph.nodes)
    ruling = graph.ruling()
    return views.RunGraph(
        run=views.RunSummary.of(run),
        report=caller.say(join([head, briefs.of_run(graph, tx.now)])),
        council=graph.setup.council,
        personas=graph.personas,
        translations=glossary(caller.language),
        members=graph.setup.called_seats,
        notes=graph.setup.notes,
        ruling=caller.say(ruling.why) if ruling else None,
        favoured=ruling.option if ruling else None,
        votes=[
            views.Vote(member=node.member, option=vote.option, reason=vote.reason)
            if isinstance(vote, Ballot)
            else views.Vote(member=node.member, option=None, reason=node.error)
            for node, vote in graph.votes()
            if node.is_over and graph.format(node) == "ballot"
        ],
        warnings=[caller.say(each) for each in briefs.warnings(graph, 400)],
        nodes=[views.NodeView.of(graph, node, tx.now) for node in graph.nodes],
        file=graph.file if has_file else None,
    )
