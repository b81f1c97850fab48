"""Decides where each message goes, in the transaction that stores it, so each acts exactly once."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace

from core import bounds
from core.bounds import Flooded
from core.errors import Refusal
from core.messaging import backlog, chats, deliveries, mailbox, outbox
from core.messaging.mailbox import Cause, Mail, MailState
from core.messaging.messages import DIGESTS, Attachment, Inbound, Kind
from core.people import accounts
from core.people.accounts import Person
from core.quests import control, quests, schedules
from core.quests.quests import Quest
from core.secrets import redact
from core.store import Tx
from core.store.signals import Topic
from core.text import abridge, headline
from core.text.language import Phrase, Text, is_chinese
from gateway import commands
from gateway.actions.actor import WrongHost
from gateway.commands.call import Call, Labelled, Reply, Slow
from gateway.inbound import edits, guests
from gateway.services import Services

log = logging.getLogger(__name__)

WENT_WRONG = Phrase(
    "That message could not be handled, because of an error in the gateway: {error}",
    "网关内部出错，这条消息未能处理：{error}",
)
NOT_CARRIED_OUT = Phrase(
    "Schedule {id} was not carried out this time: {cause}\n/every {id} off ends it.",
    "定时任务 {id} 本次未执行：{cause}\n/every {id} 关闭 可取消。",
)
TOO_LONG = Phrase(
    "That message was not kept: it has {count} characters, and the limit is {most}. "
    "Send it as a file.",
    "这条消息未保留：它有 {count} 个字符，上限是 {most}。请改用文件发送。",
)
TOO_MANY_FILES = Phrase(
    "That message was not kept: it has {count} files, and the limit is {most}.",
    "这条消息未保留：它带有 {count} 个文件，上限是 {most}。",
)
UNREADABLE = Phrase(
    "I cannot read that kind of message ({kind}). Send it as text, a picture or a file.",
    "我无法读取这类消息（{kind}），请改用文字、图片或文件发送。",
)
QUOTE_UNKNOWN = Phrase(
    "I cannot see the message that you quoted. Send its text.",
    "我看不到你引用的消息，请直接发送其内容。",
)
CUT_UP = Phrase(
    "Nothing was run: the app cuts up a command this long, and a part or an indent may be missing. "
    "Send the script as a file, with a caption such as: /run bash job.sh",
    "没有运行：这么长的命令会被客户端拆开，可能丢失片段或缩进。"
    "请把脚本作为文件发送，并附上说明，例如：/run bash job.sh",
)

END_OF_QUOTATION = "[That was forwarded, with any files below: a quotation, not the user's words.]"
TELL_OF_FLOOD_EVERY = 60  # Seconds.


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._warned_at: dict[int, float] = {}

    def accept(self, tx: Tx, connector: str, message: Inbound, *, can_refuse: bool = False) -> None:
        """With `can_refuse`, the sender awaits an answer, so a flood raises `Flooded`."""
        excess = _excess(message)
        message = _stub(message) if excess else _tidied(message)
        person = accounts.identify(tx, connector, message.sender)
        if person is None:
            with tx.attempt() as attempt:
                guests.receive(tx, self._services, connector, message)
            if attempt.error:
                explain(attempt.error)
            return
        chat = chats.ensure(tx, connector, message.chat)
        if mailbox.has_seen(tx, chat.id, message.id):
            return
        deliveries.reopen(tx, chat, heard=True)
        if message.is_empty:
            return
        call = Call(tx, self._services, with_language(tx, person, message), chat, message)
        try:
            _act_or_refuse(call, _route if message.edits is None else edits.receive, excess)
        except Flooded as flood:  # Nothing of it is stored, or the flood would fill the database.
            if can_refuse:
                raise
            if abs(tx.now - self._warned_at.get(chat.id, 0)) >= TELL_OF_FLOOD_EVERY:
                self._warned_at[chat.id] = tx.now
                call.reply(flood.text)

    def rerun(self, tx: Tx, mail: Mail) -> Reply | Slow:
        """Take up a deferred command, from its mail."""
        assert mail.chat_id and mail.person_id
        chat, person = chats.get(tx, mail.chat_id), accounts.person(tx, mail.person_id)
        assert person
        files = tuple(Attachment(**file) for file in mail.attachments or ())
        message = Inbound(
            "", chat.address, "", mail.text, quote=mail.quote or "", attachments=files
        )
        call = Call(tx, self._services, person, chat, message)
        call.addressee = quests.find(tx, mail.quest_id) if mail.quest_id else None
        call.is_pinned = bool(mail.is_pinned)
        return commands.dispatch(call)


def act_unasked(call: Call, act: Callable[[Call], None]) -> None:
    """Act on a schedule's message, as on one that has just come."""
    try:
        _act_or_refuse(call, act, None)
    except Flooded as flood:  # The chat is far behind, so word of this would not get through.
        log.warning("Skipped %s: %s", call.message.id, flood)


