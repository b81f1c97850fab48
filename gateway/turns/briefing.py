"""Gathers what a turn's prompt is built from, and which tools go with it."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from core.jobs import project_shell, remote_access
from core.messaging import chats, outbox
from core.messaging.chats import Chat
from core.messaging.mailbox import FROM_PEOPLE, Cause
from core.quests import questions
from core.quests.questions import Question
from core.quests.quests import Quest
from core.skills.library import Library, SkillSet
from core.store import Tx
from core.text.language import Language
from core.tools import skills
from core.tools.tool import Tool
from core.turns import prompt_records, spine, turns
from core.turns.journal import Journal
from core.turns.prompt_records import PromptRecord
from core.turns.spine import Spine
from gateway.research import actions as research
from gateway.services import Services
from gateway.turns import catalogue
from prompts import blocks, builder, from_files
from prompts.blocks import Block
from prompts.context import FileTexts, PromptContext, Surface
from prompts.reminder import ProgressReminder
from prompts.store import Snapshot


class TurnInputs(NamedTuple):
    """What the database knows, read in the transaction that opens the turn."""

    cause: Cause
    chat: Chat | None
    spine: Spine | None
    open_questions: list[Question]
    followers: list[Chat]  # The other chats that get its pushes.
    language: Language | None

    @property
    def waiting_chat(self) -> Chat | None:
        return self.chat if self.cause in FROM_PEOPLE else None


class Briefing(NamedTuple):
    snapshot: str
    blocks: list[Block]  # All but the conversation and the mail, which the journal has.
    tools: Callable[[], Sequence[type[Tool]]]
    is_review: bool = False
    footnote: Callable[[str], str] | None = None  # For each tool result, given the tool's name.

    def news(self, seen: Mapping[str, int]) -> tuple[str, dict[str, int]]:
        """What an agent with a history of its own has yet to be told, and the next `seen`."""
        current, known = self.blocks, seen
        if self.is_review and seen:  # What a review leaves out has not been withdrawn.
            current = [block for block in self.blocks if block.name in blocks.CHANGING]
            known = {name: seen[name] for name, _ in current if name in seen}
        text, marks = blocks.news(current, known)
        return text, {**seen, **marks}


def gather(tx: Tx, quest: Quest, causes: Sequence[Cause]) -> TurnInputs:
    # Unless a message started the turn, the agent needs a reminder of where the work stands.
    needs_spine = any(cause != Cause.MESSAGE for cause in causes)
    others = (id for id in sorted(chats.following(tx, quest.id)) if id != quest.chat_id)
    return TurnInputs(
        cause=Cause.RESUME if Cause.RESUME in causes else turns.weightiest(causes),
        chat=chats.get(tx, quest.chat_id) if quest.chat_id else None,
        spine=spine.gather(tx, quest.id) if needs_spine else None,
        open_questions=questions.open_in(tx, quest.id),
        followers=[chats.get(tx, id) for id in others],
        language=None if Cause.MESSAGE in causes else outbox.language_of(tx, quest.id),
    )


async def prepare(
    services: Services, journal: Journal, inputs: TurnInputs, *, is_outside: bool = False
) -> Briefing:
    """Build the turn's prompt, and leave a record of it for the turn's next commit."""
    await research.ensure_worktree(services, journal)
    brief = await compose(services, journal, inputs)
    texts = dict(brief.blocks) if is_outside or brief.is_review else _not_in_history(brief, journal)
    if not is_outside:
        texts["tools"] = ", ".join(tool.name for tool in brief.tools())
    if journal.summary:
        texts["summary"] = journal.summary
    first, last = journal.messages[0].id, journal.messages[-1].id
    quest_id = journal.quest.id
    record = PromptRecord(journal.turn.id, brief.snapshot, texts, first, last)
    journal.deferred_writes.append(lambda tx: prompt_records.add(tx, quest_id, record))
    return brief


def _not_in_history(brief: Briefing, journal: Journal) -> dict[str, str]:
    """All blocks but the steady ones that the stored system message or an earlier turn has."""
    earlier = [message for message in journal.messages if message.is_old]
    seen = {name: mark for message in earlier for name, mark in message.told.items()}
    has_system, marks = any(message.system for message in earlier), blocks.marks(brief.blocks)
    return {
        name: text
        for name, text in brief.blocks
        if name in blocks.CHANGING or (has_system and seen.get(name) != marks[name])
    }


async def compose(
    services: Services, journal: Journal, inputs: TurnInputs, *, is_opening: bool = True
) -> Briefing:
    """Build the prompt and change nothing, so that it also serves a preview."""
    quest, library = journal.quest, services.skills
    is_review = inputs.cause == Cause.REVIEW
    names = dict.fromkeys(chat.connector for chat in (inputs.chat, *inputs.followers) if chat)
    surfaces = [
        Surface(name, connector.capabilities)
        for name in names
        if (connector := services.connectors.get(name))
    ]
    toolset = _TurnTools(library, journal, [surface.connector for surface in surfaces])

    def read() -> tuple[Snapshot, FileTexts]:
        snapshot, skill_set = services.prompts.current(), toolset.skill_set()
        active = from_files.active_skills(skill_set, quest, toolset.connectors)
        listed = from_files.skill_list(library, skill_set)
        return snapshot, from_files.read(services.home, quest, listed, active, lean=is_review)

    if from_files.has_any(services.home, library, quest) or toolset.loaded():
        snapshot, found = await asyncio.to_thread(read)
    else:
        prompts = services.prompts
        snapshot = prompts.unchanged(toolset.connectors) or await asyncio.to_thread(prompts.current)
        found = FileTexts(from_files.skill_list(library, None))
    steps = [message for message in journal.messages if not message.is_old] if is_opening else []
    boundary = quest.boundary(services.home)
    if quest.workdir:  # It may be on a slow disk.
        python = await asyncio.to_thread(project_shell.python, quest, services.home)
    else:
        python = project_shell.python(quest, services.home)
    context = PromptContext(
        quest=quest,
        boundary=boundary,
        snapshot=snapshot,
        files=found,
        surfaces=surfaces,
        shell=services.shell.program,
        confined=services.shell.can_confine,
        writable=services.shell.writable(boundary),
        python=python,
        remotes=[each.name for each in remote_access.usable(services.remotes, quest.person_id)],
        cause=inputs.cause,
        now=time.time(),
        language=inputs.language,
        spine=inputs.spine,
        open_questions=inputs.open_questions,
        mail=journal.mail if is_opening else [],
        earlier_try=steps[:-1] if journal.mail else steps,
    )
    footnote = ProgressReminder().footnote if context.is_unattended else None
    return Briefing(snapshot.id, builder.build(context), toolset.tools, is_review, footnote)


class _TurnTools:
    """The tools of a turn. A skill adds to them, and only a compaction takes any away."""

    def __init__(self, library: Library, journal: Journal, connectors: list[str]) -> None:
        self._library, self._journal, self.connectors = library, journal, connectors
        self._skill_set: SkillSet | None = None

    def skill_set(self) -> SkillSet:
        """Read in a thread, or else just after the `skill` tool has parsed every file."""
        self._skill_set = self._skill_set or self._library.of(self._journal.quest.person_id)
        return self._skill_set

    def loaded(self) -> set[str]:
        return skills.loaded(self._journal.messages)

    def tools(self) -> Sequence[type[Tool]]:
        journal, loaded = self._journal, self.loaded()
        if journal.is_review:
            return catalogue.FOR_REVIEW
        unlocked = {name for message in journal.messages for name in message.tools}
        if loaded or self._skill_set:
            skill_set = self.skill_set()
            in_use = from_files.active_skills(skill_set, journal.quest, self.connectors)
            in_use += filter(None, map(skill_set.skills.get, loaded))
            unlocked.update(name for skill in in_use for name in skill.tools)
        return catalogue.offered(journal.quest, unlocked)
