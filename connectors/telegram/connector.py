"""Receiving and sending."""

import asyncio
import contextlib
import logging
import time
import warnings
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from aiohttp import web
from telegram import Bot, InputFile, error
from telegram.warnings import PTBDeprecationWarning, PTBUserWarning

from connectors.base import Condition, Connector, Host, setting_aside
from connectors.telegram import formatting, media, notices
from connectors.telegram.pacing import Rates
from connectors.telegram.settings import TelegramSettings
from connectors.telegram.transport import Transport
from connectors.telegram.updates import ALLOWED, Json, Reader, offset_after
from connectors.telegram.webhook import Webhook
from core.bounds import identifier
from core.errors import Refusal
from core.messaging.messages import (
    Address,
    Attachment,
    Capabilities,
    Failed,
    Held,
    Outbound,
    Outcome,
    Part,
    Retry,
    Sent,
    TooLong,
)

POLL_SECONDS = 30
WEBHOOK_CHECK_SECONDS = 60

# Raw calls skip building objects that we would not read, and survive one unparsable update.
warnings.filterwarnings("ignore", ".*do_api_request", PTBUserWarning)
warnings.filterwarnings("ignore", ".*retry_after", PTBDeprecationWarning)
logging.getLogger("telegram").setLevel(logging.INFO)  # Its debug lines have the token.


