"""The connector, which keeps one Socket Mode connection open."""

from collections.abc import AsyncIterator, Mapping, Sequence

from connectors import entities
from connectors.base import Condition, Connector, Gateway
from connectors.slack import socket_mode
from connectors.slack.inbox import Inbox
from connectors.slack.sending import Sender
from connectors.slack.settings import SlackSettings
from connectors.slack.transport import SlackError, Transport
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


class Slack(Connector[SlackSettings]):
    name = "slack"
    Settings = SlackSettings
    capabilities = Capabilities(
        max_chars=3000, buttons=True, max_file_bytes=1000**3, keeps_slash=True
    )

    def __init__(self, settings: SlackSettings, host: Gateway) -> None:
        super().__init__(settings, host)
        self._transport = Transport(settings)
        self._inbox = Inbox(host, self._transport)
        self._sender = Sender(host, self._transport, is_paced=settings.rate_limit)

    async def listen(self) -> None:
        while True:
            try:
                if not self._inbox.bot:
                    self._inbox.bot = (await self._transport.call("auth.test"))["user_id"]
                await socket_mode.receive(self._transport, self._inbox, self.health)
            except SlackError as error:
                needs_owner = error.bad_token or error.is_final
                self.health.unwell(
                    error.text, Condition.FAILED if needs_owner else Condition.RETRYING
                )
            await self.health.back_off()

    async def send(self, message: Outbound) -> Outcome:
        return await self._sender.send(message)

    def format(self, label: str, text: str, markdown: bool) -> Part:
        return entities.formatted(label, text, markdown)

    def split(self, part: Part, limit: int) -> list[Part]:
        return entities.split(part, limit)

    def pause(self, chat: Address, priority: Priority) -> float | None:
        return self._sender.pause(chat, priority)

    def can_preview(self, chat: Address) -> bool:
        return not chat.is_group

    async def preview(self, chat: Address, preview: Preview) -> float:
        return self.pause(chat, Priority.ANSWER) or await self._sender.previews.show(chat, preview)

    def end_preview(self, chat: Address, is_answered: bool) -> None:
        self._sender.previews.end(chat)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._transport.download(attachment.source["id"])

    async def set_menu(self, commands: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        self._sender.commands = {name for entries in commands.values() for name, _ in entries}

    async def close(self) -> None:
        await self._sender.previews.close()
        await self._transport.aclose()
