"""The base of the gateway's parts that work when they are signalled."""

from collections.abc import Awaitable, Callable

from core.store.signals import Lanes, Topic
from gateway.services import Services


class Worker:
    def __init__(self, services: Services) -> None:
        self._services, self._store, self._home = services, services.store, services.home
        self._topics: list[Lanes] = []

    async def close(self) -> None:
        for lanes in self._topics:
            await lanes.close()

    def _on(self, topic: Topic, work: Callable[[int], Awaitable[None]]) -> None:
        self._topics.append(Lanes(self._store.signals, topic, work))
