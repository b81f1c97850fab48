"""Telegram's updates as our messages."""

import re
from typing import Any

from connectors.base import Json
from connectors.telegram import content
from connectors.telegram.albums import Albums
from core.bounds import identifier
from core.messaging.messages import Address, Inbound
from core.text.language import Language

ALLOWED = ["message", "edited_message", "callback_query"]
MOST_REMEMBERED = 1000


class UpdateParser:
    """Picks out what is meant for one bot. In a group, that is only what addresses it."""

    def __init__(self, bot_id: str) -> None:
        self.bot_id = bot_id
        self.username = ""  # Needed only in groups.
        self._keys: dict[tuple[Any, Any], str] = {}  # Of recent messages, for their edits.

    def read(self, update: Json, albums: Albums) -> list[Inbound]:
        key = f"{self.bot_id}:{update['update_id']}"
        if press := update.get("callback_query"):
            return [_inbound(key, press["message"], press["from"], press["data"])]
        message = update.get("message") or update.get("edited_message")
        # Every anonymous admin and channel shares one placeholder account, which proves nothing.
        if not message or "sender_chat" in message or message["from"].get("is_bot"):
            return []
        text, files, answered = content.text(message), content.files(message), _answered(message)
        unreadable = "" if text or files else content.unreadable_kind(message)
        edits = self._original(key, message, is_edit="message" not in update)
        if edits is not None and ("location" in message or not text):  # A live location moves.
            return []
        if not (text or files or unreadable):  # An announcement answers nothing.
            answered = {}
        to_us = str(answered.get("from", {}).get("id")) == self.bot_id
        in_group = message["chat"]["type"] != "private"
        if in_group:
            text, addressed = without_address(text, self.username, to_us)
        inbound = _inbound(
            key,
            message,
            message["from"],
            text,
            reply_to=str(answered["message_id"]) if to_us else None,
            quote=message.get("quote", {}).get("text") or ("" if to_us else _quote(answered)),
            attachments=files,
            quoted_files=content.files(answered) if answered else (),
            links=content.links(message),
            edits=edits,
            unreadable=unreadable,
            is_inexact=bool(update.get("is_inexact")),
            forwarded_from=_first_author(message),
            in_album="media_group_id" in message,
        )
        if not in_group:
            return [inbound]
        if edits is None and (album := message.get("media_group_id")):
            return albums.take(identifier(album), inbound, addressed)
        return [inbound] if addressed else []

    def _original(self, key: str, message: Json, *, is_edit: bool) -> str | None:
        """For an edit, the key under which the message first came, as far as it is remembered."""
        name = message["chat"]["id"], message.get("message_id")
        if is_edit:
            return self._keys.get(name, "")
        self._keys[name] = key
        if len(self._keys) > MOST_REMEMBERED:
            del self._keys[next(iter(self._keys))]
        return None


def offset_after(batch: list[Any]) -> int:
    """What acknowledges a batch, as far as its updates have ids."""
    ids = (update.get("update_id") for update in reversed(batch) if isinstance(update, dict))
    return next((number + 1 for number in ids if type(number) is int), 0)


def without_address(text: str, username: str, is_reply: bool) -> tuple[str, bool]:
    """What a group's message says apart from the bot's name, and whether it is for the bot."""
    command = re.match(r"\s*[/／]\w+[@＠](\w+)", text, re.ASCII)
    if command and command[1].lower() != username.lower():
        return text, False
    name = rf"[@＠]{re.escape(username)}\b"
    flags = re.ASCII | re.IGNORECASE  # Chinese has no spaces, so its letters end a name.
    if command:
        return re.sub(name, "", text, count=1, flags=flags), True
    text, mentions = re.subn(rf"(?<!\w){name}[,，:：]? ?", "", text, flags=flags)
    return text, is_reply or mentions > 0


def _inbound(key: str, message: Json, sender: Json, text: str, **details: Any) -> Inbound:
    chat = message["chat"]
    # A plain chain of replies has a thread id too, and a forum's General topic must not be named.
    topic = str(message["message_thread_id"]) if message.get("is_topic_message") else ""
    return Inbound(
        id=key,
        chat=Address(
            identifier(chat["id"]), "" if topic == "1" else topic, chat["type"] != "private"
        ),
        sender=identifier(sender["id"]),
        text=text,
        sender_name=sender.get("first_name", ""),
        language=_language(sender),
        **details,
    )


def _quote(answered: Json) -> str:
    return "\n".join([content.text(answered), *content.links(answered)]) if answered else ""


def _first_author(message: Json) -> str | None:
    """None unless it was forwarded. Its origin is a user, a hidden user, a group or a channel."""
    if (origin := message.get("forward_origin")) is None:
        return None
    author = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    return str(
        author.get("first_name") or author.get("title") or origin.get("sender_user_name", "")
    )


def _answered(message: Json) -> Json:
    """In a topic, a message that answers nothing is sent as a reply to the topic's creation."""
    answered: Json = message.get("reply_to_message") or {}
    if not answered or "forum_topic_created" in answered:
        return dict(message.get("external_reply") or {})  # Of another chat or topic.
    return answered


def _language(user: Json) -> Language | None:
    code = user.get("language_code")
    if not code:
        return None
    return "zh" if code.startswith("zh") else "en"
