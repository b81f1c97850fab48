"""The councils' HTTP API. Every call sees only its own person's files and runs."""

import asyncio
import inspect
from itertools import zip_longest

from aiohttp import web
from pydantic import BaseModel

from core.council import convening, learning, lifecycle, personas, runs, selection
from core.council.board import Board, Place
from core.council.learning import Tally
from core.council.library import Unknown
from core.council.personas import Persona, folded
from core.council.selection import Pool
from core.council.templates import Council
from core.errors import Refusal
from core.language import Language, say
from core.people import accounts, chats
from core.quests import quests
from core.store import Tx
from gateway.councils import views
from gateway.councils.conductor import library_of
from gateway.http.access import SERVICES, person_of
from gateway.services import Services

MOST_RUNS = 100


async def serve(name: str, request: web.Request) -> web.Response:
    services, person_id = request.app[SERVICES], person_of(request)
    person = await services.store.run(accounts.person, person_id)
    if person is None:
        raise web.HTTPForbidden(text="This token's person is gone.")
    method = getattr(Api(services, person_id, person.language or "en"), name)
    given: dict[str, object] = {**request.query, **request.match_info}
    wanted = inspect.signature(method).parameters
    if "body" in wanted:
        given["body"] = wanted["body"].annotation.model_validate_json(await request.read())
    try:
        answer: BaseModel = await method(**{key: given[key] for key in wanted if key in given})
    except Unknown as unknown:
        raise web.HTTPNotFound(text=str(unknown)) from None
    return web.json_response(text=answer.model_dump_json())


