"""A quest's next prompt, and what its past turns were told."""

import asyncio
import dataclasses
from collections.abc import Iterable
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from core.agents.conversation import Message
from core.errors import Refusal
from core.quests import preview, prompt_records, quests
from core.quests.journal import Journal
from core.quests.quests import Quest
from core.quests.turns import Opening
from core.skills.library import Library
from core.store import Tx
from core.text import abridge
from core.tools.tool import spec
from gateway.http.access import SERVICES, person_of
from gateway.turns import briefing
from gateway.turns.briefing import Facts
from prompts.blocks import STABLE
from prompts.copies import Copies

LONGEST_CONVERSATION = 20_000
MOST_TURNS = 200

routes = web.RouteTableDef()


@routes.get(r"/api/quests/{quest:\d{1,9}}/prompt")
async def next_prompt(request: web.Request) -> web.Response:
    services, quest = request.app[SERVICES], await _own_quest(request)
    if version := request.query.get("version"):
        copies = await asyncio.to_thread(Copies, services.home, version)
        library = Library(services.home, copies.skills)
        services = dataclasses.replace(services, prompts=copies, skills=library)

    def look(tx: Tx) -> tuple[Opening, Facts]:
        opening = preview.opening(tx, quests.get(tx, quest.id))
        return opening, briefing.gather(tx, opening.quest, opening.causes)

    opening, facts = await services.store.run(look)
    journal = Journal(services.store, opening, services.settings.limits)
    brief = await briefing.compose(services, journal, facts)
    specs = [spec(tool) for tool in brief.tools()]
    earlier = _transcript(journal.summary, (each for each in journal.messages if each.is_old))
    current = "\n\n".join(each.text for each in journal.messages if not each.is_old)
    shown = [
        _block("tools", ", ".join(each.name for each in specs), len(to_json(specs))),
        *(_block(name, text) for name, text in brief.blocks if name in STABLE),
        _block("conversation", abridge(earlier, LONGEST_CONVERSATION), len(earlier.encode())),
        *(_block(name, text) for name, text in brief.blocks if name not in STABLE),
        _block("message", current),
    ]
    blocks = [block for block in shown if block["text"]]
    return web.json_response({"snapshot": brief.snapshot, "blocks": blocks})


@routes.get(r"/api/quests/{quest:\d{1,9}}/prompts")
async def past_turns(request: web.Request) -> web.Response:
    quest = await _own_quest(request)
    records = await request.app[SERVICES].store.run(prompt_records.latest, quest.id, MOST_TURNS)
    return web.json_response(
        [{"turn": each.turn_id, "snapshot": each.snapshot} for each in records]
    )


@routes.get(r"/api/quests/{quest:\d{1,9}}/prompts/{turn:\d{1,9}}")
async def past_prompt(request: web.Request) -> web.Response:
    store, quest = request.app[SERVICES].store, await _own_quest(request)
    turn_id = int(request.match_info["turn"])
    if not (record := await store.run(prompt_records.of_turn, quest.id, turn_id)):
        latest = await store.run(prompt_records.latest, quest.id, 10)
        known = ", ".join(dict.fromkeys(str(each.turn_id) for each in latest)) or "none"
        raise Refusal(f"Quest {quest.id} has no turn {turn_id}. Its latest turns: {known}.")
    blocks = [_block(name, text) for name, text in record.blocks.items()]
    return web.json_response({"snapshot": record.snapshot, "blocks": blocks})


async def _own_quest(request: web.Request) -> Quest:
    person_id, number = person_of(request), int(request.match_info["quest"])
    quest = await request.app[SERVICES].store.run(quests.find, number)
    if quest is None or quest.person_id != person_id:
        raise web.HTTPNotFound(text=f"You have no quest {number}.")
    return quest


def _block(name: str, text: str, size: int | None = None) -> dict[str, Any]:
    return {"name": name, "bytes": len(text.encode()) if size is None else size, "text": text}


def _transcript(summary: str, messages: Iterable[Message]) -> str:
    lines = [f"summary: {summary}"] if summary else []
    for message in messages:
        calls = "".join(f"\n{call.name} {call.arguments}" for call in message.calls)
        lines.append(f"{message.role}: {message.text}{calls}")
    return "\n".join(lines)
