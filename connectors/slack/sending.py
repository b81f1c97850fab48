"""One attempt at one message, and what each of Slack's answers means for it.

Slack takes no idempotency key. So each message carries its key as metadata, and a chat's history is
searched for keys after a start, and after a send whose outcome is unknown.
"""

import asyncio
import contextlib
import re
import time
from dataclasses import replace
from pathlib import Path

from connectors.base import Gateway, Json
from connectors.rate_limit import RateLimiter
from connectors.slack import blocks, notices, previews
from connectors.slack.transport import PAGE, SlackError, Transport, next_cursor
from core.messaging.messages import (
    Address,
    Failed,
    Held,
    Outbound,
    Outcome,
    Part,
    Priority,
    Retry,
    Sent,
    TooLong,
)
from core.text.language import is_chinese, join, say

EVENT_TYPE = "questgate_push"
CLOSED_PAUSE = 600  # Nothing tells a bot that it may speak again.
SHARING_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5, 3)  # Slack scans a file before it shows it.
_CLOSED = re.compile(
    r"channel_not_found|not_in_channel|is_archived|restricted_action.*|ekm_access_denied"
    r"|messages_tab_disabled|user_not_found|user_disabled|cannot_reply_to_message"
    r"|user_not_visible"
)
_COMMAND = re.compile(r"(?<![\w/.~:*-])([/!])([a-z]+)(?![a-z0-9_/-]|\.\w)", re.ASCII)


class Sender:
    def __init__(self, gateway: Gateway, transport: Transport, *, is_paced: bool) -> None:
        self._gateway, self._transport, self._is_paced = gateway, transport, is_paced
        self._rate = RateLimiter(1.05, 2)
        self._paused_until: dict[str, float] = {}
        self._channels: dict[str, str] = {}  # Of direct chats, by user.
        self._shown: dict[Address, dict[str, str]] = {}  # Each recent key's message.
        self.commands: set[str] = set()
        self.previews = previews.Previews(transport, self._rate, self._channel, self._doubt)

    def pause(self, chat: Address, priority: Priority) -> float | None:
        if (penalty := self._paused_until.get(chat.key, 0) - time.time()) > 0:
            return penalty
        return self._rate.pause(chat.key, priority) if self._is_paced else None

    async def send(self, message: Outbound) -> Outcome:
        chat = message.chat
        try:
            shown = await self._recent(chat)
            if message.key not in shown:
                if self._is_paced:
                    await self._rate.wait(chat.key)
                sending = (
                    self._share(message, message.file) if message.file else self._post(message)
                )
                shown[message.key] = await sending
            if len(shown) > 2 * PAGE:
                del shown[next(iter(shown))]
            return Sent(shown[message.key])
        except SlackError as error:
            if error.is_passing:
                self._doubt(chat)
            return await self._after_failure(message, error)

    async def _after_failure(self, message: Outbound, error: SlackError) -> Outcome:
        if error.retry_after:
            self._paused_until[message.chat.key] = time.time() + error.retry_after
        if not error.is_final:
            return Retry(error.text, error.retry_after, error.timed_out)
        if error.cause in ("msg_too_long", "msg_blocks_too_long"):
            return TooLong()
        if _CLOSED.fullmatch(error.cause):
            return Held(notices.CLOSED(cause=error.cause), CLOSED_PAUSE, tell_elsewhere=True)
        if error.cause == "invalid_blocks" and (message.part.spans or message.buttons):
            return await self.send(replace(message, part=Part(message.part.text), buttons=()))
        return Failed(error.text)

    async def _post(self, message: Outbound) -> str:
        answer = await self._transport.call(
            "chat.postMessage",
            channel=await self._channel(message.chat),
            thread_ts=message.chat.topic,
            metadata={"event_type": EVENT_TYPE, "event_payload": {"key": message.key}},
            **blocks.AS_IT_IS,
            **blocks.content(message.part, message.buttons, self._footnote(message)),
        )
        return str(answer["ts"])

    async def _share(self, message: Outbound, file: Path) -> str:
        """A file takes no metadata, so its id is stored before anyone can see it."""
        chat, slot = message.chat, f"upload:{message.chat.key}:{message.chat.topic}"
        key, file_id = self._gateway.state.get(slot, ("", ""))
        if key == message.key and (ts := await self._message_of(file_id)):
            return ts
        file_id = await self._transport.upload(file)
        await self._gateway.commit(state={slot: [message.key, file_id]})
        await self._transport.call(
            "files.completeUploadExternal",
            files=[{"id": file_id, "title": file.name}],
            channel_id=await self._channel(chat),
            thread_ts=chat.topic,
        )
        with contextlib.suppress(SlackError):
            return await self._message_of(file_id) or file_id
        return file_id

    async def _message_of(self, file_id: str) -> str | None:
        """Wait for a file to show, so that nothing passes it and a reply to it finds its quest."""
        for pause in SHARING_PAUSES:
            await asyncio.sleep(pause)
            try:
                file = (await self._transport.call("files.info", file=file_id))["file"]
            except SlackError as error:
                if error.is_final:  # Its upload was never completed.
                    return None
                raise
            for by_channel in file.get("shares", {}).values():
                for shares in by_channel.values():
                    return str(shares[0]["ts"])
        return None

    def _footnote(self, message: Outbound) -> str:
        """How to send a command that would not work as shown: a model's `/`, or a channel's."""
        text = message.part.text
        named = {sign: name for sign, name in _COMMAND.findall(text) if name in self.commands}
        notes = [
            notices.NO_SLASH(name=named["/"]) if "/" in named else None,
            notices.ADDRESS_ME if named and message.chat.is_group else None,
        ]
        return say(join(notes, " "), "zh" if is_chinese(text) else "en")

    def _doubt(self, chat: Address) -> None:
        self._shown.pop(chat, None)

    async def _channel(self, chat: Address) -> str:
        if not chat.is_group and chat.key not in self._channels:
            opened = await self._transport.call("conversations.open", users=chat.key)
            self._channels[chat.key] = opened["channel"]["id"]
        return self._channels.get(chat.key, chat.key)

    async def _recent(self, chat: Address) -> dict[str, str]:
        if chat not in self._shown:
            channel, shown = await self._channel(chat), {}
            for message in await self._history(channel, chat.topic):
                tag = message.get("metadata", {})
                if tag.get("event_type") == previews.EVENT_TYPE and not chat.is_group:
                    self.previews.sweep(chat, channel, message)
                elif tag.get("event_type") == EVENT_TYPE:
                    shown[tag.get("event_payload", {}).get("key", "")] = message["ts"]
            self._shown[chat] = shown
        return self._shown[chat]

    async def _history(self, channel: str, thread: str) -> list[Json]:
        """The latest messages, oldest first. Slack pages a thread from its start."""
        method = "conversations.replies" if thread else "conversations.history"
        where = {"channel": channel, "ts": thread, "limit": PAGE, "include_all_metadata": "1"}
        messages: list[Json] = []
        cursor = ""
        try:
            while True:
                page = await self._transport.call(method, cursor=cursor, **where)
                messages += page["messages"]
                is_enough = not thread and len(messages) >= PAGE  # A page may be short.
                if is_enough or not (cursor := next_cursor(page)):
                    return messages[-PAGE:] if thread else messages[::-1]
        except SlackError as error:
            if error.is_final:  # The send itself will say whether the chat is closed.
                return []
            raise
