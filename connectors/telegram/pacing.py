"""Keeps sends within Telegram's rates, so that its long penalties are never earned."""

import asyncio
import time
from typing import NamedTuple

from core.messaging.messages import Address


class Rate(NamedTuple):
    gap: float
    burst: int


_OVERALL, _DIRECT, _GROUP = Rate(1 / 25, 20), Rate(1.05, 2), Rate(3.1, 2)


class Pacer:
    def __init__(self) -> None:
        self._clear_at: dict[str, float] = {}  # When each allowance is whole again.

    async def wait(self, chat: Address) -> None:
        await self._take(chat.key, _GROUP if chat.is_group else _DIRECT)
        await self._take("", _OVERALL)

    async def _take(self, key: str, rate: Rate) -> None:
        now = time.monotonic()
        self._clear_at[key] = clear_at = max(now, self._clear_at.get(key, 0)) + rate.gap
        if (wait := clear_at - rate.burst * rate.gap - now) > 0:
            await asyncio.sleep(wait)
