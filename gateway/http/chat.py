"""The web chat's routes. The page shows the chat's own mail and outbox."""

import asyncio
import contextlib
import io
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from connectors.web import WebChat
from core.language import Language
from core.messaging import deliveries, mailbox
from core.messaging.deliveries import Delivery, State
from core.messaging.messages import Address
from core.people import accounts, chats
from core.people.accounts import Source
from core.people.chats import Chat
from core.quests import quests
from core.signals import Topic
from core.store import Tx
from core.tools.tool import Arguments
from gateway.http.access import SERVICES, person_of
from gateway.http.api import File

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

routes = web.RouteTableDef()

MOST_SHOWN = 200
HEARTBEAT_SECONDS = 25


class Said(Arguments):
    id: str = Field(min_length=1, max_length=64, description="The same on a retry")
    text: str = Field(max_length=200_000)
    files: tuple[File, ...] = Field((), max_length=10)
    reply_to: int | None = None
    language: Language | None = None


class Window(BaseModel, defer_build=True):
    since: float = 0


@routes.post("/api/chat")
async def say(request: web.Request) -> web.Response:
    services, person_id = request.app[SERVICES], person_of(request)

    def unpack(body: bytes) -> tuple[Said, list[Path]]:
        said = Said.model_validate_json(body)
        entries = [services.spool.add(file.name, io.BytesIO(file.content)) for file in said.files]
        return said, [services.spool.path(entry) for entry in entries]

    said, files = await asyncio.to_thread(unpack, await request.read())
    chat = await services.store.run(_chat_of, person_id)
    connector = services.connectors[WebChat.name]
    assert isinstance(connector, WebChat)
    await connector.say(person_id, said.id, said.text, files, said.reply_to, said.language)
    services.store.signals.send(Topic.CHAT, chat.id)  # The person's other tabs.
    return web.json_response({}, status=202)


@routes.get("/api/chat")
async def transcript(request: web.Request) -> web.Response:
    person_id, since = person_of(request), Window.model_validate(dict(request.query)).since

    def read(tx: Tx) -> tuple[dict[str, Any], list[mailbox.Mail], list[Delivery]]:
        chat = _chat_of(tx, person_id)
        quest, person = quests.current(tx, chat.id, person_id), accounts.person(tx, person_id)
        heading = {
            "language": person and person.language,
            "quest": quest and {"id": quest.id, "title": quest.title, "state": quest.state},
        }
        mail = mailbox.of_chat(tx, chat.id, since, MOST_SHOWN)
        return heading, mail, deliveries.recent(tx, chat.id, since, MOST_SHOWN)

    heading, mail, pushes = await request.app[SERVICES].store.run(read)

    def render() -> list[dict[str, Any]]:
        entries = [_own_entry(item) for item in mail[::-1] if item.text or item.attachments]
        entries += [_entry(push) for push in pushes[::-1] if push.state != State.FOLDED]
        return sorted(entries, key=lambda entry: entry["at"])[-MOST_SHOWN:]

    return web.json_response(heading | {"entries": await asyncio.to_thread(render)})


@routes.get("/api/chat/events")
async def events(request: web.Request) -> web.StreamResponse:
    store = request.app[SERVICES].store
    chat = await store.run(_chat_of, person_of(request))
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    with store.signals.watch((Topic.CHAT, chat.id)) as changed:
        while True:
            changed.clear()
            await response.write(b"retry: 1000\ndata: changed\n\n")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_SECONDS)


@routes.get(r"/api/chat/files/{delivery:\d{1,9}}/{number:\d{1,4}}")
async def download(request: web.Request) -> web.FileResponse:
    services, person_id = request.app[SERVICES], person_of(request)
    delivery_id, number = int(request.match_info["delivery"]), int(request.match_info["number"])
    delivery = await services.store.run(
        lambda tx: deliveries.get(tx, _chat_of(tx, person_id).id, delivery_id)
    )
    if delivery is None or number >= len(files := delivery.files or []):
        raise web.HTTPNotFound
    path = services.spool.path(files[number])
    # As an attachment, so that a page which an agent wrote never runs as ours.
    disposition = f"attachment; filename*=UTF-8''{quote(path.name)}"
    return web.FileResponse(path, headers={"Content-Disposition": disposition})


def _chat_of(tx: Tx, person_id: int) -> Chat:
    account = str(person_id)
    if accounts.identify(tx, WebChat.name, account) is None:
        accounts.admit(tx, WebChat.name, account, person_id, Source.TOKEN)
    return chats.ensure(tx, WebChat.name, Address(account))


def _own_entry(mail: mailbox.Mail) -> dict[str, Any]:
    lines = [mail.text, *(f"📎 {file['name']}" for file in mail.attachments or ())]
    return {"key": f"in-{mail.id}", "at": mail.created_at, "text": "\n".join(lines).strip()}


def _entry(push: Delivery) -> dict[str, Any]:
    return {
        "key": f"out-{push.id}",
        "id": push.id,
        "at": push.created_at,
        "kind": push.kind,
        "quest": push.quest_id and push.name,
        "text": push.text,
        "html": _markdown().render(push.text) if push.markdown else None,
        "buttons": push.buttons or [],
        "files": [
            {"name": file.rpartition("/")[2], "url": f"/api/chat/files/{push.id}/{number}"}
            for number, file in enumerate(push.files or ())
        ],
    }


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # This preset shows HTML as text. An image would make the browser call another host.
    return MarkdownIt("js-default", {"breaks": True}).disable("image")
