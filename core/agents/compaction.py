"""Keeps a conversation within the model's window: a summary, then the recent steps."""

import logging
from bisect import bisect_left
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from core.agents import pictures
from core.agents.conversation import Ending, History, Message, Request, estimate
from core.agents.models import Model, ModelError, Overflow, Transient
from core.agents.models.errors import AccountRefused
from core.agents.models.registry import ModelChain
from core.text import abridge

log = logging.getLogger(__name__)

MOST_MESSAGES = 600  # Each turn loads them all, so their number is bounded too.
SMALLEST_ROOM = 600
KEPT_SHARE = 1 / 3  # A large step, so that the provider's cache is rarely broken.
MOST_RETRIES = 2  # After that many, a turn goes on without its summary.

_INSTRUCTIONS = (
    "Summarise this record of an agent's work for the agent that takes over. Keep the user's "
    "requests and standing instructions, decisions and their reasons, results with exact numbers, "
    "file paths, job ids, what failed, and what remains. At most 500 words, and no preamble."
)


class Cut(NamedTuple):
    """The oldest messages go, and a summary stands in for them."""

    summary: str
    dropped: int


def tokens(history: History) -> int:
    return estimate(history.summary) + sum(message.tokens for message in history.messages)


def fits(history: History, room: int) -> bool:
    return _fullness(history.messages, max(room, SMALLEST_ROOM) - estimate(history.summary)) <= 1


async def make_room(history: History, models: ModelChain, room: int) -> Cut | None:
    """Compact a history that is over `room` tokens.

    If summarising fails, a crude cut is returned instead. The caller makes it once the model has
    answered, so that an outage costs no steps.
    """
    room = max(room, SMALLEST_ROOM)
    if not (dropped := _to_drop(history.messages, room)):
        return None
    if summary := await _summarise(history, dropped, models, room):
        await history.compact(summary, dropped)
    await history.before_call()  # Summarising took time and tokens.
    return None if summary else _crude_cut(history, room)


def to_send(history: History, cut: Cut | None, room: int) -> list[Message]:
    """The messages of a request, within `room` tokens whatever went wrong."""
    summary, dropped = cut or (history.summary, 0)
    messages = [message.as_sent() for message in history.messages[dropped:]]
    if summary:
        text = f"[Summary of the conversation before this point]\n{summary}"
        messages.insert(0, Message("user", text))
    return _clipped(messages, max(room, SMALLEST_ROOM))


def _fullness(messages: list[Message], room: int) -> float:
    """The share that these take of whichever limit is nearest."""
    shown = [picture for message in messages for picture in message.pictures]
    return max(
        sum(message.tokens for message in messages) / max(1, room),
        len(messages) / MOST_MESSAGES,
        pictures.weight(shown) / pictures.MOST_WEIGHT,
    )


def _to_drop(messages: list[Message], room: int) -> int:
    """How many of the oldest messages go. A call is never parted from its results."""
    starts = [at for at, message in enumerate(messages) if message.role != "tool"] or [0]
    first = bisect_left(starts, True, key=lambda at: _fullness(messages[at:], room) <= KEPT_SHARE)
    # The newest step stays however large it is, and a briefing alone is no step.
    steps = [at for at in starts if messages[at].text or not messages[at].briefing] or [0]
    return min(starts[min(first, len(starts) - 1)], steps[-1])


async def _summarise(history: History, count: int, models: ModelChain, room: int) -> str:
    """Empty if no model gives one, and trying the turn again would not help."""
    lines = [history.summary]
    for message in history.messages[:count]:
        calls = "".join(f"\n{call.name} {abridge(call.arguments, 400)}" for call in message.calls)
        limit = 800 if message.role == "tool" else 4000
        if message.text or calls:
            lines.append(f"{message.role}: {abridge(message.text, limit)}{calls}")

    record = abridge("\n\n".join(lines), room)

    async def request_for(model: Model, *, may_cut: bool) -> Request:
        its_room = await model.room()
        is_whole = estimate(record) <= its_room
        if not is_whole and not may_cut:
            raise Overflow("the record is longer than the cheap model's window")
        return Request(
            _INSTRUCTIONS, [Message("user", record if is_whole else abridge(record, its_room))]
        )

    for chain in dict.fromkeys([models.cheapest_first(), models]):
        try:
            response = await chain.respond(partial(request_for, may_cut=chain is models))
        except ModelError as error:
            may_pass = isinstance(error, Transient) and history.failures < MOST_RETRIES
            if may_pass or isinstance(error, AccountRefused):
                raise
            log.warning("Summarising failed: %s", error)
            continue
        await history.add([], response.usage)
        is_fragment = response.ending in (Ending.FILTERED, Ending.OTHER)
        if response.message.text and not is_fragment:
            return _shortened(response.message.text, room)
    return ""


def _crude_cut(history: History, room: int) -> Cut:
    dropped = _to_drop(history.messages, room)
    old = history.messages[:dropped]
    asked = [f"user: {abridge(m.text, 400)}" for m in old if m.role == "user" and m.text]
    summary = "\n".join([history.summary, *asked, "(Other steps were dropped.)"])
    return Cut(_shortened(summary, room), dropped)


def _shortened(summary: str, room: int) -> str:
    return abridge(summary, min(8000, room // 5))  # In characters, each of which may be a token.


def _clipped(messages: list[Message], room: int) -> list[Message]:
    """The hard limit, for when the last step alone is too large."""
    limit = room
    while sum(message.tokens for message in messages) > room and limit > 50:
        messages = [
            replace(
                message,
                text=abridge(message.text, limit, " to fit the context window"),
                calls=[
                    call._replace(arguments="{}") if len(call.arguments) > limit else call
                    for call in message.calls
                ],
            )
            for message in messages
        ]
        limit //= 2
    return messages
