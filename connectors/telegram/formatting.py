"""Markdown as plain text plus entities, so that Telegram has nothing to parse and refuse."""

import re
from bisect import bisect

import pyromark
from telegramify_markdown import MessageEntity, convert, split_entities

from core.messaging.messages import Part
from core.messaging.splitting import split_text, units

MOST_ENTITIES = 100  # Telegram silently ignores the rest.
_MAY_BE_MARKUP = re.compile(r"[*_`~\[<>#|&\\$]|^[^\S\n]*([-+=]|\d+[.)])", re.MULTILINE)
_LITERAL = re.compile(rb"__\w{1,80}__(?=\.\w|\()|(?<=\d)\*+(?=\d)")


def formatted(label: str, text: str, markdown: bool) -> Part:
    entities: list[MessageEntity] = []
    if markdown and _MAY_BE_MARKUP.search(text):
        plain, found = convert(_protected(text), latex_escape=False)
        if plain.strip():
            text = plain
            entities = [e for e in found if not e.url or e.url.startswith(("http://", "https://"))]
    if label:
        shift = units(label) + 1
        entities = [entity.copy_with(offset=entity.offset + shift) for entity in entities]
        text, entities = f"{label}\n{text}", [MessageEntity("bold", 0, shift - 1), *entities]
    return Part(text, spans=[entity.to_dict() for entity in entities])


def split(part: Part, limit: int) -> list[Part]:
    if not part.spans:
        return [Part(piece) for piece in split_text(part.text, limit)]
    parts = []
    entities = [MessageEntity(**span) for span in part.spans]
    for text, inside in split_entities(part.text, entities, limit):
        piece = Part(text, spans=[entity.to_dict() for entity in inside])
        crowded = len(inside) > MOST_ENTITIES and units(text) > 8
        parts += split(piece, units(text) * 2 // 3) if crowded else [piece]
    return [part for part in parts if part.text.strip()]


def _protected(markdown: str) -> str:
    """Escape what the converter would swallow: `List<int>`, `__init__.py` and `2*3*4`."""
    data = markdown.encode()
    edits: list[tuple[int, int, bytes]] = []
    code: list[int] = []  # Where each piece starts and ends.
    for event, where in pyromark.events_with_range(markdown):
        if not isinstance(event, dict):
            continue
        start, end = where["start"], where["end"]
        if "Html" in event or "InlineHtml" in event:
            edits += [(at, at + 1, rb"\<") for at in range(start, end) if data[at] == ord("<")]
        elif "Code" in event or "CodeBlock" in str(event.get("Start")):
            code += [start, end]
    for match in _LITERAL.finditer(data):
        if bisect(code, match.start()) % 2 == 0:
            edits.append((*match.span(), re.sub(rb"([_*])", rb"\\\1", match[0])))
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [data[done:start], replacement]
        done = end
    return b"".join([*pieces, data[done:]]).decode()
