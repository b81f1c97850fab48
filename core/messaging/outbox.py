"""The outbox: everything a person should see. One push has a delivery for each chat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, select

from core.messaging import chats
from core.messaging.messages import Kind
from core.people import accounts
from core.secrets import scrub
from core.store import Tx
from core.store.schema import deliveries, parts, people, pushes, quests, records
from core.store.signals import Topic
from core.text.language import Language, Text, say, say_slashless

MOST_BUTTONS = 25  # Every platform that has buttons shows this many.


@dataclass(frozen=True)
class Push:
    kind: Kind
    text: Text
    markdown: bool = False  # Only for what a model wrote: Markdown eats characters from logs.
    files: Sequence[str] = ()  # As the spool named them.
    buttons: Sequence[tuple[Text, str]] = ()  # A label and its command.
    action: str | None = None
    supersedes: str | None = None  # Progress with this key that is still unsent is folded away.
    subject: str | None = None  # What a notice is about, so that it is not given twice.
    question_id: int | None = None
    question_ids: Sequence[int] = ()  # All of a digest's.


class StoredPush(NamedTuple):
    """A push as it was stored."""

    id: int
    quest_id: int | None
    kind: Kind
    text: str
    subject: str | None
    question_id: int | None
    question_ids: list[int] | None
    created_at: float

    @property
    def questions(self) -> list[int]:
        return self.question_ids or ([self.question_id] if self.question_id else [])


_SAID = records(pushes, StoredPush)
_LATEST = (
    _SAID.where(pushes.c.quest_id == bindparam("quest"), pushes.c.kind == bindparam("kind"))
    .order_by(pushes.c.id.desc())
    .limit(1)
)
_ANSWERED = (
    _SAID.select_from(parts.join(deliveries).join(pushes))
    .where(parts.c.detail == bindparam("message"))
    .where(deliveries.c.chat_id + 0 == bindparam("chat"))  # "+ 0" keeps to the message's index.
)
_LAST_IN = (
    _SAID.select_from(deliveries.join(pushes))
    .where(deliveries.c.chat_id == bindparam("chat"), deliveries.c.parts_sent > 0)
    .where(pushes.c.kind != Kind.RECEIPT)
    .where(pushes.c.quest_id.is_not(None) | pushes.c.question_id.is_not(None))
    .order_by(deliveries.c.id.desc())
    .limit(1)
)
_LANGUAGE = select(people.c.language).join(quests).where(quests.c.id == bindparam("quest"))


def send(
    tx: Tx,
    chat_ids: Iterable[int],
    push: Push,
    language: Language,
    quest_id: int | None = None,
    asked_in: int | None = None,
) -> int:
    """Queue a push for these chats, and return its id.

    `asked_in` is the quest whose conversation has the command that the push answers.
    """
    text, slashless = say(push.text, language), say_slashless(push.text, language)
    push_id = tx.insert(
        pushes,
        quest_id=quest_id,
        asked_in=asked_in if asked_in != quest_id else None,
        kind=push.kind,
        text=scrub(text),
        slashless=scrub(slashless) if slashless != text else None,
        markdown=push.markdown,
        files=list(push.files) or None,
        buttons=[(say(label, language), command) for label, command in push.buttons] or None,
        action=push.action,
        supersedes=push.supersedes,
        subject=push.subject,
        question_id=push.question_id,
        question_ids=list(push.question_ids) or None,
        created_at=tx.now,
    )
    for chat_id in chat_ids:
        address(tx, push_id, chat_id)
    for shown_in in filter(None, {quest_id, asked_in}):
        tx.signal(Topic.QUEST_CHANGED, shown_in)
    return push_id


def address(tx: Tx, push_id: int, chat_id: int) -> None:
    tx.insert(deliveries, push_id=push_id, chat_id=chat_id)
    tx.signal(Topic.CHAT, chat_id)


def publish(tx: Tx, quest_id: int, push: Push) -> int:
    """Queue a push for every chat that follows the quest, in the language of the quest's person."""
    return send(tx, chats.following(tx, quest_id), push, language_of(tx, quest_id), quest_id)


def tell(tx: Tx, person_id: int, push: Push) -> int:
    """Queue a push for each of a person's direct chats."""
    person = accounts.person(tx, person_id)
    chat_ids = [chat.id for chat in chats.direct(tx, person_id)]
    return send(tx, chat_ids, push, (person and person.language) or "en")


def language_of(tx: Tx, quest_id: int) -> Language:
    language: Language | None = tx.value(_LANGUAGE, quest=quest_id)
    return language or "en"


def latest(tx: Tx, quest_id: int, *kinds: Kind) -> StoredPush | None:
    found = (tx.one(StoredPush, _LATEST, quest=quest_id, kind=kind) for kind in kinds)
    return max(filter(None, found), default=None)


def told(tx: Tx, quest_id: int, push: Push, since: float) -> StoredPush | None:
    """The quest's latest push of this kind, if it has this subject and is recent enough."""
    last = latest(tx, quest_id, push.kind)
    return last if last and last.subject == push.subject and last.created_at >= since else None


def last_in(tx: Tx, chat_id: int) -> StoredPush | None:
    """The last word from any quest on a chat's screen."""
    return tx.one(StoredPush, _LAST_IN, chat=chat_id)


def of_message(tx: Tx, chat_id: int, message_id: str) -> StoredPush | None:
    """The push that a message on the platform was part of."""
    return tx.one(StoredPush, _ANSWERED, chat=chat_id, message=message_id)


def repeats(tx: Tx, quest_id: int, push: Push) -> bool:
    """Whether this is progress that only says again what the quest said last."""
    if push.kind != Kind.PROGRESS or push.files or push.action:
        return False
    last = latest(tx, quest_id, Kind.PROGRESS, Kind.REPLY, Kind.MILESTONE)
    return last is not None and last.text.split() == say(push.text, "en").split()
