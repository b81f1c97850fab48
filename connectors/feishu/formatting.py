"""Texts as Feishu's cards and posts. Its "text" type is never used, since that reads markup."""

from collections.abc import Sequence

from pydantic_core import to_json

from connectors.base import Json
from core.messaging.markdown import as_code, plain, protected
from core.messaging.messages import Address, Button, Outbound, Part
from core.text import headline

LONGEST_LABEL = 100


def readable(text: str, *, is_markdown: bool = True) -> str:
    """Markdown from which Feishu can take only the markup. An `<at>` in it mentions nobody."""
    return protected(text, as_code, is_markdown=is_markdown)


def body(kind: str, content: Json) -> Json:
    return {"msg_type": kind, "content": to_json(content).decode()}


def richest(message: Outbound) -> Json:
    return as_card(message) if message.part.markdown or message.buttons else plainest(message.part)


def plainest(part: Part) -> Json:
    text = plain(part.text) if part.markdown else part.text
    return body("post", {"zh_cn": {"content": [[{"tag": "text", "text": text}]]}})


def as_card(message: Outbound) -> Json:
    text, is_markdown = message.part.text, message.part.markdown
    words = _markdown(text) if is_markdown else _literal(text)
    buttons = [_button(button, message.chat) for button in message.buttons]
    return _card([words, *buttons], plain(text[:300]) if is_markdown else text)


def unfinished(text: str, activity: str) -> Json:
    """A preview, whose last line shows that more is to come."""
    words = [_markdown(readable(text))] if text.strip() else []
    summary = f"{plain(text[:300]).strip() or activity} …"
    return _card([*words, _literal(activity or "…") | {"element_id": "unfinished"}], summary)


def _card(elements: Sequence[Json], summary: str) -> Json:
    """The summary is what a notification and the list of chats show."""
    config = {"update_multi": True, "summary": {"content": headline(summary, 60)}}
    return body("interactive", {"schema": "2.0", "config": config, "body": {"elements": elements}})


def _markdown(text: str) -> Json:
    return {"tag": "markdown", "content": text}


def _literal(text: str) -> Json:
    return {"tag": "div", "text": {"tag": "plain_text", "content": text}}


def _button(button: Button, chat: Address) -> Json:
    value = {"command": button.command, "is_group": chat.is_group, "topic": chat.topic}
    return {
        "tag": "button",
        "text": {"tag": "plain_text", "content": headline(button.label, LONGEST_LABEL)},
        "behaviors": [{"type": "callback", "value": value}],
    }
