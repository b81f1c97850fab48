"""What a message says and carries, in each of Feishu's types."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from connectors.base import Json, skip_malformed
from connectors.feishu.updates import Message
from core.messaging.messages import Attachment, MediaKind

FORWARDS = ("merge_forward", "interactive")  # A person cannot write a card, only pass one on.
_FILES: dict[str, tuple[MediaKind, str]] = {
    "image": ("image", "image.jpg"),
    "img": ("image", "image.jpg"),
    "audio": ("voice", "voice.ogg"),
    "media": ("video", "video.mp4"),
    "file": ("file", "file"),
}
# Feishu makes a link of whatever looks like an address, even of `train.py` in a command.
_SCHEMES = ("", "http://", "https://", "mailto:")
_SELF_LINK = re.compile(rf"\[([^\[\]\s]++)\]\((?:{'|'.join(_SCHEMES)})\1/?\)")


@dataclass
class Content:
    """It is empty for a type that cannot be read, such as a sticker or a folder."""

    text: str = ""
    files: list[Attachment] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def read(message: Message, us: Collection[str] = ()) -> Content:
    """Mentions of `us` are left out."""

    def name(found: re.Match[str]) -> str:
        if found[1] not in message.mentions:
            return found[0]
        who, called = message.mentions[found[1]]
        return "" if who in us else f"@{called}{found[2]}"

    with skip_malformed("the content of a Feishu message"):
        content = Content()
        content.text = re.sub(r"(@_user_\d+)( ?)", name, _words(message, content))
        return content
    return Content()


def _words(message: Message, content: Content) -> str:
    if message.kind in _FILES:
        return _element(message, json.loads(message.content) | {"tag": message.kind}, content)
    match message.kind:
        case "text":
            return _SELF_LINK.sub(r"\1", json.loads(message.content)["text"])
        case "post":
            return _post(message, json.loads(message.content), content)
        case "interactive":
            return "\n".join(_card(json.loads(message.content)))
        case "location":
            return "📍 {latitude}, {longitude}".format_map(json.loads(message.content))
    return ""


def _post(message: Message, post: Json, content: Content) -> str:
    if not post.keys() & {"content", "content_v2"}:  # It is keyed by language.
        post = next(iter(post.values()), {})
    rows = post.get("content") or post.get("content_v2") or ()
    lines = ["".join(_element(message, each, content) for each in row) for row in rows]
    return "\n".join([post.get("title") or "", *lines]).strip("\n")


def _element(message: Message, element: Json, content: Content) -> str:
    """Its words. Its file or link is added to `content`."""
    tag, text = element["tag"], element.get("text", "")
    if tag in _FILES:
        kind, name = _FILES[tag]
        resource = "image" if kind == "image" else "file"
        source = {"message_id": message.id, "key": element[f"{resource}_key"], "kind": resource}
        content.files.append(Attachment(kind, element.get("file_name") or name, source))
    elif tag == "a" and not _SELF_LINK.fullmatch(link := f"[{text}]({element['href']})"):
        content.links.append(link)
    elif tag == "at":  # It has the placeholder, or else the ID that the placeholder stands for.
        keys = {who: key for key, (who, _) in message.mentions.items()}
        return str(keys.get(element["user_id"], element["user_id"]))
    elif tag == "emotion":
        return f"[{element['emoji_type']}]"
    return "---" if tag == "hr" else str(text)


def _card(node: object, key: str = "") -> Iterator[str]:
    """The words that a card shows, whatever its version and layout."""
    if isinstance(node, str) and key in ("title", "text", "content"):
        yield node
    elif isinstance(node, list):
        for each in node:
            yield from _card(each)
    elif isinstance(node, dict) and key not in ("config", "value"):
        for inner, each in node.items():
            yield from _card(each, inner)