class Telegram(Connector[TelegramSettings]):
    name = "telegram"
    Settings = TelegramSettings
    capabilities = Capabilities(max_chars=4096, buttons=True, max_file_bytes=50 << 20)

    def __init__(self, settings: TelegramSettings, host: Host) -> None:
        super().__init__(settings, host)
        token = settings.token.get_secret_value()
        self._reader = Reader(token.partition(":")[0], host.state.get("albums", []))
        self._transport = Transport(settings.base_url, settings.proxy)
        self._bot = Bot(
            token,
            base_url=f"{settings.base_url}/bot",
            base_file_url=f"{settings.base_url}/file/bot",
            request=self._transport,
            get_updates_request=self._transport,
        )
        self._rates = Rates() if settings.rate_limit else None
        self._paused_until: dict[str, float] = {}
        self._errands: set[asyncio.Task[None]] = set()
        url = settings.webhook_url
        self._webhook = Webhook(url, token, self._accept) if url else None

    @property
    def public_port(self) -> tuple[str, int] | None:
        return (self.settings.host, self.settings.port) if self._webhook else None

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [self._webhook.route()] if self._webhook else []

    async def listen(self) -> None:
        while True:
            try:
                await (self._watch(self._webhook) if self._webhook else self._poll())
            except error.TelegramError as failure:
                await self._recover_from(failure)

    async def send(self, message: Outbound) -> Outcome:
        if self._rates:
            await self._rates.wait(message.chat)
        try:
            return Sent(str((await self._post(message))["message_id"]))
        except error.RetryAfter as flood:
            wait = flood.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            self._paused_until[message.chat.key] = time.time() + seconds
            return Retry(notices.SLOW_DOWN, seconds)
        except error.ChatMigrated as moved:
            await self.host.move_chat(message.chat, str(moved.new_chat_id))
            return Retry(notices.MOVED, 0)
        except error.Forbidden as refusal:
            return Held(notices.BLOCKED(cause=refusal.message))
        except (error.InvalidToken, error.EndPointNotFound):
            return Retry(notices.BAD_TOKEN, 600)
        except error.BadRequest as refusal:
            return await self._after_refusal(message, refusal.message)
        except error.TelegramError as failure:
            return Retry(notices.UNREACHABLE(cause=failure.message))

    def format(self, label: str, text: str, markdown: bool) -> Part:
        return formatting.formatted(label, text, markdown)

    def split(self, part: Part, limit: int) -> list[Part]:
        return formatting.split(part, limit)

    async def typing(self, chat: Address) -> None:
        if self._paused_until.get(chat.key, 0) < time.time():
            await self._call("sendChatAction", _addressed(chat) | {"action": "typing"})

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        try:
            file = await self._call("getFile", attachment.source)
        except error.BadRequest as refusal:
            too_big = "too big" in refusal.message.lower()
            raise Refusal(notices.TOO_BIG if too_big else refusal.message) from None
        async for chunk in self._transport.stream(f"{self._bot.base_file_url}/{file['file_path']}"):
            yield chunk

    async def set_menu(self, commands: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        for language, entries in commands.items():
            await self._bot.set_my_commands(
                entries, language_code=None if language == "en" else language
            )

    async def close(self) -> None:
        for errand in self._errands:
            errand.cancel()
        await self._transport.shutdown()

    async def _call(self, method: str, parameters: Json) -> Any:
        return await self._bot.do_api_request(method, dict(parameters))

    async def _poll(self) -> None:
        # A quick first poll shows that we are connected. Only a long one shows that a rival left.
        poll: Json = {"timeout": POLL_SECONDS if self.health.problem == notices.RIVAL else 0}
        while True:
            batch = await self._call("getUpdates", poll | {"allowed_updates": ALLOWED})
            poll = {"timeout": POLL_SECONDS}
            if batch:  # The offset is sent once and never stored: ids can start again lower.
                await self._accept(batch)
                poll["offset"] = offset_after(batch)
            self.health.well()

    async def _watch(self, webhook: Webhook) -> None:
        while True:
            if trouble := await webhook.check(self._call):
                self.health.unwell(trouble)
            else:
                self.health.well()
            await asyncio.sleep(WEBHOOK_CHECK_SECONDS)

    async def _accept(self, batch: list[Json]) -> None:
        messages, presses = [], []
        for update in batch:
            with setting_aside("a Telegram update"):
                if press := update.get("callback_query"):
                    presses.append(identifier(press.get("id", "")))
                if message := update.get("message"):
                    await self._prepare_for(message)
                messages += self._reader.read(update)
        albums = list(self._reader.albums)
        changed = albums != self.host.state.get("albums", [])
        if messages:
            await self.host.commit(messages, {"albums": albums} if changed else None)
        for press_id in presses:
            errand = asyncio.create_task(self._stop_spinner(press_id))
            self._errands.add(errand)
            errand.add_done_callback(self._errands.discard)

    async def _prepare_for(self, message: Json) -> None:
        chat = message["chat"]
        if chat["type"] != "private" and not self._reader.username:
            self._reader.username = (await self._call("getMe", {}))["username"]
        if new_id := message.get("migrate_to_chat_id"):
            old = Address(identifier(chat["id"]), is_group=True)
            await self.host.move_chat(old, identifier(new_id))

    async def _stop_spinner(self, press_id: str) -> None:
        with contextlib.suppress(error.TelegramError):  # The press counts even if it is too old.
            await self._bot.answer_callback_query(press_id)

    async def _recover_from(self, failure: error.TelegramError) -> None:
        if isinstance(failure, error.InvalidToken | error.EndPointNotFound):
            self.health.unwell(notices.BAD_TOKEN, Condition.FAILED)
        elif isinstance(failure, error.Conflict) and "webhook" in failure.message:
            self.health.unwell(notices.STALE_WEBHOOK)
            with contextlib.suppress(error.TelegramError):
                await self._bot.delete_webhook(drop_pending_updates=False)
        elif isinstance(failure, error.Conflict):
            self.health.unwell(notices.RIVAL)
        elif isinstance(failure, error.BadRequest) and self._webhook:
            self.health.unwell(notices.BAD_WEBHOOK(cause=failure.message), Condition.FAILED)
        else:
            self.health.unwell(notices.UNREACHABLE(cause=failure.message))
        await self.health.back_off()

    async def _post(self, message: Outbound) -> Any:
        parameters = _addressed(message.chat)
        if message.buttons:
            rows = [[{"text": label, "callback_data": data}] for label, data in message.buttons]
            parameters["reply_markup"] = {"inline_keyboard": rows}
        if file := message.file:
            return await self._upload(
                parameters, file.name, await asyncio.to_thread(file.read_bytes)
            )
        parameters |= {"text": message.part.text, "link_preview_options": {"is_disabled": True}}
        if message.part.spans:
            parameters["entities"] = message.part.spans
        return await self._call("sendMessage", parameters)

    async def _upload(self, parameters: Json, name: str, data: bytes) -> Any:
        field, file = media.field_for(name, len(data)), InputFile(data, name)
        if field != media.DOCUMENT:
            with contextlib.suppress(error.BadRequest):  # A panorama, say, can still be a document.
                return await self._call(f"send{field.title()}", parameters | {field: file})
        return await self._call("sendDocument", parameters | {media.DOCUMENT: file})

    async def _after_refusal(self, message: Outbound, complaint: str) -> Outcome:
        lower = complaint.lower()
        if "too long" in lower or "too_long" in lower:
            return TooLong()
        if "chat not found" in lower:  # Also the answer for someone who has not started the bot.
            return Held(notices.UNKNOWN_CHAT)
        if message.part.spans and ("entit" in lower or "url" in lower):
            return await self.send(replace(message, part=Part(message.part.text)))
        return Failed(notices.DECLINED(cause=complaint))


def _addressed(chat: Address) -> Json:
    return {"chat_id": chat.key} | ({"message_thread_id": chat.topic} if chat.topic else {})
