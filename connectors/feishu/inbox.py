"""Decides which messages are meant for the bot, and stores them."""

import asyncio
import contextlib
from collections.abc import Sequence

from connectors.base import Gateway, Json, skip_malformed
from connectors.feishu import content, updates
from connectors.feishu.content import Content
from connectors.feishu.errors import FeishuError
from connectors.feishu.history import THREAD, History, cursors_of
from connectors.feishu.transport import Transport, message_path
from connectors.feishu.updates import Message
from core.messaging.messages import Address, Inbound

THEIRS = "in:"  # Begins a person's message's id, so that `recall` can tell it from one of ours.
LOOKUP_SECONDS = 2  # An event must be acknowledged within three.
BATCH = 100
AS_WRITTEN = {"card_msg_content_type": "user_card_content"}  # Or a new card comes as a stand-in.


class Inbox:
    def __init__(self, gateway: Gateway, transport: Transport, app_id: str) -> None:
        self._gateway, self._transport = gateway, transport
        self._us, self._knows_bot = {app_id}, False
        self._history = History(gateway, transport)

    async def accept(self, events: Sequence[Json]) -> None:
        arrivals: list[Message | Inbound] = []
        for event in events:
            with skip_malformed("a Feishu event"):
                header = event["header"]
                if header["event_type"] == "im.message.receive_v1":
                    arrivals.append(updates.from_event(event["event"]))
                elif header["event_type"] == "card.action.trigger":
                    arrivals.append(updates.from_press(header["event_id"], event["event"]))
        await self._commit(arrivals)

    async def catch_up(self) -> None:
        if not self._knows_bot:  # Mentions name the bot by its open ID.
            self._us.add((await self._transport.bot()).get("open_id", ""))
            self._knows_bot = True
        missed, cursors = await self._history.read()
        for start in range(0, len(missed), BATCH):
            await self._commit(missed[start : start + BATCH])
        if cursors:
            await self._gateway.commit(state=cursors)

    async def _commit(self, arrivals: Sequence[Message | Inbound]) -> None:
        messages: list[Inbound] = []
        cursors: Json = {}
        about: dict[str, Address] = {}
        for arrival in arrivals:
            if isinstance(arrival, Inbound):
                messages.append(arrival)
                continue
            with skip_malformed("a Feishu message"):
                if inbound := await self._inbound(arrival):
                    messages.append(inbound)
                    for key in cursors_of(arrival):
                        old = cursors.get(key) or self._gateway.state.get(key, {})
                        at = max(arrival.created, old.get("at", 0))
                        cursors[key] = old | {"at": at, "is_group": arrival.is_group}
                        about[key] = inbound.chat
        if messages:
            await self._gateway.commit(messages, cursors, about)

    async def _inbound(self, message: Message) -> Inbound | None:
        """None unless a person means it for the bot."""
        if not message.sender or message.kind == "system":
            return None
        recall, parent = self._gateway.recall, message.parent
        chat = Address(
            message.chat_id if message.is_group else message.sender, "", message.is_group
        )
        is_to_us = bool(parent) and await recall(chat, parent) is not None
        is_named = any(who in self._us for who, _ in message.mentions.values())
        if message.is_group and not (is_named or (is_to_us and not message.thread)):
            return None
        reply_to = parent
        if message.is_group and message.thread and not is_to_us:
            # Every message of a thread has the first as its parent, which is quoted only once.
            chat, reply_to = chat._replace(topic=message.root or message.id), ""
            parent = "" if THREAD + message.thread in self._gateway.state else parent
        is_forwarded, quoted = message.kind in content.FORWARDS, Content()
        said = await self._look_up(message.id) if is_forwarded else content.read(message, self._us)
        if parent and not is_to_us:
            words = await recall(chat, THEIRS + parent)
            quoted = Content(words) if words else await self._look_up(parent)
        return Inbound(
            THEIRS + message.id,
            chat,
            message.sender,
            said.text,
            reply_to=reply_to or None,
            quote=quoted.text,
            attachments=tuple(said.files),
            forwarded_from="" if is_forwarded else None,
            quoted_files=tuple(quoted.files),
            links=tuple(said.links),
            unreadable=message.kind if message.kind != "text" else "",
        )

    async def _look_up(self, message_id: str) -> Content:
        """Someone else's message, or all that a forwarded record holds. Empty if that fails."""
        path, whole, lines = message_path(message_id), Content(), []
        with contextlib.suppress(FeishuError, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                found = await self._transport.call("GET", path, None, **AS_WRITTEN)
            for item in found.get("items") or ():
                with skip_malformed("a quoted Feishu message"):
                    is_inside = item["message_id"] != message_id
                    if is_inside or item["sender"]["id"] not in self._us:
                        said = content.read(updates.from_history(item, is_group=False))
                        lines += [said.text, *said.links, *(f"[{f.name}]" for f in said.files)]
                        whole.files += [] if is_inside else said.files  # Those cannot be fetched.
        whole.text = "\n".join(filter(None, lines))
        return whole
