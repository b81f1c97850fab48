"""The desk of a running turn, whose every write is part of the turn's record."""

import copy
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from core.agents.conversation import Message
from core.quests import history
from core.quests.journal import Journal
from core.secrets import redact
from core.store import Tx
from core.tools.tool import Desk, Workshop

P = ParamSpec("P")
T = TypeVar("T")


class TurnDesk(Desk):
    def __init__(self, workshop: Workshop, journal: Journal) -> None:
        super().__init__(workshop, journal.quest)
        self._journal = journal
        self._result: Message | None = None

    def for_call(self, result: Message) -> Desk:
        desk = copy.copy(self)
        desk.quest, desk.step_id, desk._result = self._journal.quest, result.id, result
        desk.boundary = desk.quest.boundary(self.workshop.home)  # A call may have moved it.
        return desk

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._journal.commit(work, *args, **kwargs)

    async def conclude(self, work: Callable[[Tx], str]) -> str:
        def with_result(tx: Tx) -> str:
            text = work(tx)
            if result := self._result:
                result.text, result.phase = redact(text), ""
                history.rewrite(tx, result)
            return text

        return await self.run(with_result)

    async def save(self, result: Message) -> None:
        await self.run(history.rewrite, result)

    def take_mail(self, tx: Tx) -> Message | None:
        return self._journal.take_mail(tx)
