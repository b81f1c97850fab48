"""A quest's next prompt, and what its past turns were told."""

import asyncio
import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field, RootModel
from pydantic_core import to_json

from core.agents.conversation import Message
from core.errors import Refusal
from core.quests import quests
from core.quests.quests import Quest
from core.skills.library import Library
from core.store import Tx
from core.text import abridge
from core.text.language import Phrase
from core.tools.tool import Arguments, spec
from core.turns import history, prompt_records, upcoming
from core.turns.journal import Journal
from core.turns.turns import Opening
from gateway.http.routing import Caller, route
from gateway.http.shapes import View
from gateway.turns import briefing, catalogue
from gateway.turns.briefing import TurnInputs
from prompts.blocks import STABLE
from prompts.store import PromptStore

LONGEST_CONVERSATION = 20_000
MOST_TURNS = 200
SYSTEM_MESSAGE = "system-message"

NO_TURN = Phrase(
    "Quest {quest} has no turn {turn}. Its latest turns: {known}.",
    "任务 {quest} 没有第 {turn} 轮。最近的轮次：{known}。",
)


class Version(Arguments):
    version: str = Field("", description="latest, a release number, or a backup's id")


class Block(View):
    name: str
    bytes: int
    text: str
    steady: bool = Field(description="It does not change between turns")


class Prompt(View):
    snapshot: str = Field(description="The version of the prompts")
    blocks: list[Block]


class Told(View):
    turn: int
    snapshot: str


class Snapshots(RootModel[list[Told]], defer_build=True):
    pass


@route("GET", "/quests/{quest}/prompt")
async def next_turn(caller: Caller, quest: Quest, query: Version) -> Prompt:
    """Read a quest's next prompt, block by block."""
    services = caller.services
    if version := query.version:
        pinned = await asyncio.to_thread(PromptStore, services.home, version)
        library = Library(services.home, pinned.skills, catalogue.by_name)
        services = dataclasses.replace(services, prompts=pinned, skills=library)

    def look(tx: Tx) -> tuple[Opening, TurnInputs]:
        opening = upcoming.opening(tx, quests.get(tx, quest.id))
        return opening, briefing.gather(tx, opening.quest, opening.causes)

    opening, facts = await services.store.run(look)
    journal = Journal(services.store, opening, services.settings.limits)
    brief = await briefing.compose(services, journal, facts)
    tools = _tools([tool.name for tool in brief.tools()])
    blocks = _in_order(dict(brief.blocks), journal.summary, journal.messages)
    return Prompt(snapshot=brief.snapshot, blocks=[tools, *blocks])


@route("GET", "/quests/{quest}/prompts")
async def snapshots(caller: Caller, quest: Quest) -> Snapshots:
    """List the versions of a quest's latest 200 prompts, newest first."""
    records = await caller.store.run(prompt_records.latest, quest.id, MOST_TURNS)
    return Snapshots([Told(turn=each.turn_id, snapshot=each.snapshot) for each in records])


@route("GET", "/quests/{quest}/prompts/{turn}")
async def past_turn(caller: Caller, quest: Quest, turn: int) -> Prompt:
    """Read what a past turn began with, as it was recorded then."""
    if not (record := await caller.store.run(prompt_records.of_turn, quest.id, turn)):
        latest = await caller.store.run(prompt_records.latest, quest.id, 10)
        known = ", ".join(dict.fromkeys(str(each.turn_id) for each in latest)) or "none"
        raise Refusal(NO_TURN(quest=quest.id, turn=turn, known=known))
    messages = await caller.store.run(
        history.between, quest.id, turn, record.first_step, record.last_step
    )
    summary, tools = record.blocks.pop("summary", ""), record.blocks.pop("tools", "")
    blocks = _in_order(record.blocks, summary, messages)
    if tools:  # It was the built-in agent's turn, whose history has the system message.
        system = [_block(SYSTEM_MESSAGE, each.system) for each in messages if each.system]
        blocks = [_tools(tools.split(", ")), *system[:1], *blocks]
    return Prompt(snapshot=record.snapshot, blocks=blocks)


def _tools(names: list[str]) -> Block:
    specs = [spec(tool) for name in names if (tool := catalogue.by_name().get(name))]
    return _block("tools", ", ".join(names), len(to_json(specs)))


def _in_order(texts: Mapping[str, str], summary: str, messages: Sequence[Message]) -> list[Block]:
    """The blocks as a request has them, around the conversation."""
    earlier = _transcript(summary, (each for each in messages if each.is_old))
    blocks = [
        *(_block(name, text) for name, text in texts.items() if name in STABLE),
        _block("conversation", abridge(earlier, LONGEST_CONVERSATION), len(earlier.encode())),
        *(_block(name, text) for name, text in texts.items() if name not in STABLE),
        _block("message", "\n\n".join(each.text for each in messages if not each.is_old)),
    ]
    return [block for block in blocks if block.text]


def _block(name: str, text: str, size: int | None = None) -> Block:
    size = len(text.encode()) if size is None else size
    return Block(
        name=name, bytes=size, text=text, steady=name in ("tools", SYSTEM_MESSAGE, *STABLE)
    )


def _transcript(summary: str, messages: Iterable[Message]) -> str:
    lines = [f"summary: {summary}"] if summary else []
    for message in messages:
        calls = "".join(f"\n{call.name} {call.arguments}" for call in message.calls)
        lines.append(f"{message.role}: {message.as_sent().text}{calls}")
    return "\n".join(lines)
