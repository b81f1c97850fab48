"""Keeps a conversation within the model's window: a summary, then the recent steps."""

import logging
from dataclasses import replace

from core.agents.conversation import Message, Request, estimate
from core.agents.history import History
from core.agents.models import Model, ModelError
from core.agents.models.errors import Barred
from core.text import abridge

log = logging.getLogger(__name__)

MOST_MESSAGES = 600  # Each turn loads them all, so their number is bounded too.
SMALLEST_ROOM = 600
KEPT_SHARE = 1 / 3  # A large step, so that the provider's cache is rarely broken.

_INSTRUCTIONS = (
    "Summarise this record of an agent's work for the agent that takes over. Keep the user's "
    "requests and standing instructions, decisions and their reasons, results with exact numbers, "
    "file paths, job ids, what failed, and what remains. At most 500 words, and no preamble."
)


def tokens(history: History) -> int:
    return estimate(history.summary) + sum(message.tokens for message in history.messages)


async def fit(history: History, model: Model, room: int) -> list[Message]:
    """The messages to send, within `room` tokens whatever goes wrong."""
    room = max(room, SMALLEST_ROOM)
    crowded = tokens(history) > room or len(history.messages) > MOST_MESSAGES
    if crowded and (dropped := _to_drop(history.messages, room)):
        await history.compact(await _summarise(history, dropped, model, room), dropped)
        await history.before_call()  # Summarising took time and tokens.
    messages = history.messages
    if history.summary:
        summary = f"[Summary of the conversation before this point]\n{history.summary}"
        messages = [Message("user", summary, is_old=True), *messages]
    return _clipped(messages, room) if crowded else messages


def _to_drop(messages: list[Message], room: int) -> int:
    """How many of the oldest messages go. A call is never parted from its results."""
    kept, start = 0, None
    for at in reversed(range(len(messages))):
        kept += messages[at].tokens
        full = kept > room * KEPT_SHARE or len(messages) - at > MOST_MESSAGES * KEPT_SHARE
        if full and start is not None:
            break
        if messages[at].role != "tool":
            start = at
    return start or 0


async def _summarise(history: History, count: int, model: Model, room: int) -> str:
    old = history.messages[:count]
    longest = min(8000, room // 5)  # In characters, each of which may be a token.
    lines = [history.summary]
    for message in old:
        calls = "".join(f"\n{call.name} {abridge(call.arguments, 400)}" for call in message.calls)
        limit = 800 if message.role == "tool" else 4000
        lines.append(f"{message.role}: {abridge(message.text, limit)}{calls}")
    request = Request(_INSTRUCTIONS, [Message("user", abridge("\n\n".join(lines), room))])
    try:
        response = await model.respond(request)
        await history.add([], response.usage)
        if response.message.text:
            return abridge(response.message.text, longest)
    except Barred:
        raise  # Dropping steps would gain nothing.
    except ModelError as error:
        log.warning("Summarising failed, so only the user's words are kept: %s", error)
    asked = [f"user: {abridge(message.text, 400)}" for message in old if message.role == "user"]
    return abridge("\n".join([history.summary, *asked, "(Other steps were dropped.)"]), longest)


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