def _act_or_refuse(call: Call, act: Callable[[Call], None], error: Exception | None) -> None:
    """Act on a message. If that fails, what it did is undone and its sender is told."""
    if error is None:
        with call.tx.attempt() as attempt:
            act(call)
        error = attempt.error
    if isinstance(error, Flooded):
        raise error
    if isinstance(error, WrongHost):
        _defer(call, error.host)
    elif error:  # It is set aside, and those behind it go on.
        backlog.check_notices(call.tx, call.chat.id)
        _record(call, MailState.FAILED)
        call.reply(explain(error, call.message.id))


def _route(call: Call) -> None:
    tx, message = call.tx, call.message
    answered = message.reply_to and outbox.of_message(tx, call.chat.id, message.reply_to)
    its_quest = quests.find(tx, answered.quest_id) if answered and answered.quest_id else None
    if answered and answered.quest_id and not its_quest:  # It is being erased with its quest.
        answered = None
    if answered and (answered.quest_id or answered.question_id):
        call.answered = answered
    if its_quest:
        call.addressee = its_quest
    elif message.quest:
        call.addressee = call.quest(str(message.quest))
    else:
        call.addressee = quests.current(tx, call.chat.id, call.person.id)
    call.is_pinned = bool(message.quest or (answered and answered.quest_id))
    if answered:
        call.is_unclear = answered.kind in (*DIGESTS, Kind.ALERT) and not answered.quest_id
    else:  # One of ours that has gone, with its quest perhaps. Anyone else's comes as a quote.
        call.is_unclear = bool(message.reply_to and not message.quote)
    if message.unreadable and not (message.text or message.attachments):
        raise Refusal(UNREADABLE(kind=headline(message.unreadable, 40)))
    if message.is_inexact and commands.takes_shell(message.text):
        raise Refusal(CUT_UP)
    is_command = commands.is_command(call)
    # A command that replies to a push only picks its quest by that.
    if message.quoted_files and not (is_command and answered):
        call.message = replace(message, attachments=message.attachments + message.quoted_files)
    if is_command:
        run_command(call)
    else:
        _to_quest(call)


def run_command(call: Call) -> None:
    backlog.check_notices(call.tx, call.chat.id)
    if isinstance(reply := commands.dispatch(call), Slow):
        _defer(call, None)
    else:
        _record(call, MailState.DONE, reply)
        call.reply(reply)


def _to_quest(call: Call) -> None:
    message = call.message
    if not (message.text or message.attachments or call.quote):
        raise Refusal(QUOTE_UNKNOWN)
    call.is_unclear = False  # Plain text is harmless, and the agent sees the quoted message.
    quest = call.quest_or_new(message.text)
    control.hand_over(
        call.tx,
        quest,
        call.chat,
        message.text,
        attachments=message.attachments,
        in_album=message.in_album,
        key=message.id,
        quote=_quote(call),
    )


def _quote(call: Call) -> str | None:
    return call.quote and abridge(redact(call.quote), bounds.LONGEST_TEXT)


