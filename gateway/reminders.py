"""Keeps the alarms of open questions: one reminder, and the default if one was stated."""

from core.quests import questions
from core.store.signals import Topic
from gateway.worker import Worker


class Reminders(Worker):
    async def start(self) -> None:
        self._on(Topic.QUESTION, lambda n: self._store.run(questions.remind_or_default, n))
        for question in await self._store.run(questions.alarmed):
            self._store.signals.send(Topic.QUESTION, question.id)
