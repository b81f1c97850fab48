"""Giving a quest mail, and waking it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Unpack

from core import bounds
from core.hosts import leases
from core.messaging import backlog, mailbox, outbox
from core.messaging.chats import Chat
from core.messaging.mailbox import FROM_PEOPLE, Cause, MailState, Sender
from core.messaging.messages import Attachment, Kind
from core.messaging.outbox import Push
from core.quests import policy, quests
from core.quests.quests import Quest, QuestState
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase

RESUME = Phrase("▶ Resume", "▶ 继续")
SKIP = Phrase("Set it aside", "搁置并继续")
QUEUED = Phrase(
    "Queued: the agent will see this at its next step.", "已排队：智能体下一步就会看到。"
)
HELD = Phrase(
    "Kept. This quest is paused until you /resume.", "已保存。任务已暂停，发送 /resume 后处理。"
)


def post(tx: Tx, quest: Quest, cause: Cause, text: str, **fields: Unpack[Sender]) -> int:
    """Put mail in a quest's mailbox, and wake the quest if its state allows."""
    mail_id = mailbox.add(tx, cause, MailState.WAITING, text, quest_id=quest.id, **fields)
    wake(tx, quest, cause)
    return mail_id


def hand_over(
    tx: Tx,
    quest: Quest,
    chat: Chat,
    text: str,
    *,
    attachments: Sequence[Attachment] = (),
    in_album: bool = False,
    key: str | None = None,
    quote: str | None = None,
    is_quiet: bool = False,
) -> None:
    """Give a quest a message from its person, and tell them if it has to wait, unless quiet."""
    is_paused = quest.state == QuestState.PAUSED
    is_busy = quest.state == QuestState.WORKING and quest.turn_id is not None
    waits = is_paused or is_busy or quest.agent == quests.MCP_CLIENT
    # An idle quest takes its mail at once, so a plain chat is spared the count.
    is_idle = quest.state == QuestState.PARKED and quest.chat_id and not (waits or quest.turn_id)
    is_crowded = not is_idle and backlog.check_unanswered(tx, chat.id) >= bounds.MOST_RECEIPTS
    follows_album = in_album and waits and mailbox.unread(tx, quest.id)
    if waits and not (is_quiet or is_crowded or follows_album):
        outbox.send(tx, [chat.id], _receipt(quest), outbox.language_of(tx, quest.id), quest.id)
    mailbox.add(
        tx,
        Cause.MESSAGE,
        MailState.PREPARING if attachments else MailState.WAITING,
        text,
        quest_id=quest.id,
        chat_id=chat.id,
        person_id=quest.person_id,
        host=quest.host if attachments else None,
        attachments=[asdict(file) | {"in_album": in_album} for file in attachments] or None,
        key=key,
        quote=quote,
    )
    if not quest.goal:
        quests.set_goal(tx, quest.id, text)
    if not wake(tx, quest, Cause.MESSAGE) or quest.chat_id != chat.id:
        quests.change(tx, quest.id, chat_id=chat.id)


def _receipt(quest: Quest) -> Push:
    if quest.state == QuestState.PAUSED:
        return Push(Kind.NOTICE, HELD, buttons=[resume_button(quest)])
    return Push(Kind.RECEIPT, QUEUED)


def resume_button(quest: Quest) -> tuple[Phrase, str]:
    return RESUME, f"/resume {quest.id}"


def wake(tx: Tx, quest: Quest, cause: Cause) -> bool:
    if not policy.wakes(quest.state, cause, quest.reason):
        return False
    state = QuestState.WORKING
    if cause in FROM_PEOPLE:  # Someone is waiting, so a backoff is cut short.
        quests.change(tx, quest.id, state=state, reason=None, retry_at=None, stalls=0, auto_turns=0)
        if leases.is_down(tx, quest.host):
            outbox.publish(tx, quest.id, Push(Kind.NOTICE, leases.IS_DOWN(host=quest.host)))
    else:
        quests.change(tx, quest.id, state=state, reason=None)
    tx.signal(Topic.QUEST, quest.id)
    return True
