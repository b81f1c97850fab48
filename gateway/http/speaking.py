"""Whatever the API does to a quest is a message in its caller's web chat, routed as any other."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from connectors import web
from connectors.web import WebChat
from core.errors import Refusal
from core.messaging.mailbox import Mail, MailState
from core.messaging.messages import Address, Inbound
from core.people import accounts, chats
from core.people.accounts import Source
from core.people.chats import Chat
from core.signals import Topic
from core.store import Tx
from core.tools.tool import Arguments
from core.views import conversation
from gateway.http.routing import Caller
from gateway.http.shapes import Upload
from gateway.inbound.router import Router

MOST_REPLIES = 20


class Once(Arguments):
    id: str = Field(
        default_factory=lambda: secrets.token_hex(12),
        min_length=1,
        max_length=64,
        description="Give the same one on a retry, and the request acts only once",
    )


class Heard(NamedTuple):
    chat: Chat
    replies: list[str]  # What the gateway itself said at once.
    mail_id: int | None  # None if it was a repeat.


def chat_of(tx: Tx, person_id: int) -> Chat:
    account = str(person_id)
    if accounts.identify(tx, WebChat.name, account) is None:
        accounts.admit(tx, WebChat.name, account, person_id, Source.TOKEN)
    return chats.ensure(tx, WebChat.name, Address(account))


async def compose(
    caller: Caller, key: str, text: str, files: Sequence[Upload] = (), quest: int | None = None
) -> Inbound:
    spool = caller.services.spool
    kept = await asyncio.to_thread(lambda: [each.keep(spool) for each in files]) if files else []
    message = web.message(caller.id, key, text, kept)
    # A script's silence on the matter says nothing of its person's language.
    is_stated = "Accept-Language" in caller.request.headers
    return replace(message, quest=quest, language=caller.language if is_stated else None)


def speak(tx: Tx, caller: Caller, message: Inbound, *, or_refuse: bool = True) -> Heard:
    """With `or_refuse`, a message that fails is undone and raises the gateway's answer to it."""
    chat = chat_of(tx, caller.id)
    before = conversation.of_chat(tx, chat.id, conversation.END, 1, False).end
    Router(caller.services).accept(tx, WebChat.name, message, can_refuse=True)
    since = conversation.of_chat(tx, chat.id, before, MOST_REPLIES, True).entries
    replies = [entry.text for entry in since if not isinstance(entry, Mail)]
    mail = next((entry for entry in since if isinstance(entry, Mail)), None)
    if or_refuse and mail and mail.state == MailState.FAILED:
        raise Refusal("\n".join(replies))
    tx.signal(Topic.CHAT, chat.id)  # The person's other tabs.
    if message.quest:
        tx.signal(Topic.QUEST_CHANGED, message.quest)
    return Heard(chat, replies, mail.id if mail else None)