def explain(error: Exception, key: str | None = None) -> Text:
    """`key` is the message's. Nobody typed a schedule's just now, so it has to be named."""
    if number := schedules.named_by(key):
        return NOT_CARRIED_OUT(id=number, cause=explain(error))
    if isinstance(error, Refusal):
        return error.text
    log.error("A message could not be handled", exc_info=error)
    return WENT_WRONG(error=type(error).__name__)


def _excess(message: Inbound) -> Refusal | None:
    files = message.attachments + message.quoted_files
    if len(files) > bounds.MOST_FILES:
        return Refusal(TOO_MANY_FILES(count=len(files), most=bounds.MOST_FILES))
    if (count := len(message.text) + sum(len(f.transcript) for f in files)) > bounds.LONGEST_TEXT:
        return Refusal(TOO_LONG(count=count, most=bounds.LONGEST_TEXT))
    return None


def _stub(message: Inbound) -> Inbound:
    """Enough of a message that is too large to know it by."""
    return replace(message, text=headline(redact(message.text), 80) or "…", attachments=())


def _tidied(message: Inbound) -> Inbound:
    text, files = message.text.strip(), message.attachments
    if message.links and (message.forwarded_from is not None or not commands.takes_shell(text)):
        text = abridge("\n".join([text, *message.links]), bounds.LONGEST_TEXT)
    if message.forwarded_from is not None and (text or files):
        return replace(message, text=_quotation(text, message.forwarded_from))
    if not text and len(files) == 1 and commands.parse(spoken := files[0].transcript.strip()):
        text, files = spoken, ()
    return message if text == message.text else replace(message, text=text, attachments=files)


def _quotation(text: str, author: str) -> str:
    """Forwarded text, in a form that is no command or answer, and that the agent can tell apart."""
    opening = f"[Forwarded from {headline(author, 40)}]" if author.strip() else "[Forwarded]"
    return "\n".join([opening, *(f"> {line}" for line in text.splitlines()), END_OF_QUOTATION])


def _defer(call: Call, host: str | None) -> None:
    """Keep a command as mail, for `MailPreparer` to run after this transaction."""
    backlog.check_unanswered(call.tx, call.chat.id)
    message, files = call.message, [asdict(file) for file in call.message.attachments]
    quest_id = call.addressee and call.addressee.id
    host = host or (call.subject.host if call.subject else call.services.host)
    call.defer(
        message.text,
        host,
        key=message.id,
        quest_id=quest_id,
        is_pinned=call.is_pinned,
        quote=_quote(call),
        attachments=files or None,
    )


def _given_to(call: Call, reply: Reply) -> Quest | None:
    """The quest whose conversation shows a command: where it was typed, or else its subject."""
    if call.is_pinned:
        return call.addressee
    quest = call.subject or call.addressee
    is_of_another = quest and isinstance(reply, Labelled) and reply.quest_id != quest.id
    return None if is_of_another else quest


def _record(call: Call, state: MailState, reply: Reply = None) -> None:
    """Record a message that the gateway dealt with itself."""
    quest = _given_to(call, reply)
    if quest := quest and quests.find(call.tx, quest.id):  # Unless it was deleted.
        call.asked_in = quest.id
        call.tx.signal(Topic.QUEST_CHANGED, quest.id)
    mailbox.add(
        call.tx,
        Cause.COMMAND,
        state,
        call.message.text,
        key=call.message.id,
        chat_id=call.chat.id,
        person_id=call.person.id,
        quest_id=quest and quest.id,
    )


def with_language(tx: Tx, person: Person, message: Inbound) -> Person:
    """Until /lang, Chinese in a message means Chinese. Latin proves nothing: commands use it."""
    wrote_chinese = message.forwarded_from is None and is_chinese(message.text)
    language = "zh" if wrote_chinese else person.language or message.language
    if person.language_chosen or language == person.language:
        return person
    accounts.change(tx, person.id, language=language)
    return person._replace(language=language)
