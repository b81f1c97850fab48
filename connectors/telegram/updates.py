"""Telegram's updates as our messages."""

from typing import Any

from core.language import Language
from core.messaging.messages import Address, Inbound

Json = dict[str, Any]
ALLOWED = ["message", "callback_query"]


def inbound(update: Json, bot_id: str) -> Inbound | None:
    """None for an update that asks nothing of us. An edited message is never run again."""
    key = f"{bot_id}:{update['update_id']}"
    if press := update.get("callback_query"):
        message, sender, text = press["message"], press["from"], press["data"]
    elif message := update.get("message"):
        sender, text = message["from"], message.get("text") or message.get("caption") or ""
    else:
        return None
    if message["chat"]["type"] != "private":
        return None
    answered = {} if press else message.get("reply_to_message") or {}
    return Inbound(
        id=key,
        chat=Address(str(message["chat"]["id"])),
        sender=str(sender["id"]),
        text=text,
        sender_name=sender.get("first_name", ""),
        language=_language(sender),
        reply_to=str(answered["message_id"]) if answered else None,
        quote=message.get("quote", {}).get("text", ""),
    )


def _language(user: Json) -> Language | None:
    code = user.get("language_code")
    return None if not code else "zh" if code.startswith("zh") else "en"
