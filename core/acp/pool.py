"""The agents that are kept running between turns."""

import asyncio
from datetime import UTC, datetime, timedelta

from core.acp.connection import AgentConnection
from core.store.signals import Signals

MOST_IDLE = 3  # Each holds some hundreds of megabytes.


class Pool:
    """Keeps agents running between turns, for a while, since one takes seconds to start."""

    def __init__(self, signals: Signals, idle_seconds: float) -> None:
        self._scheduler, self._idle_time = signals.scheduler, timedelta(seconds=idle_seconds)
        self._idle: dict[int, AgentConnection] = {}
        self._closing: dict[int, asyncio.Task[None]] = {}

    async def take(self, quest_id: int, agent: str) -> AgentConnection | None:
        """The quest's agent, if it still runs. Otherwise none does when this returns."""
        if connection := self._idle.pop(quest_id, None):
            if connection.is_alive and connection.program.name == agent:
                return connection
            self.discard(quest_id, connection)
        if closing := self._closing.get(quest_id):
            await asyncio.wait([closing])
        return None

    def put_back(self, quest_id: int, connection: AgentConnection) -> None:
        self._idle[quest_id] = connection
        self._scheduler.add_job(
            self._retire,
            "date",
            (quest_id,),
            id=f"agent:{quest_id}",
            run_date=datetime.now(UTC) + self._idle_time,
            replace_existing=True,
        )
        if len(self._idle) > MOST_IDLE:
            oldest = next(iter(self._idle))
            self.discard(oldest, self._idle.pop(oldest))

    def discard(self, quest_id: int, connection: AgentConnection) -> None:
        self._closing[quest_id] = task = asyncio.create_task(connection.close())
        task.add_done_callback(lambda _: self._closing.pop(quest_id))

    async def close(self) -> None:
        for quest_id in list(self._idle):
            await self._retire(quest_id)
        await asyncio.gather(*self._closing.values(), return_exceptions=True)

    async def _retire(self, quest_id: int) -> None:
        if connection := self._idle.pop(quest_id, None):
            self.discard(quest_id, connection)
