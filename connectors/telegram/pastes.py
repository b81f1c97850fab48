"""Joins a long text that the sender's client has cut into several messages.

Nothing marks the parts, so length is the only sign. Telegram Desktop cuts at the best break in the
second half of the limit, and so a text shorter than that half never waits.
"""

import re
import time
from collections.abc import Mapping
from typing import Any, TypedDict

from connectors.base import Json
from core import bounds
from core.messaging.splitting import units

LIMIT = 4096
SHORTEST_PART = LIMIT // 2 - 48  # Telegram trims the spaces at a cut.
WAIT_SECONDS, COMMAND_WAIT_SECONDS = 1, 4
LONGEST_GAP = 10  # Seconds between the dates of two parts.

_KEY = "paste:"
_SHORT_COMMAND = re.compile(r"/\w+(@\w+)?( \S{1,20}){0,2}")


class _Paste(TypedDict):
    message: Json  # The first part, with the text of them all.
    updates: list[int]
    last: str
    date: int
    due: float
    has_guess: bool  # The spaces at some cut had to be guessed.
    is_unsure: bool  # And another guess was as likely.


def are_waiting(state: Mapping[str, Any]) -> bool:
    return any(key.startswith(_KEY) for key in state)


class Pastes:
    """Sorts one batch. Commit `changes` before acknowledging the batch."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._stored = state
        self.changes: dict[str, Any] = {}

    def take(self, update: Json) -> list[Json]:
        """The updates that are now whole, in order."""
        if not (message := update.get("message")) or "from" not in message:
            return [update]
        ids = (
            message["chat"]["id"],
            message["from"]["id"],
            message.get("is_topic_message") and message["message_thread_id"],
        )
        key = _KEY + bounds.identifier(":".join(map(str, ids)))
        paste: _Paste | None = self.changes.get(key, self._stored.get(key))
        text, whole = message.get("text", ""), []
        if paste and update["update_id"] in paste["updates"]:
            return []
        if paste and not _continues(paste, message):
            whole, paste = [self._release(key, paste)], None
        is_long = units(text) >= SHORTEST_PART
        if not paste and not is_long:
            return [*whole, update]
        self.changes[key] = paste = _extended(paste, bounds.keepable(update))
        return whole if is_long else [self._release(key, paste)]

    def overdue(self) -> list[Json]:
        """Those whose next part has not come. Ask only when Telegram has nothing more to give."""
        now, state = time.time(), {**self._stored, **self.changes}
        return [
            self._release(key, paste)
            for key, paste in state.items()
            if key.startswith(_KEY) and paste
            if not 0 < paste["due"] - now <= COMMAND_WAIT_SECONDS
        ]

    def _release(self, key: str, paste: _Paste) -> Json:
        """It takes its last part's id, which is the one that Telegram may repeat alone."""
        self.changes[key] = None
        message, length = paste["message"], units(paste["last"])
        # In a group, Telegram by default keeps from a bot the parts that do not name it.
        is_hidden = message["chat"]["type"] != "private" and len(paste["updates"]) == 1
        is_open = length >= LIMIT or is_hidden
        # An indent at a cut is lost for good, and in Python or YAML it has a meaning.
        lost_indent = paste["has_guess"] and re.search(r"\n[ \t]", message["text"])
        inexact = bool(is_open or lost_indent or paste["is_unsure"])
        return {"update_id": paste["updates"][-1], "message": message, "is_inexact": inexact}


def _continues(paste: _Paste, message: Json) -> bool:
    first, text = paste["message"], message.get("text", "")
    return (
        bool(text)
        and units(paste["last"] + text) > 2 * SHORTEST_PART  # Or they would have fitted in one.
        and abs(message["date"] - paste["date"]) <= LONGEST_GAP
        and ("forward_origin" in message) == ("forward_origin" in first)
        and not _SHORT_COMMAND.fullmatch(text)
    )


def _extended(paste: _Paste | None, update: Json) -> _Paste:
    part = update["message"]
    message, updates, has_guess, is_unsure = part, [], False, False
    if paste:
        message, seam = dict(paste["message"]), _seam(paste["last"], part["text"])
        updates, has_guess = paste["updates"][-200:], paste["has_guess"] or seam == "\n"
        is_unsure = paste["is_unsure"] or _is_unsure(paste["last"], seam)
        if len(message["text"]) <= bounds.LONGEST_TEXT:  # Beyond that the router refuses it.
            shift = units(message["text"] + seam)
            moved = [e | {"offset": e["offset"] + shift} for e in part.get("entities", ())]
            message["entities"] = [*message.get("entities", ()), *moved]
            message["text"] += seam + part["text"]
    wait = COMMAND_WAIT_SECONDS if message["text"].startswith(("/", "／")) else WAIT_SECONDS
    return _Paste(
        message=message,
        updates=[*updates, update["update_id"]],
        last=part["text"],
        date=part["date"],
        due=time.time() + wait,
        has_guess=has_guess,
        is_unsure=is_unsure,
    )


def _seam(before: str, after: str) -> str:
    """What was trimmed at a cut. A client prefers a line's end, then a space, and else fills up."""
    if units(before) >= LIMIT or before[-1].isspace() or after[0].isspace():
        return ""
    half, word = before[SHORTEST_PART:], after.split(maxsplit=1)[0]
    if "\n" in half or units(f"{before} {word}") < LIMIT:
        return "\n"
    return " " if " " in half or before[-1].isalnum() else ""


def _is_unsure(before: str, seam: str) -> bool:
    """A client may also cut after punctuation, in the middle of a line."""
    if seam != "\n":
        return bool(seam) and before.endswith(".")
    is_one_line = "\n" not in before[SHORTEST_PART:]
    return before.endswith(tuple(".,:;!?") if is_one_line else ".")
