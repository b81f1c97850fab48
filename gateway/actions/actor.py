"""Who is acting, and what an action says back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Unpack

from core.hosts import leases
from core.messaging import chats, mailbox, outbox
from core.messaging.chats import Chat
from core.messaging.mailbox import Cause, MailState
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people import accounts
from core.people.accounts import Person
from core.quests import quests
from core.quests.quests import Quest
from core.store import Tx
from core.text.language import Text
from gateway.services import Services


class Labelled(NamedTuple):
    """A reply that is labelled with a quest, so that answering it goes to that quest."""

    quest_id: int
    push: Push


Reply = Text | Push | Labelled | None


@dataclass(frozen=True)
class Slow:
    """A reply that takes files or another process to make."""

    make: Callable[[], Awaitable[Reply]]


class WrongHost(Exception):
    """The action needs another host's files or programs. It is undone here, and runs there."""

    def __init__(self, host: str) -> None:
        self.host = host


@dataclass
class Actor:
    """A person who acts within one transaction. A function that takes one must not block."""

    tx: Tx
    services: Services
    person: Person
    chat: Chat | None  # Where they are writing, if anywhere.
    asked_in: int | None = field(default=None, kw_only=True)  # The quest that keeps the replies.

    @classmethod
    def of(cls, tx: Tx, services: Services, person_id: int, chat: Chat | None = None) -> "Actor":
        person = accounts.person(tx, person_id)
        assert person
        return Actor(tx, services, person, chat)

    def reply(self, reply: Reply) -> None:
        person = accounts.person(self.tx, self.person.id) or self.person  # /lang may have changed.
        if self.chat:
            reader = self.services.as_reader(person, self.chat.id)
            send_reply(self.tx, self.chat.id, reader, reply, self.asked_in)

    def follow(self, quest: Quest) -> None:
        if self.chat:
            chats.follow(self.tx, self.chat.id, quest.id, steers=True)

    def talk_to(self, quest: Quest) -> None:
        """What the agent says next comes to this chat, in this chat's style."""
        if self.chat:
            self.follow(quest)
            quests.change(self.tx, quest.id, chat_id=self.chat.id)

    def defer(self, text: str, host: str, **fields: Unpack[mailbox.Details]) -> None:
        """Keep work as mail, which that host takes up after this transaction."""
        fields |= {"chat_id": self.chat.id if self.chat else None, "person_id": self.person.id}
        mailbox.add(self.tx, Cause.COMMAND, MailState.PREPARING, text, host, **fields)
        if leases.is_down(self.tx, host):
            self.reply(leases.IS_DOWN(host=host))

    def must_run_on(self, host: str) -> None:
        if not leases.is_here(self.tx, host):
            raise WrongHost(host)


def notice(
    quest: Quest, text: Text, *buttons: tuple[Text, str], files: Sequence[str] = ()
) -> Labelled:
    return Labelled(quest.id, Push(Kind.NOTICE, text, buttons=buttons, files=files))


def send_reply(
    tx: Tx, chat_id: int, person: Person | None, reply: Reply, asked_in: int | None = None
) -> None:
    if reply is None:
        return
    quest_id, said = reply if isinstance(reply, Labelled) else (None, reply)
    push = said if isinstance(said, Push) else Push(Kind.NOTICE, said)
    quest_id = quest_id if quest_id and quests.find(tx, quest_id) else None
    home = quests.find(tx, asked_in) if asked_in else None
    # What a watcher is told is no part of the conversation of the quest's own person.
    asked_in = home.id if home and person and home.person_id == person.id else None
    outbox.send(tx, [chat_id], push, (person and person.language) or "en", quest_id, asked_in)
