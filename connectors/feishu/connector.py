"""The connector, which keeps one long connection open."""

import asyncio
from collections.abc import AsyncIterator

from connectors.base import Condition, Gateway
from connectors.feishu import formatting, login, notices
from connectors.feishu.errors import FeishuError
from connectors.feishu.inbox import Inbox
from connectors.feishu.previews import Previews
from connectors.feishu.sending import Sender, outcome_of
from connectors.feishu.settings import FeishuSettings
from connectors.feishu.transport import Transport
from connectors.feishu.uploads import LARGEST_FILE
from connectors.login import Guide, LoginConnector
from core.errors import Refusal
from core.messaging.messages import (
    Address,
    Attachment,
    Capabilities,
    Outbound,
    Outcome,
    Part,
    Priority,
)
from core.messaging.previews import Preview

REFUSED_PAUSE = 60


class Feishu(LoginConnector[FeishuSettings]):
    name = "feishu"
    Settings = FeishuSettings
    capabilities = Capabilities(max_chars=4000, buttons=True, max_file_bytes=LARGEST_FILE)

    def __init__(self, settings: FeishuSettings, host: Gateway) -> None:
        super().__init__(settings, host)
        self._transport = Transport(settings)
        self._inbox = Inbox(host, self._transport, settings.app_id or "")
        self._sender = Sender(self._transport, settings.rate_limit)
        self._previews = Previews(host, self._sender)

    @classmethod
    async def log_in(cls, settings: FeishuSettings, guide: Guide) -> dict[str, str]:
        return await login.log_in(settings, guide)

    async def listen(self) -> None:
        from connectors.feishu.websocket import Connection  # Set-up has no use for protobuf.

        if not self._transport.has_app:
            self.health.unwell(notices.NO_APP, Condition.LOGIN_NEEDED)
            await asyncio.Event().wait()
        while True:
            self._previews.recall_leftovers()
            try:
                await Connection(self._transport, self._inbox, self.health).run()
                self.health.unwell(notices.CLOSED)
            except FeishuError as error:
                if error.may_pass:
                    self.health.unwell(error.text)
                else:
                    if self.health.condition != Condition.FAILED:
                        await self.host.tell_owner(error.text)
                    self.health.unwell(error.text, Condition.FAILED)
                    await asyncio.sleep(REFUSED_PAUSE)
            await self.health.back_off()

    async def send(self, message: Outbound) -> Outcome:
        try:
            return await self._previews.finish(message) or await self._sender.send(message)
        except FeishuError as error:
            return outcome_of(error, message)

    def format(self, label: str, text: str, markdown: bool) -> Part:
        if markdown:
            label, text = formatting.readable(label, is_markdown=False), formatting.readable(text)
        return super().format(label, text, markdown)

    def pause(self, chat: Address, priority: Priority) -> float | None:
        return self._sender.pause(chat, priority)

    def can_preview(self, chat: Address) -> bool:
        return self.settings.previews and not chat.is_group

    async def preview(self, chat: Address, preview: Preview) -> float:
        return self._previews.show(chat, preview)

    def end_preview(self, chat: Address, is_answered: bool) -> None:
        self._previews.end(chat, is_answered)

    def awaits_answer(self, chat: Address) -> bool:
        return self._previews.awaits_answer(chat)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._transport.download(**attachment.source):
                yield chunk
        except FeishuError as error:
            raise (ConnectionError(error) if error.may_pass else Refusal(error.text)) from None

    async def close(self) -> None:
        await self._previews.close()
        await self._transport.aclose()