class Api:
    def __init__(self, services: Services, person_id: int, language: Language) -> None:
        self._services, self._store = services, services.store
        self._person, self._language = person_id, language
        self._library = library_of(services, person_id)

    async def councils(self) -> views.Councils:
        """List councils, each with the members that it would have now."""
        found, pool = await asyncio.to_thread(self._library.councils.read), await self._pool()

        def row(tx: Tx, council: Council) -> views.CouncilRow:
            seating = self._seating(council, pool, "")
            last = runs.of_person(tx, self._person, 1, council.id)
            return views.CouncilRow(
                **council.model_dump(include={"id", "name", "purpose", "mode", "enabled"}),
                **dict(seating),
                policy=council.decision.policy,
                version=learning.version_of(tx, self._person, council),
                own=council.id in found.own,
                roles=[role.role for role in council.roles],
                roles_covered=[
                    role.role
                    for role in council.roles
                    if any(not selection.flaw(council, role, pool, id) for id in pool.personas)
                ],
                last_run=views.RunSummary.of(last[0]) if last else None,
            )

        rows = [await self._store.run(row, council) for council in found.usable.values()]
        broken = {id: say(why, self._language) for id, why in found.broken.items()}
        return views.Councils(councils=rows, broken=broken)

    async def council(self, id: str) -> views.CouncilView:
        """Read a council."""
        shelf = self._library.councils
        council, own = await asyncio.to_thread(lambda: (shelf.get(id), shelf.is_own(id)))
        version = await self._store.run(learning.version_of, self._person, council)
        steps = list(council.steps().values())
        return views.CouncilView(council=council, steps=steps, version=version, own=own)

    async def save_council(self, id: str, body: Council) -> views.CouncilView:
        """Create or replace a council. A change to its content makes a new version."""
        _check_id(id, body)
        await asyncio.to_thread(self._library.councils.save, body)
        return await self.council(id)

    async def delete_council(self, id: str) -> views.Deleted:
        """Delete a council's file. Its runs stay."""
        return views.Deleted(restored=await asyncio.to_thread(self._library.councils.delete, id))

    async def members(self, id: str, question: str = "") -> views.Members:
        """Show who would be chosen now, and why."""
        council = await asyncio.to_thread(self._library.councils.get, id)
        return self._seating(council, await self._pool(), question)

    async def versions(self, id: str) -> views.Versions:
        """Compare a council's versions, newest first."""
        await self.council(id)
        found = await self._store.run(learning.compare, self._person, folded(id))
        versions = []
        for (number, new, tally), older in zip_longest(found, found[1:]):
            old = older[1] if older else new
            changed = sorted(key for key in new | old if new.get(key) != old.get(key))
            record = views.Record.of(tally)
            versions.append(
                views.Version(version=number, changed=changed, template=new, record=record)
            )
        return views.Versions(versions=versions)

    async def personas(self, find: str = "") -> views.Personas:
        """List personas, or those that a name or a tag finds."""
        found = await asyncio.to_thread(self._library.personas.read)
        everyone = list(found.usable.values())
        shown = personas.find(everyone, find) if find else everyone
        return views.Personas(
            personas=await self._store.run(self._described, shown, found.own),
            broken={id: say(why, self._language) for id, why in found.broken.items()},
        )

    async def persona(self, id: str) -> views.PersonaView:
        """Read a persona, with its record and the tags suggested for it."""
        shelf = self._library.personas
        persona, own = await asyncio.to_thread(lambda: (shelf.get(id), shelf.is_own(id)))
        return (await self._store.run(self._described, [persona], {persona.id} if own else set()))[
            0
        ]

    async def save_persona(self, id: str, body: Persona) -> views.PersonaView:
        """Create or replace a persona."""
        _check_id(id, body)
        await asyncio.to_thread(self._library.personas.save, body)
        return await self.persona(id)

    async def delete_persona(self, id: str) -> views.Deleted:
        """Delete a persona's file. A council that names it gets a replacement."""
        return views.Deleted(restored=await asyncio.to_thread(self._library.personas.delete, id))

    async def confirm(self, id: str, body: views.Confirmation) -> views.PersonaView:
        """Confirm tags or capabilities, or dismiss suggested tags."""
        persona = await asyncio.to_thread(self._library.personas.get, id)
        team = persona.team
        persona.tags = list(dict.fromkeys(persona.tags + body.tags))
        team.capabilities = list(dict.fromkeys(team.capabilities + body.capabilities))
        team.claimed = [claim for claim in team.claimed if claim not in team.capabilities]
        if body.tags or body.capabilities:
            await asyncio.to_thread(self._library.personas.save, persona)
        await self._store.run(learning.settle, self._person, persona.id, body.tags + body.dismiss)
        return await self.persona(id)

    async def runs(self, council: str | None = None) -> views.Runs:
        """List the latest runs, newest first."""
        only = folded(council) if council else None
        found = await self._store.run(runs.of_person, self._person, MOST_RUNS, only)
        return views.Runs(runs=[views.RunSummary.of(run) for run in found])

    async def ask(self, body: views.Question) -> views.RunGraph:
        """Put a question to a council. The brief goes to the chats that follow the quest."""
        if self._services.model is None:
            raise Refusal(lifecycle.NO_MODEL)
        council = await asyncio.to_thread(self._library.councils.get, body.council)

        def request(tx: Tx) -> int:
            if body.quest is None:
                mode, host = quests.Mode.COPILOT, self._services.host
                quest = quests.create(tx, self._person, body.question, mode, host)
                for chat in chats.direct(tx, self._person):
                    chats.follow(tx, chat.id, quest.id, steers=True)
            elif (found := quests.find(tx, body.quest)) and found.person_id == self._person:
                quest = found
            else:
                raise Unknown(f"You have no quest {body.quest}.")
            return lifecycle.request(tx, quest, body.question, council.id)

        return await self.run(str(await self._store.run(request)))

    async def run(self, id: str) -> views.RunGraph:
        """Read a run as a task graph."""

        def read(tx: Tx) -> views.RunGraph:
            run = runs.get(tx, int(id)) if id.isdecimal() and len(id) < 10 else None
            if run is None or run.person_id != self._person:
                raise Unknown(f"You have no council run {id[:20]}.")
            if (board := Board.load(tx, run.id)) is None:
                return views.RunGraph(run=views.RunSummary.of(run))
            has_file = run.state == runs.State.DONE or any(not n.member for n in board.nodes)
            return views.RunGraph(
                run=views.RunSummary.of(run),
                members=board.setup.seats,
                notes=board.setup.notes,
                nodes=[views.NodeView.of(board, node, tx.now) for node in board.nodes],
                file=board.file if has_file else None,
            )

        return await self._store.run(read)

    async def _pool(self) -> Pool:
        found = await asyncio.to_thread(self._library.personas.read)
        return await self._store.run(convening.pool_of, self._person, found.usable)

    def _seating(self, council: Council, pool: Pool, question: str) -> views.Members:
        try:
            roster = selection.select(council, pool, question)
        except Refusal as refusal:
            return views.Members(notes=[say(refusal.text, self._language)])
        seats = [
            Place(role=r, member=m, why=say(why, self._language)) for r, m, why in roster.seats
        ]
        return views.Members(members=seats, notes=[say(n, self._language) for n in roster.notes])

    def _described(self, tx: Tx, shown: list[Persona], own: set[str]) -> list[views.PersonaView]:
        records = learning.of_members(tx, self._person)
        return [
            views.PersonaView(
                persona=persona,
                own=persona.id in own,
                record=views.Record.of(records.get(persona.id, Tally())),
                suggested_tags=[
                    tag
                    for tag in learning.suggested(tx, self._person, persona.id)
                    if tag not in persona.tags
                ],
            )
            for persona in shown
        ]


def _check_id(id: str, body: Council | Persona) -> None:
    if folded(id) != body.id:
        raise Refusal(f"The address says {id[:60]}, and the body's id is {body.id}.")
