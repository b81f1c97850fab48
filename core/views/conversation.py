"""What was said in a quest or in a chat: its mail and its pushes, as one sequence."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, select

from core.messaging.mailbox import Cause, Mail
from core.messaging.messages import DIGESTS, Kind
from core.store import Tx
from core.store.schema import accounts, chats, deliveries, mail, pushes, quests, records
from core.views import NEWEST


class Position(NamedTuple):
    """A point in a conversation: the last mail and the last push or delivery at or before it."""

    mail: int
    push: int


END = Position(NEWEST, NEWEST)


class ShownPush(NamedTuple):
    place: int  # Its own id in a quest, and its delivery's in a chat.
    id: int
    quest_id: int | None
    kind: Kind
    text: str
    markdown: bool
    files: list[str] | None
    buttons: list[list[str]] | None
    question_id: int | None
    created_at: float
    title: str | None


class ConversationPage(NamedTuple):
    entries: list[Mail | ShownPush]  # Oldest first.
    start: Position
    end: Position
    more: bool  # In the direction that was read.


_Both = tuple[Select[Any], Select[Any]]  # One reads backward, and one forward.
_Source = tuple[list[_Both], list[_Both]]  # Its mail, and its pushes.


def _both_ways(rows: Select[Any], place: ColumnElement[Any]) -> _Both:
    rows = rows.limit(bindparam("most"))
    return (
        rows.where(place <= bindparam("place")).order_by(place.desc()),
        rows.where(place > bindparam("place")).order_by(place),
    )


_MAIL = records(mail, Mail)
_SUBJECT: ColumnElement[int] = bindparam("subject")
_COMMANDS = (
    _MAIL.select_from(mail.join(quests))
    .where(mail.c.quest_id == _SUBJECT, mail.c.kind == Cause.COMMAND)
    .where(mail.c.person_id == quests.c.person_id, mail.c.key.is_not(None), mail.c.text != "")
)
_PUSHES = records(pushes, ShownPush, quests, place=pushes.c.id.label("place")).select_from(
    pushes.outerjoin(quests)
)
# A quest's rows are indexed by kind, so each kind is read apart.
_IN_QUEST = (
    [
        _both_ways(
            _MAIL.where(mail.c.quest_id == _SUBJECT, mail.c.kind == Cause.MESSAGE), mail.c.id
        ),
        _both_ways(_COMMANDS, mail.c.id),
    ],
    [
        _both_ways(_PUSHES.where(pushes.c.asked_in == _SUBJECT), pushes.c.id),
        *(
            _both_ways(
                _PUSHES.where(pushes.c.quest_id == _SUBJECT, pushes.c.kind == kind), pushes.c.id
            )
            for kind in Kind
            if kind not in DIGESTS
        ),
    ],
)
_IN_CHAT = (
    [_both_ways(_MAIL.where(mail.c.chat_id == _SUBJECT, mail.c.key.is_not(None)), mail.c.id)],
    [
        _both_ways(
            records(pushes, ShownPush, quests, place=deliveries.c.id.label("place"))
            .select_from(deliveries.join(pushes).outerjoin(quests))
            .where(deliveries.c.chat_id == _SUBJECT)
            .where(*(pushes.c.kind != kind for kind in sorted(DIGESTS))),
            deliveries.c.id,
        )
    ],
)
_FILES = select(pushes.c.files).where(pushes.c.id == bindparam("push"))
_FILES_OF_QUEST = _FILES.join(quests).where(quests.c.person_id == bindparam("person"))
_ITS_ACCOUNT = (accounts.c.connector == chats.c.connector) & (accounts.c.key == chats.c.key)
_FILES_DELIVERED = _FILES.select_from(
    pushes.join(deliveries).join(chats).join(accounts, _ITS_ACCOUNT)
).where(accounts.c.person_id == bindparam("person"))


def of_quest(tx: Tx, quest_id: int, place: Position, most: int, forward: bool) -> ConversationPage:
    return _read(tx, _IN_QUEST, quest_id, place, most, forward)


def of_chat(tx: Tx, chat_id: int, place: Position, most: int, forward: bool) -> ConversationPage:
    return _read(tx, _IN_CHAT, chat_id, place, most, forward)


def files_of(tx: Tx, person_id: int, push_id: int) -> list[str]:
    """A push's files, if it came from the person's quest or went to their chat."""
    asked = {"person": person_id, "push": push_id}
    return tx.value(_FILES_OF_QUEST, **asked) or tx.value(_FILES_DELIVERED, **asked) or []


def _read(
    tx: Tx, source: _Source, subject: int, place: Position, most: int, forward: bool
) -> ConversationPage:
    def side(record: Any, statements: list[_Both], at: int) -> list[Any]:
        asked = {"subject": subject, "place": at, "most": most + 1}
        found = (row for each in statements for row in tx.all(record, each[forward], **asked))
        return sorted(found, reverse=forward)  # The nearest comes last.

    said, shown = side(Mail, source[0], place.mail), side(ShownPush, source[1], place.push)
    if not forward:
        place = Position(said[-1].id if said else 0, shown[-1].place if shown else 0)
    entries, reached = list[Mail | ShownPush](), place
    step_back = 0 if forward else 1  # Going backward, the next page ends just before an entry.
    while (said or shown) and len(entries) < most:
        # Each side keeps its own order even if the clock jumped, so that a place skips nothing.
        if not shown or (said and (said[-1].created_at <= shown[-1].created_at) == forward):
            entries.append(message := said.pop())
            reached = reached._replace(mail=message.id - step_back)
        else:
            entries.append(push := shown.pop())
            reached = reached._replace(push=push.place - step_back)
    if forward:
        return ConversationPage(entries, place, reached, bool(said or shown))
    return ConversationPage(entries[::-1], reached, place, bool(said or shown))
