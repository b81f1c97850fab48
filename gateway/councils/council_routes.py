"""Councils. Each person has their own, laid over those that are shipped."""

import asyncio
from itertools import zip_longest

from aiohttp import web

from core.council import learning, runs, selection, validation
from core.council.graph import Place
from core.council.library import CouncilLibrary, D, DocumentFolder, Outdated
from core.council.personas import Persona, folded
from core.council.selection import Candidates
from core.council.templates import Council
from core.errors import Refusal
from core.store import Tx
from core.text.language import Phrase
from core.tools.tool import Arguments
from core.views import NEWEST
from gateway.councils import libraries, views
from gateway.http.routing import Caller, route
from gateway.http.shapes import Words

OTHER_ID = Phrase(
    "The address says {path}, and the body's id is {id}.",
    "地址中的标识是 {path}，而内容中的是 {id}。",
)


class Topic(Arguments):
    question: Words = ""


def library(caller: Caller) -> CouncilLibrary:
    return libraries.library_of(caller.services, caller.id)


def check_id(id: str, body: Council | Persona) -> None:
    if folded(id) != body.id:
        raise Refusal(OTHER_ID(path=id[:60], id=body.id))


async def save_over(
    caller: Caller, folder: DocumentFolder[D], document: D, basis: views.Basis
) -> None:
    try:
        await libraries.save(caller.services, caller.id, folder, document, basis.revision)
    except Outdated as error:
        raise web.HTTPConflict(text=caller.say(error.text)) from None


def problems_of(caller: Caller, kind: type[D], body: views.Draft) -> views.Problems:
    found = validation.problems(kind, body.draft)
    return views.Problems(problems={field: caller.say(text) for field, text in found.items()})


@route("GET", "/councils")
async def every(caller: Caller) -> views.Councils:
    """List councils, each with the members that it would have now."""
    found, pool = await asyncio.to_thread(library(caller).councils.read), await candidates(caller)

    def row(tx: Tx, council: Council) -> views.CouncilRow:
        seating = _seating(caller, council, pool, "")
        latest = runs.of_person(tx, caller.id, council.id, NEWEST, 1)
        last = [r for r in latest if not learning.was_deleted_since(tx, r, "council", council.id)]
        return views.CouncilRow(
            **council.model_dump(include={"id", "name", "purpose", "mode", "enabled"}),
            **dict(seating),
            policy=council.decision.policy,
            version=learning.version_of(tx, caller.id, council),
            own=council.id in found.own,
            roles=[role.role for role in council.called_roles],
            roles_covered=[
                role.role
                for role in council.called_roles
                if None in selection.all_flaws(council, role, pool).values()
            ],
            last_run=views.RunSummary.of(last[0]) if last else None,
        )

    rows = [await caller.store.run(row, council) for council in found.usable.values()]
    broken = {id: caller.say(why) for id, why in found.broken.items()}
    return views.Councils(councils=rows, broken=broken)


@route("GET", "/councils/{id}")
async def read(caller: Caller, id: str) -> views.CouncilView:
    """Read a council."""
    shelf = library(caller).councils
    revision = await asyncio.to_thread(shelf.revision, id)
    council, own = await asyncio.to_thread(lambda: (shelf.get(id), shelf.is_own(id)))
    version = await caller.store.run(learning.version_of, caller.id, council)
    steps = list(council.steps().values())
    return views.CouncilView(
        council=council, steps=steps, version=version, own=own, revision=revision
    )


@route("POST", "/council-checks")
async def check(caller: Caller, body: views.Draft) -> views.Problems:
    """Say what keeps a draft of a council from being saved."""
    return problems_of(caller, Council, body)


@route("PUT", "/councils/{id}")
async def save(caller: Caller, id: str, body: Council, query: views.Basis) -> views.CouncilView:
    """Create or replace a council. A change to its content makes a new version."""
    check_id(id, body)
    await save_over(caller, library(caller).councils, body, query)
    return await read(caller, id)


@route("DELETE", "/councils/{id}")
async def delete(caller: Caller, id: str) -> views.Deleted:
    """Delete a council's file. Its runs stay."""
    restored = await libraries.delete(caller.services, caller.id, library(caller).councils, id)
    return views.Deleted(restored=restored)


@route("GET", "/councils/{id}/members")
async def members(caller: Caller, id: str, query: Topic) -> views.Members:
    """Show who would be chosen now, and why."""
    council = await asyncio.to_thread(library(caller).councils.get, id)
    pool = await candidates(caller)
    return await asyncio.to_thread(_seating, caller, council, pool, query.question)


@route("GET", "/councils/{id}/versions")
async def versions(caller: Caller, id: str) -> views.Versions:
    """Compare a council's versions, newest first."""
    await read(caller, id)
    found = await caller.store.run(learning.compare, caller.id, folded(id))
    versions = []
    for (number, new, tally), older in zip_longest(found, found[1:]):
        old = older[1] if older else new
        changed = sorted(key for key in new | old if new.get(key) != old.get(key))
        record = views.Record(**tally._asdict())
        versions.append(views.Version(version=number, changed=changed, template=new, record=record))
    return views.Versions(versions=versions)


async def candidates(caller: Caller) -> Candidates:
    return await libraries.candidates(caller.services, caller.id)


def _seating(caller: Caller, council: Council, pool: Candidates, question: str) -> views.Members:
    try:
        roster = selection.select(council, pool, question)
    except Refusal as refusal:
        return views.Members(notes=[caller.say(refusal.text)])
    seats = [Place.of(seat, caller.say(seat.why)) for seat in roster.seats]
    return views.Members(members=seats, notes=[caller.say(n) for n in roster.notes])
