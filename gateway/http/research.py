"""Starting a research quest, and reading or changing its contract, from a program."""

import asyncio
from typing import Any

from aiohttp import web
from pydantic import Field

from core.errors import Refusal
from core.messaging import outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import OWNER, chats
from core.quests import control, quests, workspace
from core.quests.quests import Mode, Quest
from core.research import contract
from core.research.contract import Contract
from core.store import Tx
from core.tools.tool import Arguments
from gateway.commands.research import STARTED
from gateway.http.access import SERVICES, person_of

routes = web.RouteTableDef()
_ONE = r"/api/research/{number:\d{1,9}}"


class Terms(Arguments):
    contract: dict[str, Any] = Field({})


class Start(Terms):
    goal: str
    dir: str | None = None
    mode: Mode = Mode.AUTONOMOUS


@routes.post("/api/research")
async def start(request: web.Request) -> web.Response:
    services, person_id = request.app[SERVICES], person_of(request)
    asked = Start.model_validate_json(await request.read())
    if not (goal := asked.goal.strip()):
        raise Refusal("Say what the goal is.")

    def create(tx: Tx) -> Quest:
        roots = None if person_id == OWNER else services.settings.shell.roots
        taken = quests.workdirs_of_others(tx, person_id)
        workdir = (
            workspace.choose_workdir(asked.dir, services.home, roots, taken) if asked.dir else None
        )
        quest = quests.create(tx, person_id, goal, asked.mode, services.host, workdir)
        terms = contract.amend(tx, quest, asked.contract)
        # The chats get its pushes, but what is typed there still goes where it went before.
        for chat in sorted(chats.direct(tx, person_id), key=lambda chat: chat.heard_at):
            chats.follow(tx, chat.id, quest.id, steers=True)
            quests.change(tx, quest.id, chat_id=chat.id)
        outbox.publish(tx, quest.id, Push(Kind.NOTICE, STARTED(terms=terms.describe())))
        control.post(tx, quest, Cause.MESSAGE, goal, person_id=person_id)
        return quests.get(tx, quest.id)

    return web.json_response(_view(await services.store.run(create)), status=201)


@routes.get(_ONE)
async def show(request: web.Request) -> web.Response:
    from core.research.ledger import Ledger

    quest = await _own_quest(request)
    ledger = Ledger(request.app[SERVICES].home.quest(quest.id))
    state = await asyncio.to_thread(lambda: ledger.state)
    return web.json_response(_view(quest) | state.model_dump(exclude={"last_call", "counts"}))


@routes.patch(_ONE)
async def amend(request: web.Request) -> web.Response:
    number, asked = (await _own_quest(request)).id, Terms.model_validate_json(await request.read())

    def change(tx: Tx) -> Quest:
        contract.amend(tx, quests.get(tx, number), asked.contract)
        return quests.get(tx, number)

    return web.json_response(_view(await request.app[SERVICES].store.run(change)))


async def _own_quest(request: web.Request) -> Quest:
    person_id, number = person_of(request), int(request.match_info["number"])
    quest = await request.app[SERVICES].store.run(quests.find, number)
    if quest is None or quest.person_id != person_id or quest.stage is None:
        raise web.HTTPNotFound(text=f"You have no research quest {number}.")
    return quest


def _view(quest: Quest) -> dict[str, object]:
    terms = Contract.of(quest)
    return {
        "quest": quest.id,
        "state": quest.state,
        "stage": quest.stage,
        "contract": terms.model_dump() | {"paper": terms.wants_paper},
        "terms": terms.describe().en,
    }
