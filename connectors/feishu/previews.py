"""Previews as a card that is edited, and that the answer then replaces.

An edit neither rings nor moves the card. So a card that is old, or has messages below it, is
recalled, and the answer comes as a new message.
"""

import asyncio
import contextlib
import secrets
import time
from dataclasses import dataclass, field

from connectors.background import BackgroundTasks
from connectors.base import Gateway, Json
from connectors.feishu import formatting
from connectors.feishu.errors import FeishuError
from connectors.feishu.sending import Sender
from connectors.feishu.transport import message_path
from core.messaging.messages import Address, Kind, Outbound, Priority, Sent
from core.messaging.previews import Preview

GAP = 1.0
SLOWING = 10  # Edits are a tenth of the card's age apart, since calls have a monthly quota.
MOST_CHARS = 3500
FRESH_SECONDS = 60
ANSWER_SECONDS = 30  # How long a card waits for the outbox.
OPEN = "preview:"  # Begins the state's key for a card that a crash would leave unfinished.


@dataclass
class _Card:
    born: float = field(default_factory=time.time)
    id: str = ""
    body: Json | None = None
    next_at: float = 0
    is_last: bool = True  # In its chat.
    edit: asyncio.Task[None] | None = None
    expiry: asyncio.TimerHandle | None = None  # Set once it only waits for the answer.


class Previews:
    def __init__(self, gateway: Gateway, sender: Sender) -> None:
        self._gateway, self._sender = gateway, sender
        self._cards: dict[Address, _Card] = {}
        self._background = BackgroundTasks()

    def show(self, chat: Address, preview: Preview) -> float:
        if wait := self._sender.pause(chat, Priority.ALERT):
            return wait
        card, now = self._cards.setdefault(chat, _Card()), time.monotonic()
        if card.expiry or card.next_at > now or (card.edit and not card.edit.done()):
            return GAP / 4
        body = formatting.unfinished(preview.text[:MOST_CHARS], preview.activity)
        if body != card.body and (card.id or not card.edit):
            card.body, card.next_at = body, now + max(GAP, (time.time() - card.born) / SLOWING)
            card.edit = asyncio.create_task(self._draw(chat, card, body))
        return 0

    def end(self, chat: Address, is_answered: bool) -> None:
        if (card := self._cards.get(chat)) is None or card.expiry:
            return
        if is_answered:
            card.expiry = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._drop, chat)
        else:
            self._drop(chat)

    def awaits_answer(self, chat: Address) -> bool:
        card = self._cards.get(chat)
        return bool(card and card.expiry and card.is_last)

    async def finish(self, message: Outbound) -> Sent | None:
        """None if the message replaces no card, and must go in the usual way."""
        slot = f"answer:{message.chat.key}"
        key, card_id = self._gateway.state.get(slot, ("", ""))
        if key != message.key:
            if not (card_id := await self._take(message)):
                return None
            # An edit has no idempotency key, so a later attempt must find this card again.
            await self._gateway.commit(state={slot: [message.key, card_id], OPEN + card_id: None})
        try:
            await self._edit(card_id, formatting.as_card(message))
        except FeishuError as error:
            if error.may_pass:
                raise
            await self._gateway.commit(state={slot: None})
            self._background.start(self._recall(card_id))
            return None
        return Sent(card_id)

    def recall_leftovers(self) -> None:
        showing = {OPEN + card.id for card in self._cards.values()}
        for key in self._gateway.state:
            if key.startswith(OPEN) and key not in showing:
                self._background.start(self._recall(key.removeprefix(OPEN)))

    async def close(self) -> None:
        for chat in list(self._cards):
            self._drop(chat)
        await self._background.finish(within=GAP)

    async def _take(self, message: Outbound) -> str:
        """The id of the card that this message should replace, if there is one."""
        if (card := self._cards.get(message.chat)) is None:
            return ""
        # A retry must go as it first went, under the key that lets Feishu tell a repeat.
        if not card.expiry or message.kind != Kind.REPLY or message.file or message.is_retry:
            card.is_last = False
            return ""
        if card.edit:  # An edit that arrived late would undo the answer.
            await asyncio.wait([card.edit], timeout=2 * GAP)
        if self._cards.get(message.chat) is not card:
            return ""
        is_still = card.edit and card.edit.done() and card.id
        if not (is_still and card.is_last and time.time() - card.born < FRESH_SECONDS):
            self._drop(message.chat)
            return ""
        card.expiry.cancel()
        return self._cards.pop(message.chat).id

    async def _draw(self, chat: Address, card: _Card, body: Json) -> None:
        if card.id:
            try:
                await self._edit(card.id, body)
            except FeishuError as error:  # It may yet arrive, so the card cannot take the answer.
                card.is_last &= not error.may_pass
            return
        key = secrets.token_hex(16)
        for _ in range(2):  # A card whose id was lost on the way could never be recalled.
            with contextlib.suppress(FeishuError):
                card.id = card.id or await self._sender.post(chat, key, body)
        if card.id:
            await self._gateway.commit(state={OPEN + card.id: True})

    async def _edit(self, card_id: str, body: Json) -> None:
        await self._sender.call("PATCH", message_path(card_id), {"content": body["content"]})

    def _drop(self, chat: Address) -> None:
        async def recall() -> None:
            if card.edit:
                await asyncio.wait([card.edit])
            if card.id:
                await self._recall(card.id)

        if (card := self._cards.pop(chat)).expiry:
            card.expiry.cancel()
        self._background.start(recall())

    async def _recall(self, card_id: str) -> None:
        try:
            await self._sender.call("DELETE", message_path(card_id))
        except FeishuError as error:
            if error.may_pass:  # The next connection tries again.
                return
        await self._gateway.commit(state={OPEN + card_id: None})
