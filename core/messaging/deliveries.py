"""Each chat's queue of pushes, and the record of each delivery's outcome."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypedDict, Unpack

from sqlalchemy import bindparam, func, or_, select

from core.messaging import chats, digest, outbox
from core.messaging.chats import Chat
from core.messaging.messages import URGENT, Kind, Part
from core.store import Tx, updater
from core.store.schema import chats as chat_table
from core.store.schema import (
    declare,
    deliveries,
    follows,
    parts,
    pushes,
    questions,
    quests,
    records,
)
from core.store.signals import Topic
from core.text import storable

LONGEST_DETAIL = 600  # A part's detail is indexed, and may be a platform's whole answer.
HELD_IN_VIEW = 200
WHOLE_TEXT = "*"  # In place of a long text's file, which is not kept and has to be made again.
MOST_FAILURES_COUNTED = 2000  # For each state, because ended deliveries pile up.


class DeliveryState(StrEnum):
    PENDING = auto()
    HELD = auto()
    SENT = auto()
    UNCONFIRMED = auto()
    FAILED = auto()
    FOLDED = auto()  # Superseded, stale, or carried by another delivery's digest.


class Delivery(NamedTuple):
    id: int
    push_id: int
    state: DeliveryState
    reason: str | None
    attempts: int  # Failed tries at the next part.
    due_at: float | None
    parts_sent: int
    rest: list[dict[str, Any]] | None  # The parts still to send, once they are fixed.
    quest_id: int | None
    kind: Kind
    text: str
    slashless: str | None
    markdown: bool
    files: list[str] | None
    buttons: list[list[str]] | None
    action: str | None
    supersedes: str | None
    question_id: int | None
    question_ids: list[int] | None
    created_at: float
    title: str | None
    current_quest: int | None  # The quest that the chat is talking to.

    @property
    def name(self) -> str:
        return f"#{self.quest_id} {self.title}".rstrip()

    @property
    def is_untouched(self) -> bool:
        """No attempt can have reached the platform, so its words may still change."""
        return self.rest is None and not self.attempts

    @property
    def label(self) -> str:
        """Names the quest, except on an answer from the one that the chat is talking to."""
        talking = self.quest_id == self.current_quest
        if self.quest_id is None or (talking and self.kind in (Kind.REPLY, Kind.RECEIPT)):
            return ""
        return "" if self.text.startswith(f"{self.name} · ") else self.name  # Named already.


class Attempts(TypedDict, total=False):
    attempts: int
    due_at: float | None
    parts_sent: int
    rest: list[dict[str, Any]] | None


class Trouble(NamedTuple):
    connector: str
    state: DeliveryState
    reason: str
    pushes: int


_change = updater(deliveries, Delivery._replace)
declare(parts, Delivery)  # A part's state is a delivery's.
_CURRENT_QUEST = (
    select(follows.c.quest_id)
    .where(follows.c.chat_id == deliveries.c.chat_id)
    .order_by(follows.c.chosen_at.desc())
    .limit(1)
    .scalar_subquery()
)
_DELIVERIES = records(
    deliveries, Delivery, pushes, quests, current_quest=_CURRENT_QUEST
).select_from(deliveries.join(pushes).outerjoin(quests))
_OF_CHAT = deliveries.c.chat_id == bindparam("chat")
_IS_PENDING = deliveries.c.state == DeliveryState.PENDING
_IS_HELD = deliveries.c.state == DeliveryState.HELD
_NEWEST = (
    select(deliveries.c.id)
    .where(deliveries.c.state == bindparam("state"), _OF_CHAT)
    .order_by(deliveries.c.id.desc())
    .limit(bindparam("most"))
    .correlate(None)
)
_QUEUE = _DELIVERIES.where(_IS_PENDING, _OF_CHAT).union_all(
    _DELIVERIES.where(deliveries.c.id.in_(_NEWEST))
)
_GET = _DELIVERIES.where(deliveries.c.id == bindparam("id"), _OF_CHAT)
_EXISTS = select(deliveries.c.id).where(deliveries.c.id == bindparam("id"))
_OPEN_QUESTION = select(questions.c.id).where(
    questions.c.id == bindparam("id"), questions.c.state == "open"
)
_RECENT = (
    _DELIVERIES.where(_OF_CHAT, pushes.c.created_at > bindparam("since"))
    .order_by(deliveries.c.id.desc())
    .limit(bindparam("most"))
)
_IDS = select(deliveries.c.id).where(_OF_CHAT).correlate(None)
_IS_PUT_OFF = _IS_PENDING & deliveries.c.due_at.is_not(None)
_UPDATE_WAITING = (
    deliveries.update()
    .where(deliveries.c.id.in_(_IDS.where(_IS_HELD).union_all(_IDS.where(_IS_PUT_OFF))))
    .returning(deliveries.c.id)
)
_CHATS_WITH_QUEUE = select(deliveries.c.chat_id).where(or_(_IS_PENDING, _IS_HELD)).distinct()
_FIRST_PENDING = (
    select(func.min(deliveries.c.id))
    .select_from(deliveries.join(chat_table).join(pushes))
    .where(_IS_PENDING, chat_table.c.connector == bindparam("name"))
    .group_by(deliveries.c.chat_id, pushes.c.kind)
)
_UPDATE_UNTRIED_FIRST = deliveries.update().where(
    deliveries.c.id.in_(_FIRST_PENDING.correlate(None)), deliveries.c.attempts == 0
)
_CHATS_OF_CONNECTOR = select(chat_table.c.id).where(chat_table.c.connector == bindparam("name"))
_UPDATE_PENDING = deliveries.update().where(
    _IS_PENDING, deliveries.c.chat_id.in_(_CHATS_OF_CONNECTOR)
)
_OF_PUSH = select(deliveries.c.chat_id, deliveries.c.state, deliveries.c.reason).where(
    deliveries.c.push_id == bindparam("push")
)
_UNSENT_PARTS = (
    select(parts.c.state, parts.c.detail)
    .where(parts.c.delivery_id == bindparam("delivery"), parts.c.state != DeliveryState.SENT)
    .order_by(parts.c.state)
)
_DELETE_UNSENT_PARTS = (
    parts.delete()
    .where(parts.c.delivery_id == bindparam("delivery"), parts.c.state != DeliveryState.SENT)
    .returning(parts.c.id, parts.c.content)
)
_CAUSE = (chat_table.c.connector, deliveries.c.reason, deliveries.c.attempts)
_TROUBLE = (
    select(*_CAUSE, func.count())
    .select_from(deliveries.join(chat_table).join(pushes))
    .where(deliveries.c.id.in_(_NEWEST), deliveries.c.reason.is_not(None))
    .where(pushes.c.created_at > bindparam("since"))
    .group_by(*_CAUSE)
)


def queue(tx: Tx, chat_id: int) -> list[Delivery]:
    """What is pending for a chat, and the latest of what is held, oldest first.

    Held pushes are all released together, so the older ones need not be loaded before then.
    """
    return sorted(
        tx.all(Delivery, _QUEUE, chat=chat_id, state=DeliveryState.HELD, most=HELD_IN_VIEW)
    )


def get(tx: Tx, chat_id: int, delivery_id: int) -> Delivery | None:
    return tx.one(Delivery, _GET, chat=chat_id, id=delivery_id)


def exists(tx: Tx, delivery: Delivery) -> bool:
    return tx.value(_EXISTS, id=delivery.id) is not None


def recent(tx: Tx, chat_id: int, since: float, most: int) -> list[Delivery]:
    return tx.all(Delivery, _RECENT, chat=chat_id, since=since, most=most)


def take_up(tx: Tx, connectors: Collection[str]) -> None:
    """Count a chat's next push of each kind as tried: the last gateway may have died sending it."""
    for connector in connectors:
        tx.rows(_UPDATE_UNTRIED_FIRST, name=connector, attempts=1)
    cancel_retry_waits(tx, connectors)


