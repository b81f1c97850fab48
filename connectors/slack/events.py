"""Slack's messages, button presses and slash commands as our messages."""

import re

from connectors.base import Json
from connectors.slack import composer
from core.bounds import identifier
from core.messaging.messages import Address, Attachment, Inbound, MediaKind

_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")  # Other subtypes are notices.
_PICTURES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_SLACKBOT = "USLACKBOT"  # It tells the bot when it is removed from a channel.


def from_envelope(envelope: Json, bot: str) -> Inbound | None:
    payload = envelope["payload"]
    if envelope["type"] == "slash_commands":
        user = identifier(payload["user_id"])
        words = composer.typed(payload["text"]).text.strip().lstrip("/!！")
        chat = _address(payload["channel_id"], user, "")
        return Inbound(identifier(payload["trigger_id"]), chat, user, f"/{words or 'help'}")
    if payload["type"] == "block_actions":
        user, under = identifier(payload["user"]["id"]), payload["message"]
        action = payload["actions"][0]
        chat = _address(payload["channel"]["id"], user, _thread(under))
        return Inbound(f"{user}:{action['action_ts']}", chat, user, action["value"])
    event = payload.get("event", {})
    if event.get("type") != "message":  # An `app_mention` only repeats a message.
        return None
    if event.get("subtype") != "message_changed":
        return from_message(event["channel"], event, bot)
    new, old = event["message"], event.get("previous_message", {})
    if "edited" not in new or new.get("text") == old.get("text"):  # Slack unfurled a link, say.
        return None
    return from_message(event["channel"], new, bot, is_edit=True)


def from_message(channel: str, message: Json, bot: str, *, is_edit: bool = False) -> Inbound | None:
    """None unless a person wrote it to the bot."""
    is_written = message.get("subtype") in _WRITTEN and not message.get("bot_id")
    if not is_written or message["user"] in (bot, _SLACKBOT):
        return None
    written, mentions = re.subn(rf"<@{bot}(\|[^<>]*+)?>[,，:：]? ?", "", message.get("text", ""))
    # A thread under one of the bot's messages is Slack's way to reply to that message.
    thread = _thread(message)
    parent = message.get("parent_user_id") or message.get("root", {}).get("user")
    is_reply = bool(thread) and parent == bot
    user = identifier(message["user"])
    chat = _address(channel, user, "" if is_reply else thread)
    if chat.is_group and not mentions and (not is_reply or written.startswith("<@")):
        return None
    text, links = composer.typed(written.strip(), message.get("blocks", ()))
    shared = [each for each in message.get("attachments", ()) if each.get("is_share")]
    quote = "\n\n".join(map(_shared_text, shared))
    is_forward = bool(shared) and not text
    key = f"{channel}:{message['ts']}"
    return Inbound(
        id=f"{key}:{message['edited']['ts']}" if is_edit else key,
        chat=chat,
        sender=user,
        text=quote if is_forward else composer.with_slash(text),
        sender_name=message.get("user_profile", {}).get("real_name", ""),
        reply_to=thread if is_reply else None,
        quote="" if is_forward else quote,
        attachments=tuple(_file(f) for each in (message, *shared) for f in each.get("files", ())),
        forwarded_from=(shared[0].get("author_name") or "") if is_forward else None,
        links=links,
        edits=key if is_edit else None,
    )


def is_arrival(message: Json, bot: str) -> bool:
    return message.get("subtype") in ("channel_join", "group_join") and message["user"] == bot


def _address(channel: str, user: str, thread: str) -> Address:
    return Address(user) if channel.startswith("D") else Address(channel, thread, is_group=True)


def _thread(message: Json) -> str:
    thread = identifier(message.get("thread_ts", ""))
    return "" if thread == message["ts"] else thread


def _shared_text(share: Json) -> str:
    """An app's message may have nothing but blocks, which `fallback` sums up."""
    return composer.typed(share.get("text") or share.get("fallback", "")).text


def _file(file: Json) -> Attachment:
    media_type = file.get("mimetype", "")
    kind: MediaKind = "video" if media_type.startswith("video/") else "file"
    if file.get("subtype") == "slack_audio":
        kind = "voice"
    elif media_type in _PICTURES:
        kind = "image"
    heard = file.get("transcription", {}).get("preview", {})
    transcript = "" if heard.get("has_more") or kind != "voice" else heard.get("content", "")
    name = file.get("name") or "file"
    return Attachment(kind, name, {"id": file["id"]}, file.get("size"), transcript)
