"""The personas that sit on councils."""

import asyncio

from pydantic import Field

from core.council import effects, learning, personas
from core.council.learning import Tally
from core.council.library import NEW
from core.council.personas import Persona, folded
from core.council.translations import glossary
from core.store import Tx
from core.tools.tool import Arguments
from gateway.councils import libraries, views
from gateway.councils.council_routes import candidates, check_id, library, problems_of, save_over
from gateway.http.routing import Caller, route
from gateway.http.shapes import Words


class Find(Arguments):
    find: Words = Field("", description="A name or a tag")


@route("GET", "/personas")
async def every(caller: Caller, query: Find) -> views.Personas:
    """List personas, or those that a name or a tag finds."""
    revisions = await asyncio.to_thread(library(caller).personas.revisions)
    found = await libraries.personas_of(caller.services, caller.id)
    everyone = list(found.usable.values())
    shown = personas.find(everyone, query.find) if query.find else everyone
    return views.Personas(
        personas=await caller.store.run(_described, caller, shown, found.own, revisions),
        translations=glossary(caller.language),
        broken={id: caller.say(why) for id, why in found.broken.items()},
    )


@route("GET", "/personas/{id}")
async def read(caller: Caller, id: str) -> views.PersonaView:
    """Read a persona, with its record and the tags suggested for it."""
    shelf = library(caller).personas
    revision = await asyncio.to_thread(shelf.revision, id)
    persona, own = await asyncio.to_thread(lambda: (shelf.get(id), shelf.is_own(id)))
    (view,) = await caller.store.run(
        _described, caller, [persona], {persona.id} if own else set(), {persona.id: revision}
    )
    return view


@route("POST", "/persona-checks")
async def check(caller: Caller, body: views.Draft) -> views.Problems:
    """Say what keeps a draft of a persona from being saved."""
    return problems_of(caller, Persona, body)


@route("PUT", "/personas/{id}")
async def save(caller: Caller, id: str, body: Persona, query: views.Basis) -> views.PersonaView:
    """Create or replace a persona."""
    check_id(id, body)
    await save_over(caller, library(caller).personas, body, query)
    return await read(caller, id)


@route("GET", "/personas/{id}/effects")
async def foresee(caller: Caller, id: str) -> views.Effects:
    """Show what disabling or deleting a persona would do to your councils."""
    files, pool = library(caller), await candidates(caller)

    def work_out() -> views.Effects:
        if not files.personas.has(id):
            files.personas.get(id)  # Raises, with the choices.
        councils = files.councils.read().usable.values()

        def said(shipped: Persona | None) -> dict[str, str]:
            found = effects.of_losing(folded(id), councils, pool, shipped)
            return {council: caller.say(effect) for council, effect in found.items()}

        if_deleted = said(files.personas.shipped(id)) if files.personas.is_own(id) else {}
        return views.Effects(if_disabled=said(None), if_deleted=if_deleted)

    return await asyncio.to_thread(work_out)


@route("DELETE", "/personas/{id}")
async def delete(caller: Caller, id: str) -> views.DeletedPersona:
    """Delete a persona's file and its record. A council that names it gets a replacement."""
    affected = (await foresee(caller, id)).if_deleted
    restored = await libraries.delete(caller.services, caller.id, library(caller).personas, id)
    return views.DeletedPersona(restored=restored, affected=affected)


@route("POST", "/personas/{id}/confirm")
async def confirm(
    caller: Caller, id: str, body: views.Confirmation, query: views.Basis
) -> views.PersonaView:
    """Confirm tags or capabilities, or dismiss suggested tags."""
    persona = await asyncio.to_thread(library(caller).personas.get, id)
    team = persona.team
    persona.tags = list(dict.fromkeys(persona.tags + body.tags))
    team.capabilities = list(dict.fromkeys(team.capabilities + body.capabilities))
    team.claimed = [claim for claim in team.claimed if claim not in team.capabilities]
    if body.tags or body.capabilities:
        await save_over(caller, library(caller).personas, persona, query)
    await caller.store.run(learning.settle, caller.id, persona.id, body.tags + body.dismiss)
    return await read(caller, id)


def _described(
    tx: Tx, caller: Caller, shown: list[Persona], own: set[str], revisions: dict[str, str]
) -> list[views.PersonaView]:
    records = learning.of_members(tx, caller.id)
    return [
        views.PersonaView(
            persona=persona,
            own=persona.id in own,
            revision=revisions.get(persona.id, NEW),
            record=views.Record(**records.get(persona.id, Tally())._asdict()),
            suggested_tags=[
                tag
                for tag in learning.suggested(tx, caller.id, persona.id)
                if tag not in persona.tags
            ],
        )
        for persona in shown
    ]
