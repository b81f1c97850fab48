"""Shows a turn's answer as it is written, and its latest step, in the chat and the console."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import from_json

from connectors.base import Connector
from core.agents.models.unfinished import showable
from core.messaging import outbox
from core.messaging.chats import Chat
from core.messaging.mailbox import Cause
from core.messaging.previews import Preview
from core.quests import questions, quests
from core.secrets import scrub
from core.store import Tx
from core.store.signals import Topic
from core.text import headline
from core.text.language import Language, Phrase, Text, say
from core.turns.journal import Journal
from gateway.services import Services
from gateway.turns.briefing import TurnInputs

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.2  # A reply that is whole by then gets no preview.
STEPS_AFTER = 1.0  # Seconds. A shorter turn's steps are not worth a look.
REPEAT_SECONDS, MOST_REPEATS = 10, 60  # A platform drops a preview that is not renewed.
LONGEST_TEXT = 30_000
_SUBJECTS = ("command", "path", "query", "name")  # Arguments that say what a step is about.

STEP = Phrase("⏳ Step {number}: {what}", "⏳ 第 {number} 步：{what}")


@contextlib.contextmanager
def previewing(
    services: Services, journal: Journal, inputs: TurnInputs
) -> Iterator[Callable[[Text], None]]:
    """Yields a function to call with the turn's reply. Without one, no preview waits for it."""
    replies: list[Text] = []
    if inputs.cause == Cause.REVIEW:  # Its usual answer is not for people.
        yield replies.append
        return
    previewer = Previewer(services, journal, inputs.waiting_chat)
    try:
        yield replies.append
    finally:
        previewer.end(is_answered=any(replies))


class Previewer:
    """A quick turn costs one timer. Only a slow one gets a task."""

    def __init__(self, services: Services, journal: Journal, chat: Chat | None) -> None:
        self._services, self._quest, self._draft = services, journal.quest, journal.draft
        self._chat, self._began = chat, time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None
        self._connector: Connector[Any] | None = None  # Once it shows this turn.
        self._draft.on_change = self._note_change

    def end(self, is_answered: bool) -> None:
        self._draft.on_change = lambda: None
        if self._timer:
            self._timer.cancel()
        if self._task:
            self._task.cancel()
        if self._services.previews.pop(self._quest.id, None):
            self._services.store.signals.send(Topic.PREVIEW, self._quest.id)
        if self._connector and self._chat:
            self._connector.end_preview(self._chat.address, is_answered)

    def _note_change(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._wake)

    def _wake(self) -> None:
        self._timer = None
        if self._task is None:
            self._is_due = asyncio.Event()
            self._task = asyncio.create_task(self._run())
        self._is_due.set()

    async def _run(self) -> None:
        try:
            language = await self._services.store.run(outbox.language_of, self._quest.id)
            async with asyncio.TaskGroup() as group:
                if self._chat:  # Apart, so that a slow platform does not hold up the console.
                    group.create_task(self._show_in(self._chat))
                await self._publish(language)
        except Exception as error:
            log.warning("Quest %d goes on without a preview: %r", self._quest.id, error)

    async def _publish(self, language: Language) -> None:
        quest, previews, first_key = self._quest, self._services.previews, secrets.randbits(30) + 1
        while await self._is_due.wait():
            self._is_due.clear()
            preview = self._read(first_key + self._draft.passage, language)
            is_blank = not preview.text and not preview.activity
            if not is_blank and previews.get(quest.id) != (quest.person_id, preview):
                previews[quest.id] = quest.person_id, preview
                self._services.store.signals.send(Topic.PREVIEW, quest.id)

    def _read(self, key: int, language: Language) -> Preview:
        draft = self._draft
        written = "".join(draft.pieces)[:LONGEST_TEXT]
        text = showable(written, may_open_in_reasoning=draft.may_open_in_reasoning)
        if not draft.steps or (draft.is_writing and text):
            return Preview(key, text)
        if time.monotonic() - self._began < STEPS_AFTER:
            self._note_change()
            return Preview(key)
        return Preview(key, text, say(STEP(number=draft.steps, what=_about(*draft.step)), language))

    async def _show_in(self, chat: Chat) -> None:
        services, quest_id = self._services, self._quest.id
        connector = services.connectors.get(chat.connector)
        if not connector or not connector.can_preview(chat.address):
            return
        self._connector, repeats = connector, 0
        with services.store.signals.watch((Topic.PREVIEW, quest_id)) as changed:
            while chat.connector in services.held:
                changed.clear()
                if wait := await self._offer(connector, chat):
                    await asyncio.sleep(wait)
                    continue
                try:
                    async with asyncio.timeout(REPEAT_SECONDS if repeats < MOST_REPEATS else None):
                        await changed.wait()
                    repeats = 0
                except TimeoutError:
                    repeats += 1

    async def _offer(self, connector: Connector[Any], chat: Chat) -> float:
        quest = self._quest
        if (latest := self._services.previews.get(quest.id)) is None:
            return 0
        preview = latest[1]

        def is_wanted(tx: Tx) -> bool:
            # A preview has no label, so it is for the quest that the chat is talking to.
            current = quests.current(tx, chat.id, quest.person_id)
            is_asking = preview.activity and questions.open_in(tx, quest.id)
            return bool(current and current.id == quest.id and not is_asking)

        if not await self._services.store.run(is_wanted):
            return 0
        return await connector.preview(chat.address, preview)


def _about(name: str, arguments: str) -> str:
    with contextlib.suppress(ValueError, TypeError):
        given = dict(from_json(arguments))
        name += next((f" {given[key]}" for key in _SUBJECTS if isinstance(given.get(key), str)), "")
    return headline(scrub(name), 80)  # Masked first, or the cut could leave half a secret.
