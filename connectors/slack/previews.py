"""Previews as a message that is edited, and deleted when the turn ends.

The answer is a message of its own, because an edit notifies nobody. Slack's streams belong in a
thread, and a direct chat's answers are in none.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from connectors import entities
from connectors.background import BackgroundTasks
from connectors.base import Json
from connectors.rate_limit import RateLimiter
from connectors.slack import blocks
from connectors.slack.transport import SlackError, Transport
from core.messaging.messages import Address, Part, Priority
from core.messaging.previews import Preview

EVENT_TYPE = "questgate_preview"
GAP = 1.25  # Slack allows an app 50 edits a minute.
PAGE, REFUSED_PAUSE, DELETE_TRIES = 2800, 60, 3


@dataclass
class _Draft:
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    channel: str = ""
    ts: str = ""
    shown: Preview | None = None
    frame: asyncio.Task[None] | None = None


class Previews:
    def __init__(
        self,
        transport: Transport,
        sends: RateLimiter,
        channel_of: Callable[[Address], Awaitable[str]],
        doubt: Callable[[Address], object],
    ) -> None:
        """`doubt` is told of a chat in which a preview may have been left behind."""
        self._call, self._sends = transport.call, sends
        self._channel_of, self._doubt = channel_of, doubt
        self._rate, self._paused_until = RateLimiter(GAP, 2), 0.0
        self._drafts: dict[Address, _Draft] = {}
        self._background = BackgroundTasks()

    async def show(self, chat: Address, preview: Preview) -> float:
        draft = self._drafts.setdefault(chat, _Draft())
        if draft.shown == preview or (draft.frame and not draft.ts):
            return 0
        waits = [self._paused_until - time.monotonic(), self._rate.pause("", Priority.ANSWER)]
        if not draft.ts:  # Its post must leave the chat a send for the answer.
            waits.append(self._sends.pause(chat.key, Priority.ALERT))
        if wait := max(waits):
            return wait
        # The turn's end cancels this call, and a post must still learn what is to be deleted.
        draft.frame = asyncio.create_task(self._draw(chat, draft, preview))
        await asyncio.shield(draft.frame)
        return 0 if draft.shown == preview else GAP

    def end(self, chat: Address) -> None:
        if (draft := self._drafts.pop(chat, None)) and draft.frame:
            self._background.start(self._remove(chat, draft))

    def sweep(self, chat: Address, channel: str, message: Json) -> None:
        """Delete a preview that a crash or a lost answer left in the history."""
        live = self._drafts.get(chat)
        if not live or live.key != message["metadata"].get("event_payload", {}).get("key"):
            self._background.start(self._remove(chat, _Draft(channel=channel, ts=message["ts"])))

    async def close(self) -> None:
        for chat in list(self._drafts):
            self.end(chat)
        await self._background.finish(within=1)

    async def _draw(self, chat: Address, draft: _Draft, preview: Preview) -> None:
        await self._rate.wait()
        try:
            if draft.ts:
                await self._call(
                    "chat.update", channel=draft.channel, ts=draft.ts, **_page(preview)
                )
            else:
                await self._sends.wait(chat.key)
                draft.channel = await self._channel_of(chat)
                tag = {"event_type": EVENT_TYPE, "event_payload": {"key": draft.key}}
                body = _page(preview) | {"metadata": tag} | blocks.AS_IT_IS
                draft.ts = (await self._call("chat.postMessage", channel=draft.channel, **body))[
                    "ts"
                ]
            draft.shown = preview
        except SlackError as error:
            pause = GAP if error.is_passing else error.retry_after or REFUSED_PAUSE
            self._paused_until = time.monotonic() + pause
            if error.is_passing and not draft.ts:
                self._doubt(chat)

    async def _remove(self, chat: Address, draft: _Draft) -> None:
        if draft.frame:
            await draft.frame
        for _ in range(DELETE_TRIES):
            try:
                if draft.ts:
                    await self._call("chat.delete", channel=draft.channel, ts=draft.ts)
                return
            except SlackError as error:
                if error.is_final:
                    return
                await asyncio.sleep(error.retry_after or GAP)
        self._doubt(chat)


def _page(preview: Preview) -> Json:
    """A long text shows the page that is being written. A half-written link leads nowhere."""
    whole = entities.formatted("", preview.text, markdown=True)
    page = (entities.split(whole, PAGE) or [whole])[-1]
    text = "\n\n".join(filter(None, (page.text, preview.activity))) or "…"
    return blocks.content(Part(text, spans=page.spans), links=False)
