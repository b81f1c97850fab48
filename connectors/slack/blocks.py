"""A part as Block Kit. Slack parses nothing in rich text, so no word is eaten and nobody pinged."""

import html
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from connectors.base import Json
from core.messaging.messages import Button, Part
from core.text import headline

MOST_BUTTONS, LONGEST_LABEL = 25, 75
NOTIFICATION_CHARS = 300
AS_IT_IS = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}  # For a new message.
_STYLES = {"bold": "bold", "italic": "italic", "strikethrough": "strike", "code": "code"}
_ADDRESS = re.compile(r"(https?://[\w-]++[!#-&*-;=?-Z\\^_a-z~]*(?<![.,:;!?]))", re.ASCII)


def content(
    part: Part, buttons: Sequence[Button] = (), footnote: str = "", *, links: bool = True
) -> Json:
    blocks: list[Json] = [{"type": "rich_text", "elements": _sections(part, links)}]
    if buttons:
        keys = [_button(n, button) for n, button in enumerate(buttons[:MOST_BUTTONS])]
        blocks.append({"type": "actions", "elements": keys})
    if footnote:
        blocks.append({"type": "context", "elements": [_plain(footnote)]})
    # Beside blocks, `text` is what a notification shows.
    text = html.escape(headline(" ".join(part.text.split()), NOTIFICATION_CHARS), quote=False)
    return {"blocks": blocks, "text": text, "parse": "none"}


def _sections(part: Part, links: bool) -> list[Json]:
    data = part.text.encode("utf-16-le")
    ranges = [(2 * s["offset"], 2 * (s["offset"] + s["length"]), s) for s in part.spans]
    edges = sorted({0, len(data), *(edge for a, b, _ in ranges for edge in (a, b))})
    runs = [
        (
            data[start:end].decode("utf-16-le"),
            {s["type"]: s for a, b, s in ranges if a <= start < b},
        )
        for start, end in pairwise(edges)
    ]
    return [
        {
            "type": "rich_text_preformatted" if is_code else "rich_text_section",
            "elements": [element for run in group for element in _elements(*run, links)],
        }
        for is_code, group in groupby(runs, lambda run: "pre" in run[1])
    ]


def _elements(text: str, spans: dict[str, Json], links: bool) -> list[Json]:
    """An address in rich text can be clicked only if it is marked as a link."""
    pieces = [(text, spans["text_link"]["url"] if links and "text_link" in spans else "")]
    if links and not spans.keys() & {"text_link", "code", "pre"}:
        pieces = [(each, each if n % 2 else "") for n, each in enumerate(_ADDRESS.split(text))]
    style = {_STYLES[kind]: True for kind in spans if kind in _STYLES}
    return [
        ({"type": "link", "url": url} if url else {"type": "text"})
        | {"text": words}
        | ({"style": style} if style else {})
        for words, url in pieces
        if words
    ]


def _button(number: int, button: Button) -> Json:
    label = _plain(headline(button.label, LONGEST_LABEL))
    return {"type": "button", "action_id": str(number), "text": label, "value": button.command}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
