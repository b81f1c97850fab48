"""Reads what was written in the known chats and threads during an outage.

Feishu does not promise to repeat an event that found nobody connected. So each chat and thread
has a cursor, the time of its latest message, which moves in the commit that stores the message.
"""

import asyncio
import time

from connectors.base import Gateway, Json, skip_malformed
from connectors.feishu import notices, updates
from connectors.feishu.errors import ErrorKind, FeishuError
from connectors.feishu.transport import MESSAGES, Transport
from connectors.feishu.updates import Message

CHAT, THREAD = "chat:", "thread:"  # How the keys of cursors begin.
THREAD_DAYS = 30  # A thread that is silent for longer loses its cursor.
MOST_FAILURES = 8  # In a row. Then a history that cannot be read stops holding up new messages.
AT_ONCE = 5  # Feishu allows 50 calls a second.

Listing = list[Message] | FeishuError


def cursors_of(message: Message) -> list[str]:
    return [CHAT + message.chat_id, *([THREAD + message.thread] if message.thread else [])]


class History:
    def __init__(self, gateway: Gateway, transport: Transport) -> None:
        self._gateway, self._transport = gateway, transport
        self._failures = 0

    async def read(self) -> tuple[list[Message], Json]:
        """What was missed, oldest first, and the cursors to store after it."""
        state = self._gateway.state
        known = {key: state[key] for key in state if key.startswith((CHAT, THREAD))}
        listings = await self._list_all(known)
        new = _new_threads(known, listings)
        listings |= await self._list_all(new)
        self._failures, cursors = 0, new | known
        missed = {
            message.id: message
            for key, listing in listings.items()
            if isinstance(listing, list)
            for message in listing
            if message.created > cursors[key]["at"]
        }
        moved = {key: await self._moved(key, known[key], listings[key]) for key in known}
        return sorted(missed.values(), key=lambda message: message.created), moved

    async def _moved(self, key: str, cursor: Json, listing: Listing) -> Json | None:
        """None for a cursor that is of no more use."""
        if isinstance(listing, FeishuError):
            if listing.kind in (ErrorKind.SILENCED, ErrorKind.GONE):
                return None
            if not cursor.get("is_reported"):
                await self._gateway.tell_owner(notices.GAP(reason=listing.text))
            return cursor | {"is_reported": True}
        latest = max([cursor["at"], *(message.created for message in listing)])
        if key.startswith(THREAD) and latest < _horizon():
            return None
        return {"at": latest, "is_group": cursor["is_group"]}

    async def _list_all(self, cursors: Json) -> dict[str, Listing]:
        """Raises `FeishuError` if it is worth trying again."""
        room, passing = asyncio.Semaphore(AT_ONCE), list[FeishuError]()

        async def attempt(key: str) -> Listing:
            async with room:
                try:
                    return passing[0] if passing else await self._list(key, cursors[key])
                except FeishuError as error:
                    if error.may_pass and self._failures < MOST_FAILURES:
                        passing.append(error)
                    return error

        listings = await asyncio.gather(*map(attempt, cursors))
        if passing:
            self._failures += 1
            raise passing[0]
        return dict(zip(cursors, listings, strict=True))

    async def _list(self, key: str, cursor: Json) -> list[Message]:
        """Whole pages, back to the cursor. A thread's history takes no starting time."""
        kind, _, container = key.partition(":")
        query = {"container_id_type": kind, "container_id": container, "page_size": "50"}
        query["sort_type"] = "ByCreateTimeDesc"
        found: list[Message] = []
        while True:
            page = await self._transport.call("GET", MESSAGES, None, **query)
            for item in page.get("items") or ():
                with skip_malformed("a message in a Feishu history"):
                    found.append(updates.from_history(item, cursor["is_group"]))
            if not page.get("has_more") or (found and found[-1].created <= cursor["at"]):
                return found
            query["page_token"] = page["page_token"]


def _new_threads(known: Json, listings: dict[str, Listing]) -> Json:
    """Cursors for the threads that hang from a chat's recent messages, which it does not list."""
    return {
        # What is older than the horizon may have been read under a cursor that was since dropped.
        THREAD + message.thread: known[key] | {"at": max(known[key]["at"], _horizon())}
        for key, listing in listings.items()
        if isinstance(listing, list)
        for message in listing
        if message.thread and THREAD + message.thread not in known
    }


def _horizon() -> int:
    return int((time.time() - THREAD_DAYS * 86400) * 1000)
