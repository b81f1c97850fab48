"""Feishu's messages, which events and a chat's history give in different shapes."""

from typing import NamedTuple

from connectors.base import Json
from core.bounds import identifier
from core.messaging.messages import Address, Inbound


class Message(NamedTuple):
    id: str
    created: int  # Milliseconds, by Feishu's clock.
    chat_id: str
    is_group: bool
    sender: str  # Empty unless it is a person.
    kind: str
    content: str
    mentions: dict[str, tuple[str, str]]  # The id and name that each placeholder stands for.
    parent: str
    root: str
    thread: str


def from_event(event: Json) -> Message:
    message, sender = event["message"], event["sender"]
    person = sender["sender_id"]["open_id"] if sender["sender_type"] == "user" else ""
    is_group = message["chat_type"] != "p2p"
    return _message(message, is_group, person, message["message_type"], message["content"])


def from_history(item: Json, is_group: bool) -> Message:
    is_live = item["sender"]["sender_type"] == "user" and not item.get("deleted")
    person = item["sender"]["id"] if is_live else ""
    content = (item.get("body") or {}).get("content", "")  # A recalled message may have none.
    return _message(item, is_group, person, item["msg_type"], content)


def from_press(event_id: str, event: Json) -> Inbound:
    """A press does not say what kind of chat it is from, so the button's value does."""
    value, sender = event["action"]["value"], identifier(event["operator"]["open_id"])
    group = Address(event["context"]["open_chat_id"], value["topic"], is_group=True)
    chat = group if value["is_group"] else Address(sender)
    return Inbound(identifier(event_id), chat, sender, value["command"])


def _message(fields: Json, is_group: bool, sender: str, kind: str, content: str) -> Message:
    mentions = {
        each["key"]: (who if isinstance(who := each["id"], str) else who["open_id"], each["name"])
        for each in fields.get("mentions") or ()
    }
    own, chat = identifier(fields["message_id"]), identifier(fields["chat_id"])
    parent, root, thread = (
        identifier(fields.get(f"{key}_id") or "") for key in ("parent", "root", "thread")
    )
    created, sender = int(fields["create_time"]), identifier(sender)
    return Message(
        own, created, chat, is_group, sender, kind, content, mentions, parent, root, thread
    )
