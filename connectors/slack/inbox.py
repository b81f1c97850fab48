"""Stores what comes in, and reads from Slack's history what came while no socket was open."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from connectors.base import Gateway, Json, skip_malformed
from connectors.slack import events
from connectors.slack.transport import PAGE, SlackError, Transport, next_cursor
from core.messaging.messages import Inbound

log = logging.getLogger(__name__)

# Slack's events may pass each other, so the cursor stays a little behind the newest message.
OVERLAP_SECONDS, MOST_RECENT = 60, 50
MOST_THREADS, MOST_TRIES = 20, 4


class Inbox:
    """State: the cursor `since`, the `recent` messages after it, and the bot's latest `threads`."""

    def __init__(self, gateway: Gateway, transport: Transport) -> None:
        self._gateway, self._transport = gateway, transport
        self.bot = ""  # Its user id.

    async def accept(self, envelopes: Sequence[Json]) -> None:
        found = []
        for envelope in envelopes:
            with skip_malformed("a Slack event"):
                if message := events.from_envelope(envelope, self.bot):
                    event = envelope["payload"].get("event")
                    found.append((_time(event.get("message", event)) if event else None, message))
        if found:
            await self._store(found)

    async def catch_up(self) -> None:
        since = self._gateway.state.get("since")
        found, newest = [], 0.0
        kinds = "im,mpim,public_channel,private_channel"
        async for chats in self._pages("users.conversations", "channels", types=kinds):
            for chat in chats:
                start = since
                async for each in self._written(chat["id"], since):
                    with skip_malformed("a Slack message"):
                        at = _time(each)
                        newest = max(newest, at, float(each.get("latest_reply", 0)))
                        if start is not None and events.is_arrival(each, self.bot):
                            start = max(start, at)  # What it was not there for has been said again.
                        is_missed = start is not None and at > start
                        if is_missed and (new := events.from_message(chat["id"], each, self.bot)):
                            found.append((at, new))
        if since is None:  # What was said before the first start is not for this gateway.
            await self._gateway.commit(state={"since": newest})
        else:
            await self._store(sorted(found, key=lambda pair: pair[0]), newest)

    async def _store(
        self, found: Sequence[tuple[float | None, Inbound]], newest: float = 0
    ) -> None:
        """A message comes with its time if it is in Slack's history."""
        state, messages = self._gateway.state, []
        recent, threads = dict(state.get("recent", {})), state.get("threads", [])
        for at, message in found:
            if message.id not in recent:
                messages.append(message)
            if at:  # An edit may add the mention. It is answered now, and must not act later.
                recent[message.edits or message.id] = at
            if message.chat.topic:
                thread = [message.chat.key, message.chat.topic]
                threads = [*(each for each in threads if each != thread), thread][-MOST_THREADS:]
        times = sorted(recent.values())
        since = max(state["since"], max([newest, *times]) - OVERLAP_SECONDS, *times[:-MOST_RECENT])
        recent = {key: at for key, at in recent.items() if at > since}
        changes = {"since": since, "recent": recent, "threads": threads}
        await self._gateway.commit(
            messages, {k: v for k, v in changes.items() if v != state.get(k)}
        )

    async def _written(self, channel: str, since: float | None) -> AsyncIterator[Json]:
        """At least all after `since`. History leaves out replies, but marks threads with some."""
        threads = {ts for key, ts in self._gateway.state.get("threads", ()) if key == channel}
        async for page in self._pages("conversations.history", "messages", channel=channel):
            for message in page:
                yield message
                if since is not None and float(message.get("latest_reply", 0)) > since:
                    threads.add(message["ts"])
                else:
                    threads.discard(message["ts"])
            if since is None or (page and float(page[-1]["ts"]) <= since):
                break
        for ts in threads:
            where = {"channel": channel, "ts": ts, "oldest": f"{since or 0:.6f}"}
            async for page in self._pages("conversations.replies", "messages", **where):
                for message in page:
                    yield message

    async def _pages(self, method: str, field: str, **arguments: Any) -> AsyncIterator[list[Json]]:
        cursor, failures = "", 0
        while True:
            try:
                page = await self._transport.call(method, limit=PAGE, cursor=cursor, **arguments)
            except SlackError as error:
                if error.is_final and "channel" in arguments:  # The other chats must go on.
                    log.warning("Slack keeps the history of %s: %s", arguments, error.cause)
                    return
                failures += not error.retry_after
                if failures == MOST_TRIES or error.bad_token:
                    raise
                await asyncio.sleep(error.retry_after or 0.1 * failures)
                continue
            yield page[field]
            if not (cursor := next_cursor(page)):
                return
            failures = 0


def _time(message: Json) -> float:
    """One that is not a time would put the cursor past all that is to come."""
    if not re.fullmatch(r"\d{1,10}\.\d+", message["ts"]):
        raise ValueError("not a timestamp")
    return float(message["ts"])
