"""The "typing…" mark, which needs a ticket, and stays until it is taken down."""

import asyncio
import contextlib
import time

from connectors.weixin.api import Api, WeixinError

TICKET_SECONDS = 600
LINGER_SECONDS = 7  # The gateway asks again sooner than this while a turn runs.
SHOW, HIDE = 1, 2


class Typing:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._tickets: dict[str, tuple[str, float]] = {}  # Each with its expiry.
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._hiding: set[asyncio.Task[None]] = set()

    async def show(self, user: str, token: str) -> None:
        if self._tickets.get(user, ("", 0))[1] < time.time():
            asked = {"ilink_user_id": user, "context_token": token}
            ticket = (await self._api.call("getconfig", asked, 10)).get("typing_ticket")
            if not ticket:
                return
            self._tickets[user] = ticket, time.time() + TICKET_SECONDS
        if timer := self._timers.get(user):
            timer.cancel()
        self._timers[user] = asyncio.get_running_loop().call_later(LINGER_SECONDS, self.hide, user)
        await self._set(user, SHOW)

    def hide(self, user: str) -> None:
        if timer := self._timers.pop(user, None):
            timer.cancel()
            self._hiding.add(task := asyncio.create_task(self._set(user, HIDE)))
            task.add_done_callback(self._hiding.discard)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        for task in self._hiding:
            task.cancel()

    async def _set(self, user: str, status: int) -> None:
        body = {"ilink_user_id": user, "typing_ticket": self._tickets[user][0], "status": status}
        with contextlib.suppress(WeixinError):
            await self._api.call("sendtyping", body, 10)