def cancel_retry_waits(tx: Tx, connectors: Iterable[str]) -> None:
    """End the waits between tries: the platform is back, or the clock may have been ahead."""
    for connector in connectors:
        tx.rows(_UPDATE_PENDING, name=connector, due_at=None)
    for chat_id in tx.all(int, _CHATS_WITH_QUEUE):
        tx.signal(Topic.CHAT, chat_id)


def fate(tx: Tx, push_id: int) -> list[tuple[DeliveryState, str | None]]:
    return [(DeliveryState(state), reason) for _, state, reason in tx.rows(_OF_PUSH, push=push_id)]


def troubled_states(now: float) -> dict[DeliveryState, float]:
    """Each with the time from which its deliveries count. Those that have ended do for a day."""
    waiting = dict.fromkeys((DeliveryState.PENDING, DeliveryState.HELD), 0.0)
    return waiting | dict.fromkeys((DeliveryState.FAILED, DeliveryState.UNCONFIRMED), now - 86400)


def troubles(tx: Tx, chat_id: int) -> list[Trouble]:
    """What is stuck for a chat, and what went wrong in the last day."""
    counts: Counter[tuple[str, DeliveryState, str]] = Counter()
    for state, since in troubled_states(tx.now).items():
        most = MOST_FAILURES_COUNTED if since else 2**31 - 1
        found = tx.rows(_TROUBLE, chat=chat_id, state=state, since=since, most=most)
        for connector, reason, attempts, count in found:
            # The message that asks for the status has just released what was held.
            released = state == DeliveryState.PENDING and not attempts
            counts[connector, DeliveryState.HELD if released else state, reason] += count
    return [Trouble(*cause, count) for cause, count in counts.items()]


