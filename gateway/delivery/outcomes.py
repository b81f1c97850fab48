"""What each outcome of a send means for its delivery and its chat."""

import logging
from dataclasses import dataclass
from typing import Any, get_args

from connectors.base import Connector
from core.messaging import chats, deliveries, outbox, triage
from core.messaging.chats import Chat
from core.messaging.deliveries import Delivery, DeliveryState
from core.messaging.messages import (
    Failed,
    Held,
    Kind,
    Outcome,
    Part,
    Retry,
    Sent,
    TooLong,
    Unconfirmed,
)
from core.messaging.outbox import Push
from core.secrets import redact, scrub
from core.store import Tx
from core.text.language import Language, Phrase, Text, is_chinese, say

log = logging.getLogger(__name__)

SHORTEST_PART = 40  # A platform that finds this too long has some other complaint.
FAILURE_NOTICE = "failure"

NOT_DELIVERED = Phrase(
    "A message could not be delivered here: {reason}", "有一条消息未能送达：{reason}"
)
FILE_NOT_DELIVERED = Phrase("{name} was not sent: {reason}", "{name} 未发送：{reason}")
CLOSED_ELSEWHERE = Phrase(
    "A chat on {connector} takes no messages, so they are being kept: {reason}",
    "{connector} 上有一个对话无法接收消息，消息已暂存：{reason}",
)
NEVER_SHORT_ENOUGH = Phrase(
    "the platform finds even a short piece too long", "即使拆得很短，平台仍认为过长"
)


@dataclass(frozen=True)
class Due:
    """The delivery that a chat gets next."""

    chat: Chat
    connector: Connector[Any]
    row: Delivery
    most_parts: int
    is_last_news: bool


def record(tx: Tx, due: Due, parts: list[Part], outcome: Outcome) -> None:
    chat, row = due.chat, due.row
    if not deliveries.exists(tx, row):  # Its quest was deleted meanwhile.
        return
    match outcome:
        case Sent(message_id):
            deliveries.advance(tx, row, parts, DeliveryState.SENT, message_id)
        case Unconfirmed(reason):
            why = said(tx, chat, row, reason)
            deliveries.advance(tx, row, parts, DeliveryState.UNCONFIRMED, why)
        case Retry(reason, after):
            wait = triage.backoff(row.attempts) if after is None else after
            again = deliveries.Attempts(attempts=row.attempts + 1, due_at=tx.now + wait)
            deliveries.mark(tx, row, DeliveryState.PENDING, said(tx, chat, row, reason), **again)
        case Held() if chats.get(tx, chat.id).heard_at != chat.heard_at:
            pass  # The person wrote while it was in flight, so the refusal is stale.
        case Held(reason, probe_after, tell_elsewhere, may_have_arrived):
            if tell_elsewhere:
                _tell_elsewhere(tx, chat, row, reason)
            chats.change(tx, chat.id, closed=said(tx, chat, row, reason))
            if may_have_arrived:
                deliveries.mark(tx, row, row.state, row.reason, attempts=row.attempts + 1)
            elif not row.parts_sent and not row.attempts:  # It may still join a digest.
                deliveries.fix_parts(tx, row, None)
            hold(tx, chat, row, reason, probe_after and tx.now + probe_after)
        case TooLong() if len(parts[0].text) > SHORTEST_PART:
            halves = due.connector.split(parts[0], len(parts[0].text) // 2 + 1)
            deliveries.fix_parts(tx, row, [*halves, *parts[1:]])
        case TooLong():
            _fail(tx, due, parts, NEVER_SHORT_ENOUGH)
        case Failed(reason):
            _fail(tx, due, parts, reason)


def _tell_elsewhere(tx: Tx, chat: Chat, row: Delivery, reason: Text) -> None:
    """Once: a push that a probe has released still has its reason, in either language."""
    if row.reason not in [scrub(say(reason, each)) for each in get_args(Language)]:
        notice = Push(Kind.NOTICE, CLOSED_ELSEWHERE(connector=chat.connector, reason=reason))
        outbox.send(tx, deliveries.other_chats(tx, chat, row), notice, _language(tx, chat, row))
        deliveries.divert(tx, chat, row)


def hold(tx: Tx, chat: Chat, row: Delivery, reason: Text, until: float | None) -> None:
    deliveries.hold(tx, chat, row, said(tx, chat, row, reason), until)


def _fail(tx: Tx, due: Due, parts: list[Part], reason: Text) -> None:
    chat, row = due.chat, due.row
    deliveries.advance(tx, row, parts, DeliveryState.FAILED, said(tx, chat, row, reason))
    log.warning("Delivery %d to %s failed: %s", row.id, chat.connector, redact(say(reason, "en")))
    if parts and row.supersedes != FAILURE_NOTICE:
        name = file_name(parts[0].file or "")
        text = (FILE_NOT_DELIVERED if name else NOT_DELIVERED)(name=name, reason=reason)
        notice = Push(Kind.NOTICE, text, supersedes=FAILURE_NOTICE)
        outbox.send(tx, [chat.id], notice, _language(tx, chat, row))


def file_name(spooled: str) -> str:
    return spooled.rpartition("/")[2]


def said(tx: Tx, chat: Chat, row: Delivery, text: Text) -> str:
    return scrub(say(text, _language(tx, chat, row)))


def _language(tx: Tx, chat: Chat, row: Delivery) -> Language:
    """A group, a guest and a newcomer have none of their own, so the push's stands in."""
    if (person := chats.person_of(tx, chat)) and person.language:
        return person.language
    if row.quest_id:
        return outbox.language_of(tx, row.quest_id)
    return "zh" if is_chinese(row.text) else "en"
