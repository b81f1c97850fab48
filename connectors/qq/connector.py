"""The connector, which receives by WebSocket or by webhook."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from connectors.base import Connector, Gateway
from connectors.qq import media
from connectors.qq.alerts import Alerts
from connectors.qq.formatting import readable
from connectors.qq.inbox import Inbox
from connectors.qq.ledger import Ledger
from connectors.qq.sending import Sender
from connectors.qq.settings import QQSettings
from connectors.qq.streams import Streams
from connectors.qq.transport import Transport
from connectors.qq.websocket import Socket
from core.messaging.markdown import plain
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
from core.network import proxy_for
from core.network.downloads import fetch

WEBHOOK_PATH = "/qq"


class QQ(Connector[QQSettings]):
    name = "qq"
    Settings = QQSettings

    def __init__(self, settings: QQSettings, host: Gateway) -> None:
        super().__init__(settings, host)
        self.capabilities = Capabilities(
            max_chars=4000,
            markdown=settings.markdown,
            buttons=settings.markdown and settings.buttons,
            max_file_bytes=media.LARGEST,
            max_parts=4,
            send_budget=4,
        )
        alerts = Alerts(host)
        self._transport = Transport(settings)
        self._ledger = Ledger(host.state)
        self._inbox = Inbox(host, self._ledger)
        self._sender = Sender(settings, host, self._transport, self._ledger, alerts)
        self._streams = Streams(host, self._transport, self._ledger)
        self._socket = Socket(host, self._transport, self._inbox, self.health, alerts)

    async def listen(self) -> None:
        if stale := self._ledger.sweep():
            await self.host.commit(state=stale)
        await (self._stand_by() if self.settings.webhook else self._socket.run())

    async def send(self, message: Outbound) -> Outcome:
        return await self._streams.finish(message) or await self._sender.send(message)

    def format(self, label: str, text: str, markdown: bool) -> Part:
        if markdown and not self.capabilities.markdown:
            text, markdown = plain(text), False
        if markdown:
            label, text = readable(label, is_markdown=False), readable(text)
        return super().format(label, text, markdown)

    def sends_left(self, chat: Address) -> int | None:
        budget = self._ledger[chat]
        return None if budget.proactive else budget.replies_left(time.time())

    def pause(self, chat: Address, priority: Priority) -> float | None:
        return self._sender.pause(chat, priority)

    async def typing(self, chat: Address) -> None:
        if chat not in self._streams.open:
            await self._sender.typing(chat)

    def can_preview(self, chat: Address) -> bool:
        return self.capabilities.markdown and not chat.is_group

    async def preview(self, chat: Address, preview: Preview) -> float:
        return self._streams.show(chat, preview)

    def end_preview(self, chat: Address, is_answered: bool) -> None:
        self._streams.end(chat, is_answered)

    def awaits_answer(self, chat: Address) -> bool:
        return self._streams.awaits_answer(chat)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        url, settings = attachment.source["url"], self.settings
        proxy = proxy_for(settings.base_url, settings.proxy)
        return fetch(url, trusted=[settings.base_url], proxy=proxy, old_ciphers=True)

    @property
    def public_port(self) -> tuple[str, int] | None:
        return (self.settings.host, self.settings.port) if self.settings.webhook else None

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        from connectors.qq.webhook import Webhook  # Only this mode needs cryptography.

        webhook = Webhook(self.settings.secret.get_secret_value(), self._inbox, self.health)
        return [web.post(WEBHOOK_PATH, webhook.receive)]

    async def close(self) -> None:
        await self._streams.close()
        await self._transport.aclose()
        await self._inbox.close()

    async def _stand_by(self) -> None:
        """QQ does not promise to post again what it posted while the gateway was down."""
        await self._inbox.report_gap()
        await self._inbox.accept(session=None)
        self.health.well()
        try:
            await asyncio.Event().wait()
        finally:
            self._inbox.complete_until = time.time()