def mark(
    tx: Tx, delivery: Delivery, state: DeliveryState, reason: str | None, **fields: Unpack[Attempts]
) -> None:
    _change(tx, delivery.id, state=state, reason=reason, **fields)
    tx.signal(Topic.DELIVERED, delivery.push_id)


def fix_parts(tx: Tx, delivery: Delivery, rest: list[Part] | None) -> None:
    """Record what will be sent, so that a retry sends the same words under the same key."""
    _change(tx, delivery.id, rest=None if rest is None else list(map(asdict, rest)))


def advance(
    tx: Tx, delivery: Delivery, unsent: list[Part], state: DeliveryState, detail: str
) -> None:
    """Move past the first part. `detail` is its id on the platform, or else why it has none."""
    detail, rest, content = storable(detail)[:LONGEST_DETAIL], unsent[1:], None
    if unsent and state != DeliveryState.SENT:
        is_own_file = unsent[0].file and unsent[0].file not in (delivery.files or ())
        content = asdict(Part(file=WHOLE_TEXT) if is_own_file else unsent[0])
    tx.insert(parts, delivery_id=delivery.id, state=state, detail=detail, content=content)
    progress = Attempts(parts_sent=delivery.parts_sent + 1, attempts=0, due_at=None)
    progress["rest"] = [asdict(part) for part in rest] or None
    if rest:
        _change(tx, delivery.id, reason=None, **progress)
        return
    if state == DeliveryState.SENT and delivery.parts_sent:
        # An earlier part that failed or is unconfirmed gives the delivery its state.
        state, detail = next(iter(tx.rows(_UNSENT_PARTS, delivery=delivery.id)), (state, detail))
    mark(tx, delivery, state, None if state == DeliveryState.SENT else detail, **progress)


def hold(tx: Tx, chat: Chat, delivery: Delivery, reason: str, until: float | None) -> None:
    mark(tx, delivery, DeliveryState.HELD, reason, due_at=until)
    if delivery.kind in URGENT:
        divert(tx, chat, delivery)


def reopen(tx: Tx, chat: Chat, *, heard: bool) -> None:
    """The person has written, or a probe is due: whatever was held or put off may go."""
    chats.change(tx, chat.id, closed=None, heard_at=tx.now if heard else chat.heard_at)
    if tx.rows(_UPDATE_WAITING, chat=chat.id, state=DeliveryState.PENDING, due_at=None):
        tx.signal(Topic.CHAT, chat.id)


def retry(tx: Tx, chat: Chat, delivery: Delivery) -> None:
    """Try now, with whatever it waits behind. Of an ended delivery, only what did not arrive goes.

    Those parts get new keys, because `parts_sent` goes on.
    """
    reopen(tx, chat, heard=False)
    if delivery.state == DeliveryState.HELD:  # Quiet hours hold only what has never been tried.
        _change(tx, delivery.id, attempts=max(1, delivery.attempts))
    elif delivery.state != DeliveryState.PENDING:
        removed = tx.rows(_DELETE_UNSENT_PARTS, delivery=delivery.id)
        lost = [part for _, part in sorted(removed, key=lambda row: row[0])]
        mark(tx, delivery, DeliveryState.PENDING, None, rest=lost if lost and all(lost) else None)
    tx.signal(Topic.CHAT, chat.id)


def merge(tx: Tx, chat: Chat, batch: list[Delivery]) -> None:
    """Replace several deliveries by one digest, which takes the place of the first."""
    push, quest_id = digest.of(batch, lambda question: bool(tx.rows(_OPEN_QUESTION, id=question)))
    push_id = outbox.send(tx, [], push, "en", quest_id)
    # The digest keeps the age of its oldest push.
    tx.update(pushes, push_id, created_at=batch[0].created_at)
    _change(tx, batch[0].id, push_id=push_id)
    # The digest took the first push's row, so that push needs a new one to be marked as folded.
    first = tx.insert(deliveries, push_id=batch[0].push_id, chat_id=chat.id)
    fold(tx, [batch[0]._replace(id=first), *batch[1:]], "in a digest")


def fold(tx: Tx, batch: list[Delivery], reason: str) -> None:
    for delivery in batch:
        mark(tx, delivery, DeliveryState.FOLDED, reason)


def divert(tx: Tx, chat: Chat, delivery: Delivery) -> None:
    """Send a push to its person's other chats too."""
    addressed = {chat_id for chat_id, *_ in tx.rows(_OF_PUSH, push=delivery.push_id)}
    for chat_id in other_chats(tx, chat, delivery):
        if chat_id not in addressed:
            outbox.address(tx, delivery.push_id, chat_id)


def other_chats(tx: Tx, chat: Chat, delivery: Delivery) -> list[int]:
    """Where else the person whom a push is for can be reached."""
    if (person_id := chats.served(tx, chat, delivery.quest_id)) is None:
        return []
    return [
        each.id for each in chats.direct(tx, person_id) if each.id != chat.id and not each.closed
    ]
