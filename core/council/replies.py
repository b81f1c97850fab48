"""Reads a model's reply as it was meant, so that the one repair is kept for real faults."""

import json
import re
from collections.abc import Callable
from itertools import islice

from core.council.personas import folded

MOST_OPENINGS = 200

# Keeps JSON's own escapes, but not those that begin LaTeX's \beta, \frac or \times.
_BACKSLASH = re.compile(
    r'(\\(?:["\\/]|n(?!abla)|r(?!ho\b|ightarrow)|t(?!imes|heta|au\b|ext\w*\{)|u[0-9a-fA-F]{4}))|\\'
)
_LAST_COMMA = re.compile(r",(?=[ \t\r]*\n\s*[}\]])")
_OPENING = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)  # Lets a line break stand inside a string.
# fmt: off
_MEANS = {
    "低": "low", "中": "medium", "中等": "medium", "moderate": "medium", "高": "high",
    "approved": "approve", "通过": "approve", "批准": "approve", "修改": "revise",
    "需修改": "revise", "rejected": "reject", "拒绝": "reject", "不通过": "reject",
}
# fmt: on


class Malformed(Exception):
    """Its text tells the member what to repair."""


def object_in(text: str) -> object:
    """The longest JSON object, since models put fences, remarks and thoughts around theirs."""
    text = text.rpartition("</think>")[2]
    text = _BACKSLASH.sub(lambda match: match[1] or r"\\", text)
    text = _LAST_COMMA.sub("", text)
    found: object = Malformed("it holds no JSON object")
    longest = end = 0
    for opening in islice(_OPENING.finditer(text), MOST_OPENINGS):
        if (start := opening.start()) < end:  # It is inside the one before.
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[max(0, error.pos - 40) : error.pos + 10]
            value, end = Malformed(f"its JSON is broken ({error.msg}) near: {near}"), error.pos
        except (ValueError, RecursionError):
            raise Malformed("its JSON is nested too deeply, or has too long a number") from None
        is_the_schema = isinstance(value, dict) and {"properties", "required"} <= value.keys()
        if end - start > longest and not is_the_schema:
            found, longest = value, end - start
    if isinstance(found, Malformed):
        raise found
    return found


def as_text(value: object) -> object:
    """Asked for a sentence, a model may give a number, a list or a small object."""
    if isinstance(value, dict):
        value = [item for item in value.values() if not isinstance(item, bool)]
    if isinstance(value, list):
        return " – ".join(str(as_text(item)) for item in value if item not in (None, ""))
    return str(value) if type(value) in (int, float) else value


def as_keyword(value: object) -> object:
    """A model that writes in Chinese translates the keywords too."""
    return _MEANS.get(folded(value), folded(value)) if isinstance(value, str) else value


def only(pattern: str) -> Callable[[object], object]:
    """Takes the 2 out of "Option 2". Text with several matches is left to be refused."""

    def pick(value: object) -> object:
        found = re.findall(pattern, value.upper()) if isinstance(value, str) else []
        return found[0] if len(found) == 1 else value

    return pick
