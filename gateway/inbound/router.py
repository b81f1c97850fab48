"""Decides where each message goes, in the transaction that stores it, so each acts exactly once."""

import logging
from dataclasses import asdict, replace

from core.errors import Refusal
from core.language import Phrase, is_chinese
from core.messaging import deliveries, mailbox, outbox
from core.messaging.mailbox import Cause, Mail, MailState
from core.messaging.messages import Attachment, Inbound
from core.people import accounts, chats
from core.people.accounts import Person
from core.quests import control, quests
from core.quests.quests import Mode
from core.secrets import redact
from core.store import Tx
from core.text import storable
from gateway import commands
from gateway.commands.call import Call, Elsewhere, Reply, Slow
from gateway.inbound import guests
from gateway.services import Services

log = logging.getLogger(__name__)

WENT_WRONG = Phrase(
    "That message could not be handled, because of an error in the gateway: {error}",
    "网关内部出错，这条消息未能处理：{error}",
)


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services

    def accept(self, tx: Tx, connector: str, message: Inbound) -> None:
        message = _tidied(message)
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
        if not message.text and not message.attachments:
            return
        call = Call(tx, self._services, _with_language(tx, person, message), chat, message)
        with tx.attempt() as attempt:
            self._route(call)
        if isinstance(attempt.error, Elsewhere):
            _defer(call, attempt.error.host)
        elif attempt.error:  # It is set aside, and those behind it go on.
            _file(call, MailState.FAILED)
            call.reply(explain(attempt.error))

    def rerun(self, tx: Tx, mail: Mail) -> Reply | Slow:
        """Take up a deferred command, from its mail."""
        assert mail.chat_id and mail.person_id
        chat, person = chats.get(tx, mail.chat_id), accounts.person(tx, mail.person_id)
        assert person
        files = tuple(Attachment(**file) for file in mail.attachments or ())
        message = Inbound("", chat.address, "", mail.text, attachments=files)
        call = Call(tx, self._services, person, chat, message)
        call.addressee = quests.find(tx, mail.quest_id) if mail.quest_id else None
        call.is_follow_up = mail.key is None
        return commands.dispatch(call)

    def _route(self, call: Call) -> None:
        tx, message = call.tx, call.message
        answered = message.reply_to and outbox.behind(tx, call.chat.id, message.reply_to)
        if answered and (answered.quest_id or answered.question_id):
            call.answered = answered
        if answered and answered.quest_id:
            call.addressee = quests.find(tx, answered.quest_id)
        elif message.quest:
            call.addressee = call.quest(str(message.quest))
        else:
            call.addressee = quests.current(tx, call.chat.id, call.person.id)
        if not commands.is_command(call):
            self._to_quest(call, message.quote or (answered.text if answered else None))
        elif isinstance(reply := commands.dispatch(call), Slow):
            _defer(call, None)
        else:
            _file(call, MailState.DONE)
            call.reply(reply)

    def _to_quest(self, call: Call, quote: str | None) -> None:
        message = call.message
        quest = call.quest() if call.addressee else call.new_quest(message.text, Mode.COPILOT)
        control.hand_over(
            call.tx,
            quest,
            call.chat,
            message.text,
            attachments=message.attachments,
            in_album=message.in_album,
            key=message.id,
            quote=quote and redact(storable(quote)),
        )


def explain(error: Exception) -> Reply:
    if isinstance(error, Refusal):
        return error.text
    log.error("A message could not be handled", exc_info=error)
    return WENT_WRONG(error=type(error).__name__)


def _tidied(message: Inbound) -> Inbound:
    text, files = storable(message.text).strip(), message.attachments
    if not text and len(files) == 1 and commands.parse(spoken := files[0].transcript.strip()):
        text, files = storable(spoken), ()
    files = tuple(replace(file, name=storable(file.name)) for file in files)
    return replace(message, text=text, attachments=files)


def _defer(call: Call, host: str | None) -> None:
    message, files = call.message, [asdict(file) for file in call.message.attachments]
    quest_id = call.addressee and call.addressee.id
    call.defer(message.text, host, key=message.id, quest_id=quest_id, attachments=files or None)


def _file(call: Call, state: MailState) -> int:
    """Record a message that the gateway dealt with itself."""
    quest = call.addressee and quests.find(call.tx, call.addressee.id)  # Unless it was deleted.
    return mailbox.add(
        call.tx,
        Cause.COMMAND,
        state,
        call.message.text,
        key=call.message.id,
        chat_id=call.chat.id,
        person_id=call.person.id,
        quest_id=quest and quest.id,
    )


def _with_language(tx: Tx, person: Person, message: Inbound) -> Person:
    """Until /lang, Chinese in a message means Chinese. Latin proves nothing: commands use it."""
    language = "zh" if is_chinese(message.text) else person.language or message.language
    if person.language_chosen or language == person.language:
        return person
    accounts.change(tx, person.id, language=language)
    return person._replace(language=language)
