"""Shows "typing…" while someone waits for a turn."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from connectors.base import Connector
from core.messaging.messages import Address
from core.messaging.triage import can_spare
from core.people.chats import Chat
from gateway.services import Services

FIRST_AFTER = 0.8  # A quicker reply needs no announcement.
EVERY = 4.5
MOST = 60  # After some minutes nobody is watching the chat.


@contextlib.contextmanager
def typing_in(services: Services, chat: Chat | None) -> Iterator[None]:
    if chat is None or chat.connector not in services.held:
        yield
        return
    connector = services.connectors[chat.connector]
    started: list[asyncio.Task[None]] = []
    timer = asyncio.get_running_loop().call_later(
        FIRST_AFTER, lambda: started.append(asyncio.create_task(_show(connector, chat.address)))
    )
    try:
        yield
    finally:
        timer.cancel()
        for task in started:
            task.cancel()


async def _show(connector: Connector[Any], chat: Address) -> None:
    for _ in range(MOST):
        if can_spare(connector.sends_left(chat)):
            with contextlib.suppress(Exception):
                await connector.typing(chat)
        await asyncio.sleep(EVERY)
