"""The mailbox: everything people send, and everything else that can wake a quest."""

from enum import StrEnum, auto
from typing import Any, NamedTuple, TypedDict, Unpack

from sqlalchemy import bindparam, or_, select

from core.secrets import scrub
from core.store import Tx, finder, updater
from core.store.schema import mail, records
from core.store.signals import Topic


class Cause(StrEnum):
    """What a piece of mail is, and so why a turn runs."""

    MESSAGE = auto()
    COMMAND = auto()  # Dealt with by the gateway, and never shown to an agent.
    RESUME = auto()
    ANSWER = auto()
    JOB = auto()
    COUNCIL = auto()
    ALERT = auto()
    TIMER = auto()
    REVIEW = auto()  # A patrol's look at a healthy job, which needs no conversation history.
    CONTINUE = auto()


FROM_PEOPLE = frozenset({Cause.MESSAGE, Cause.RESUME, Cause.ANSWER})


class MailState(StrEnum):
    PREPARING = auto()  # Its files are being fetched, or it is a slow command under way.
    WAITING = auto()
    TAKEN = auto()  # In the history of a turn that has not answered yet.
    DONE = auto()
    FAILED = auto()


class Mail(NamedTuple):
    id: int
    kind: Cause
    state: MailState
    text: str
    quest_id: int | None
    chat_id: int | None
    person_id: int | None
    key: str | None  # The platform's id, or the name of some news.
    quote: str | None
    attachments: list[dict[str, Any]] | None
    created_at: float
    is_pinned: bool | None  # A deferred command that can mean no quest but its own.
    run_id: int | None  # The council run that it began, or whose question it came with.


class Sender(TypedDict, total=False):
    key: str | None
    chat_id: int | None
    person_id: int | None


class Details(Sender, total=False):
    quest_id: int | None
    quote: str | None
    attachments: list[dict[str, Any]] | None
    is_pinned: bool
    run_id: int | None


_MAIL = records(mail, Mail)
_OF_QUEST = mail.c.quest_id == bindparam("quest")
_SEEN = select(mail.c.id).where(mail.c.chat_id == bindparam("chat"), mail.c.key == bindparam("key"))
_KEYED = _MAIL.where(mail.c.chat_id == bindparam("chat"), mail.c.key == bindparam("key"))
_UNREAD = _MAIL.where(
    mail.c.kind != Cause.COMMAND,
    _OF_QUEST,
    or_(mail.c.state == MailState.WAITING, mail.c.state == MailState.PREPARING),
)
_IN_STATE = _MAIL.where(mail.c.state == bindparam("state")).order_by(mail.c.id)
_MOVE = mail.update().where(mail.c.state == bindparam("old"), _OF_QUEST)
_WITHDRAW = _MOVE.where(mail.c.key == bindparam("named"))
_LATEST = _MAIL.where(_OF_QUEST, mail.c.kind == bindparam("kind")).order_by(mail.c.id.desc())
_RECENT = _LATEST.limit(bindparam("most"))
_LATEST = _LATEST.limit(1)
_OF_RUN = _LATEST.where(mail.c.run_id == bindparam("run"))
_OF_CHAT = (
    _MAIL.where(mail.c.chat_id == bindparam("chat"), mail.c.created_at > bindparam("since"))
    .where(mail.c.key.is_not(None))
    .order_by(mail.c.id.desc())
    .limit(bindparam("most"))
)
get = finder(Mail, _MAIL)


def add(
    tx: Tx,
    kind: Cause,
    state: MailState,
    text: str,
    host: str | None = None,
    **fields: Unpack[Details],
) -> int:
    mail_id = tx.insert(
        mail, kind=kind, state=state, text=scrub(text), host=host, created_at=tx.now, **fields
    )
    if state == MailState.PREPARING:
        tx.signal(Topic.MAIL, mail_id)
    return mail_id


change = updater(mail, Mail._replace)


def has_seen(tx: Tx, chat_id: int, key: str) -> bool:
    return tx.value(_SEEN, chat=chat_id, key=key) is not None


def find(tx: Tx, chat_id: int, key: str) -> Mail | None:
    return tx.one(Mail, _KEYED, chat=chat_id, key=key)


def unread(tx: Tx, quest_id: int) -> list[Mail]:
    """What the agent has yet to see, oldest first, whether or not its files have arrived."""
    return sorted(tx.all(Mail, _UNREAD, quest=quest_id))


def ready(tx: Tx, quest_id: int) -> list[Mail]:
    """The unread mail, once all its files are here, so that an album is read as one message."""
    waiting = unread(tx, quest_id)
    return waiting if all(item.state == MailState.WAITING for item in waiting) else []


def in_state(tx: Tx, state: MailState) -> list[Mail]:
    return tx.all(Mail, _IN_STATE, state=state)


def move(tx: Tx, quest_id: int, old: MailState, new: MailState) -> None:
    tx.rows(_MOVE, quest=quest_id, old=old, state=new)


def withdraw(tx: Tx, quest_id: int, key: str) -> None:
    """Drop waiting news that the agent has already learnt another way."""
    tx.rows(_WITHDRAW, quest=quest_id, old=MailState.WAITING, named=key, state=MailState.DONE)


def latest(tx: Tx, quest_id: int, kind: Cause) -> Mail | None:
    return tx.one(Mail, _LATEST, quest=quest_id, kind=kind)


def recent(tx: Tx, quest_id: int, kind: Cause, most: int) -> list[Mail]:
    """Newest first."""
    return tx.all(Mail, _RECENT, quest=quest_id, kind=kind, most=most)


def enclosure(tx: Tx, quest_id: int, run_id: int) -> Mail | None:
    """The files and the quote that came with a council's question."""
    return tx.one(Mail, _OF_RUN, quest=quest_id, kind=Cause.COUNCIL, run=run_id)


def of_chat(tx: Tx, chat_id: int, since: float, most: int) -> list[Mail]:
    """What people sent in a chat, newest first."""
    return tx.all(Mail, _OF_CHAT, chat=chat_id, since=since, most=most)
