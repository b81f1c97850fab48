"""Telegram's rates: for a direct chat, for a group, and for the whole bot."""

from connectors.pacing import Pacer
from core.messaging.messages import Address


class Rates:
    def __init__(self) -> None:
        self._direct, self._group, self._overall = Pacer(1.05, 2), Pacer(3.1, 2), Pacer(1 / 25, 20)

    async def wait(self, chat: Address) -> None:
        await (self._group if chat.is_group else self._direct).wait(chat.key)
        await self._overall.wait()
