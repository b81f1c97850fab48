"""Gathers what a turn's prompt is built from, and which tools go with it."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from core.agents.loop import Prompt
from core.messaging.mailbox import FROM_PEOPLE, Cause
from core.people import chats
from core.people.chats import Chat
from core.quests import questions, spine, turns
from core.quests.journal import Journal
from core.quests.questions import Question
from core.quests.quests import Quest
from core.quests.spine import Spine
from core.store import Tx
from core.tools import catalogue
from core.tools.tool import Tool
from gateway.services import Services
from prompts import builder


class Facts(NamedTuple):
    """What the database knows, read in the transaction that opens the turn."""

    cause: Cause
    chat: Chat | None
    spine: Spine | None
    open_questions: list[Question]

    @property
    def waiting_chat(self) -> Chat | None:
        return self.chat if self.cause in FROM_PEOPLE else None


class Brief(NamedTuple):
    prompt: Prompt
    tools: Callable[[], Sequence[type[Tool]]]


def gather(tx: Tx, quest: Quest, causes: Sequence[Cause]) -> Facts:
    # A message speaks for itself. Any other cause needs the thread picked up.
    others = [cause for cause in causes if cause != Cause.MESSAGE]
    return Facts(
        Cause.RESUME if Cause.RESUME in causes else turns.weightiest(causes),
        chats.get(tx, quest.chat_id) if quest.chat_id else None,
        spine.gather(tx, quest.id) if others else None,
        questions.open_in(tx, quest.id),
    )


async def prepare(services: Services, journal: Journal, facts: Facts) -> Brief:
    connector = services.connectors.get(facts.chat.connector) if facts.chat else None
    situation = builder.Situation(
        quest=journal.quest,
        boundary=journal.quest.boundary(services.home),
        surface=builder.Surface(connector.name, connector.capabilities) if connector else None,
        shell=services.shell.program,
        confined=services.shell.can_confine,
        cause=facts.cause,
        now=time.time(),
        spine=facts.spine,
        open_questions=facts.open_questions,
    )
    return Brief(builder.build(situation), lambda: catalogue.WORKBENCH + catalogue.SHARED)
