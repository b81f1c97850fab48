"""The routes that the command line and scripts call."""

import asyncio
import io

from aiohttp import web
from pydantic import Base64Bytes

from connectors.base import Condition
from core.errors import Refusal
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import dismissal, pairing
from core.people.tokens import Scope
from core.quests import quests
from core.store import Tx
from core.tools.tool import Arguments
from gateway.http.access import SERVICES, bearer_of, person_of

routes = web.RouteTableDef()


class File(Arguments):
    name: str
    content: Base64Bytes


class Notification(Arguments):
    text: str = ""
    files: tuple[File, ...] = ()


class Pairing(Arguments):
    code: str
    name: str | None = None
    owner: bool = False


class Unpairing(Arguments):
    name: str


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    states = {
        name: each.health.condition for name, each in request.app[SERVICES].connectors.items()
    }
    well = all(state == Condition.CONNECTED for state in states.values())
    return web.json_response({"ok": well, "connectors": states})


@routes.post("/api/notify")
async def notify(request: web.Request) -> web.Response:
    services, (scope, subject) = request.app[SERVICES], bearer_of(request)

    def unpack(body: bytes) -> Push:
        note = Notification.model_validate_json(body)
        if not note.text.strip() and not note.files:
            raise Refusal("There is nothing to send: give some text or a file.")
        files = [services.spool.add(file.name, io.BytesIO(file.content)) for file in note.files]
        return Push(Kind.MILESTONE, note.text.strip(), files=files)

    def queue(tx: Tx, push: Push) -> int:
        if scope == Scope.PERSON:
            return outbox.tell(tx, subject, push)
        if quests.find(tx, subject) is None:
            raise Refusal("This job's quest has been deleted.")
        return outbox.publish(tx, subject, push)

    push = await asyncio.to_thread(unpack, await request.read())
    return web.json_response({"push": await services.store.run(queue, push)}, status=202)


@routes.post("/api/pair")
async def pair(request: web.Request) -> web.Response:
    person_of(request, only_owner=True)
    asked = Pairing.model_validate_json(await request.read())
    result = await request.app[SERVICES].store.run(
        pairing.pair, asked.code, asked.name, asked.owner
    )
    return web.json_response({"result": result})


@routes.post("/api/unpair")
async def unpair(request: web.Request) -> web.Response:
    person_of(request, only_owner=True)
    asked = Unpairing.model_validate_json(await request.read())
    result = await request.app[SERVICES].store.run(dismissal.unpair, asked.name)
    return web.json_response({"result": result})
