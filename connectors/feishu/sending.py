"""One attempt at one message, and what each of Feishu's answers means for it."""

import hashlib

from connectors.base import Json
from connectors.feishu import formatting, notices, uploads
from connectors.feishu.errors import ErrorKind, FeishuError
from connectors.feishu.transport import MESSAGES, Transport, message_path
from connectors.rate_limit import RateLimiter
from core.messaging.messages import (
    Address,
    Failed,
    Held,
    Outbound,
    Outcome,
    Priority,
    Retry,
    Sent,
    TooLong,
    Unconfirmed,
)

RATE_PAUSE, CREDENTIALS_PAUSE, HELD_PAUSE = 2, 60, 600


class Sender:
    def __init__(self, transport: Transport, is_paced: bool) -> None:
        self._transport, self._is_paced = transport, is_paced
        self._chat = RateLimiter(0.4, 3)  # Five in any second.
        self._overall = RateLimiter(1 / 16, 30, reserve=5)  # 50 a second, and 1,000 a minute.

    def pause(self, chat: Address, priority: Priority) -> float | None:
        if not self._is_paced:
            return None
        return max(self._chat.pause(chat.key, priority), self._overall.pause("", priority))

    async def send(self, message: Outbound) -> Outcome:
        """Raises `FeishuError`."""
        # A part that is split again keeps its key, and other content needs another.
        chat, key = message.chat, f"{message.key} {message.part.text}"
        if message.file:
            sent = await self.post(chat, key, await uploads.upload(self._transport, message.file))
        else:
            try:
                sent = await self.post(chat, key, formatting.richest(message))
            except FeishuError as error:
                if error.kind != ErrorKind.BAD_CARD:
                    raise
                sent = await self.post(chat, f"plain {key}", formatting.plainest(message.part))
        return Sent(sent) if sent else Unconfirmed(notices.NO_ID)

    async def post(self, chat: Address, key: str, body: Json) -> str:
        """Returns the message's id. Feishu shows one message for each key within an hour."""
        if self._is_paced:
            await self._chat.wait(chat.key)
        body = body | {"uuid": hashlib.sha256(key.encode(errors="replace")).hexdigest()[:40]}
        if not chat.topic:
            kind = "chat_id" if chat.is_group else "open_id"
            sent = await self.call(
                "POST", MESSAGES, body | {"receive_id": chat.key}, receive_id_type=kind
            )
            return str(sent.get("message_id") or "")
        try:
            path = message_path(chat.topic, "reply")
            sent = await self.call("POST", path, body | {"reply_in_thread": True})
        except FeishuError as error:
            if error.kind != ErrorKind.GONE:
                raise
            return await self.post(chat._replace(topic=""), f"group {key}", body)
        return str(sent.get("message_id") or "")

    async def call(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        if self._is_paced:
            await self._overall.wait()
        return await self._transport.call(method, path, body, **query)


def outcome_of(error: FeishuError, message: Outbound) -> Outcome:
    match error.kind:
        case ErrorKind.TRANSIENT | ErrorKind.STALE_TOKEN | ErrorKind.TIMED_OUT:
            return Retry(error.text, timed_out=error.kind == ErrorKind.TIMED_OUT)
        case ErrorKind.TOO_FAST:
            return Retry(error.text, RATE_PAUSE)
        case ErrorKind.CREDENTIALS:
            return Retry(error.text, CREDENTIALS_PAUSE)
        case ErrorKind.NOT_PERMITTED if message.file:  # Texts must not wait behind it.
            return Failed(error.text)
        case ErrorKind.NOT_PERMITTED | ErrorKind.NO_QUOTA | ErrorKind.SILENCED:
            return Held(error.text, HELD_PAUSE, tell_elsewhere=True)
        case ErrorKind.STOPPED:
            return Held(error.text)
        case ErrorKind.TOO_LONG:
            return TooLong()
    return Failed(error.text)
