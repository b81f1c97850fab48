"""What a chat command is, and what it is given."""

import re
import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from core.errors import Refusal
from core.hosts import leases
from core.language import Phrase, Text
from core.messaging import mailbox, outbox
from core.messaging.mailbox import Cause, MailState
from core.messaging.messages import Inbound, Kind
from core.messaging.outbox import Push, Said
from core.numerals import parse_number
from core.people import accounts, chats
from core.people.accounts import Person
from core.people.chats import Chat
from core.quests import quests
from core.quests.quests import Mode, Quest
from core.signals import Topic
from core.store import Tx
from gateway.services import Services

NO_QUEST = Phrase(
    "This chat has no quest yet. Just tell me what to do, or pick one from /list with /use.",
    "这个对话还没有任务。直接告诉我要做什么，或用 /list 查看后再用 /use 选择。",
)
NOT_YOURS = Phrase(
    "You have no quest {which}. /list shows yours.", "你没有任务 {which}。/list 可查看你的任务。"
)
READ_ONLY = Phrase(
    "Quest {which} is shared with you to watch. Only its own person can steer it.",
    "任务 {which} 只是分享给你查看的，只有它的主人可以操作。",
)
LATEST = ("latest", "newest", "最新")


class Labelled(NamedTuple):
    """A reply that is labelled with a quest, so that answering it goes to that quest."""

    quest_id: int
    push: Push


Reply = Text | Push | Labelled | None


@dataclass(frozen=True)
class Slow:
    """A reply that takes files or another process to make."""

    make: Callable[[], Awaitable[Reply]]


class Elsewhere(Exception):
    """The command needs another host's files or programs. It is undone here, and runs there."""

    def __init__(self, host: str) -> None:
        self.host = host


@dataclass
class Call:
    tx: Tx
    services: Services
    person: Person
    chat: Chat
    message: Inbound
    argument: str = ""  # Exactly as typed.
    addressee: Quest | None = None  # The quest replied to, or else the chat's current one.
    answered: Said | None = None
    is_follow_up: bool = False  # A command deferred it, for the slow end of what that changed.
    subject: Quest | None = None  # The last that `quest` gave, on whose host any slow work is done.

    @property
    def quote(self) -> str | None:
        """The text of the message that this one replies to."""
        return self.message.quote or (self.answered.text if self.answered else None)

    @property
    def words(self) -> list[str]:
        """The argument's words, in lower case and with full-width characters made plain."""
        return unicodedata.normalize("NFKC", self.argument).lower().split()

    def quest(self, which: str = "", *, to_view: bool = False) -> Quest:
        """The quest named, or else the one addressed. It is the person's own unless `to_view`."""
        which = unicodedata.normalize("NFKC", which).strip().lower()
        if not which and self.addressee is None:
            raise Refusal(NO_QUEST)
        if not which:
            quest = self.addressee
        elif which in LATEST:
            quest = next(iter(quests.of_person(self.tx, self.person.id, 1)), None)
        else:
            number = quest_number(which)
            quest = quests.find(self.tx, number) if number else None
        self.subject = quest
        if quest and quest.person_id == self.person.id:
            return quest
        if quest is None or not chats.is_following(self.tx, self.chat.id, quest.id):
            raise Refusal(NOT_YOURS(which=which))
        if not to_view:
            raise Refusal(READ_ONLY(which=quest.id))
        return quest

    def new_quest(
        self, goal: str, mode: Mode, workdir: Path | None = None, host: str | None = None
    ) -> Quest:
        host = host or self.services.host
        quest = quests.create(self.tx, self.person.id, goal, mode, host, workdir)
        chats.choose(self.tx, self.chat.id, quest.id, self.person.id)
        return quest

    def quest_or_new(self, goal: str = "") -> Quest:
        """The quest addressed, or a new copilot if the chat has none."""
        return self.quest() if self.addressee else self.new_quest(goal, Mode.COPILOT)

    def reply(self, reply: Reply) -> None:
        person = accounts.person(self.tx, self.person.id) or self.person  # /lang may have changed.
        send_reply(self.tx, self.chat.id, person, reply)

    def talk_to(self, quest: Quest) -> None:
        """What the agent says next comes to this chat, in this chat's style."""
        chats.follow(self.tx, self.chat.id, quest.id, steers=True)
        quests.change(self.tx, quest.id, chat_id=self.chat.id)

    def defer(self, text: str, host: str | None = None, **fields: object) -> None:
        """Have a command run after this transaction, by default on the host of its quest."""
        host = host or (self.subject.host if self.subject else self.services.host)
        fields |= {"chat_id": self.chat.id, "person_id": self.person.id, "host": host}
        mail_id = mailbox.add(self.tx, Cause.COMMAND, MailState.PREPARING, text, **fields)
        self.tx.signal(Topic.MAIL, mail_id)
        if leases.is_down(self.tx, host):
            self.reply(leases.IS_DOWN(host=host))

    def must_run_on(self, host: str) -> None:
        if not leases.is_here(self.tx, host):
            raise Elsewhere(host)


@dataclass(frozen=True)
class Command:
    """`run` acts inside the message's own transaction, so it must not block.

    For slow work it changes nothing and returns a `Slow`, which may be run again after a crash.
    """

    name: str
    usage: str
    summary: Phrase
    run: Callable[[Call], Reply | Slow]
    words: tuple[str, ...] = ()  # Its Chinese names.
    aliases: tuple[str, ...] = ()
    on_host: bool = False  # It looks at the machine, so it runs on that of the addressed quest.
    unslashed: str = ""  # Besides a quest's number, what may follow such a name that has no slash.


def quest_number(text: str) -> int | None:
    """Reads 7, #7, 007, q7, 七, 第七号 and 任务7."""
    match = re.fullmatch(r"(?:#|q|quest|任务)?\s*+第?(.+?)(?:号|个)?(?:任务)?", text)
    return parse_number(match[1]) if match else None


def notice(quest: Quest, text: Text, *buttons: tuple[Text, str]) -> Labelled:
    return Labelled(quest.id, Push(Kind.NOTICE, text, buttons=buttons))


def send_reply(tx: Tx, chat_id: int, person: Person | None, reply: Reply) -> None:
    if reply is None:
        return
    quest_id, said = reply if isinstance(reply, Labelled) else (None, reply)
    push = said if isinstance(said, Push) else Push(Kind.NOTICE, said)
    quest_id = quest_id if quest_id and quests.find(tx, quest_id) else None
    outbox.send(tx, [chat_id], push, (person and person.language) or "en", quest_id)
