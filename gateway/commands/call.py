"""What a chat command is, and what it is given."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from core.errors import Refusal
from core.messaging import chats
from core.messaging.chats import Chat
from core.messaging.messages import Inbound
from core.messaging.outbox import StoredPush
from core.quests import quests
from core.quests.quests import Quest
from core.text.language import Phrase
from core.text.numerals import parse_number
from gateway.actions import starting
from gateway.actions.actor import Actor, Labelled, Reply, Slow, notice

__all__ = ["Labelled", "Reply", "Slow", "notice"]  # Re-exported, since most commands need them.

NO_QUEST = Phrase(
    "This chat has no quest yet. Start a job with /run, tell me what to do, "
    "or pick a quest from /list with /use.",
    "这个对话还没有任务。可以用 /run 启动作业、直接告诉我要做什么，"
    "或用 /list 查看后再用 /use 选择。",
)
NOT_YOURS = Phrase(
    "You have no quest {which}. /list shows yours.", "你没有任务 {which}。/list 可查看你的任务。"
)
READ_ONLY = Phrase(
    "Quest {which} is shared with you to watch. Only its own person can steer it.",
    "任务 {which} 只是分享给你查看的，只有它的主人可以操作。",
)
UNCLEAR = Phrase(
    "The message that you replied to is not of one quest that still exists, so nothing was done. "
    "Put a number after the command, or send this again without replying.",
    "你回复的消息不属于某一个现存的任务，因此没有执行。请在命令后写上编号，或不引用消息重新发送。",
)
LATEST = ("latest", "newest", "最新")


@dataclass
class Call(Actor):
    chat: Chat
    message: Inbound
    argument: str = ""  # Exactly as typed.
    addressee: Quest | None = None  # The quest replied to, or else the chat's current one.
    answered: StoredPush | None = None
    is_pinned: bool = False  # By a reply or a quest's own page: no other quest can be meant.
    is_unclear: bool = False  # It replies to a message that is of no one quest.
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
        if not which and self.is_unclear:
            raise Refusal(UNCLEAR)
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

    def quest_or_new(self, goal: str = "") -> Quest:
        """The quest addressed, or a new copilot if the chat has none."""
        return self.quest() if self.addressee else starting.create_followed(self, goal)


@dataclass(frozen=True)
class Command:
    """`run` acts inside the message's own transaction, so it must not block.

    For slow work it changes nothing and returns a `Slow`, which may be run again after a crash.
    """

    name: str
    usage: str
    summary: Phrase
    run: Callable[[Call], Reply | Slow]
    words: tuple[str, ...]  # Its Chinese names.
    aliases: tuple[str, ...]
    on_host: bool  # It looks at the machine, so it runs on that of the addressed quest.
    unslashed: str  # Besides a plain number, what may follow such a name that has no slash.
    takes_shell: bool  # Its argument is shell code, in which every character counts.

    @property
    def takes_number(self) -> bool:
        return re.match(r"\[?(N|JOB|AMOUNT)\b", self.usage) is not None


def command(
    syntax: str,
    summary: Phrase,
    *words: str,
    aliases: tuple[str, ...] = (),
    on_host: bool = False,
    unslashed: str = "",
    takes_shell: bool = False,
) -> Callable[[Callable[[Call], Reply | Slow]], Command]:
    """Declare a command. `syntax` is as the help shows it, such as "/stop [N]"."""
    name, _, usage = syntax.removeprefix("/").partition(" ")
    return lambda run: Command(
        name, usage, summary, run, words, aliases, on_host, unslashed, takes_shell
    )


def declared_in(*modules: ModuleType) -> list[Command]:
    return [each for m in modules for each in vars(m).values() if isinstance(each, Command)]


def quest_number(text: str) -> int | None:
    """Reads 7, #7, 007, q7, 七, 第七号 and 任务7."""
    match = re.fullmatch(r"(?:#|q|quest|任务)?\s*+第?(.+?)(?:号|个)?(?:任务)?", text)
    return parse_number(match[1]) if match else None
