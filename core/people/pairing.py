"""A stranger gets one code and nothing else, until the owner admits them with it."""

from core.errors import Refusal
from core.language import Phrase
from core.messaging import outbox
from core.messaging.messages import Address, Inbound, Kind
from core.messaging.outbox import Push
from core.people import OWNER, accounts, chats, codes
from core.people.accounts import Source
from core.people.chats import Chat
from core.people.codes import Purpose
from core.store import Tx
from core.text import headline, storable

MOST_WAITING = 200  # Beyond this, strangers get silence, so a flood cannot grow the database.

YOUR_CODE = Phrase(
    "This gateway is private. To let you in, its owner runs:\nquestgate pair {code}",
    "这是私人网关。请它的主人运行下面的命令，即可为你开通：\nquestgate pair {code}",
)
WELCOME = Phrase(
    "You are in. Tell me what to work on, or send /help.",
    "已开通。直接告诉我要做什么，或发送 /help 查看命令。",
)


def greet(tx: Tx, connector: str, message: Inbound) -> Chat | None:
    """Returns the stranger's chat, if they were given a code."""
    subject = f"{connector}:{message.sender}"
    if codes.issued(tx, Purpose.PAIR, subject):
        return None
    if codes.outstanding(tx, Purpose.PAIR) >= MOST_WAITING:
        return None
    name = headline(storable(message.sender_name), 40)
    language = message.apparent_language or "en"
    code = codes.issue(tx, Purpose.PAIR, subject, f"{language} {name}")
    chat = chats.ensure(tx, connector, message.chat)
    outbox.send(tx, [chat.id], Push(Kind.NOTICE, YOUR_CODE(code=code)), language)
    return chat


def pair(tx: Tx, typed: str, name: str | None, as_owner: bool) -> str:
    """Admit the holder of a code, and say who was admitted as whom."""
    code = codes.redeem(tx, Purpose.PAIR, typed)
    if code is None:
        raise Refusal("That code is unknown, used or over a day old. Have them write again.")
    connector, _, account = code.subject.partition(":")
    language, _, shown = code.detail.partition(" ")
    who = f"{shown or 'account'} ({connector} {account})"
    if name and as_owner:
        raise Refusal("Give either --owner or --name, not both.")
    if name:
        person = accounts.named(tx, name)
        person_id = person.id if person else accounts.add_person(tx, name)
    elif as_owner or not _has_owner(tx, connector):
        person_id = OWNER
    else:
        raise Refusal(
            f"You already have an account on {connector}. If {who} is someone else, add "
            "--name NAME. If it is you, add --owner."
        )
    accounts.admit(tx, connector, account, person_id, Source.CODE)
    chat = chats.ensure(tx, connector, Address(account))
    outbox.send(tx, [chat.id], Push(Kind.NOTICE, WELCOME), "zh" if language == "zh" else "en")
    return f"Admitted {who} as {name or 'the owner, with full control of this gateway'}."


def _has_owner(tx: Tx, connector: str) -> bool:
    return any(account.connector == connector for account in accounts.of_person(tx, OWNER))
