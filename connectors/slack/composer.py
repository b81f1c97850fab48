"""What a person typed, from what Slack made of it.

A message's `text` still has the marks that the composer took for styles, as in `*ckpt*`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from connectors.base import Json

_CONTROL = re.compile(r"<([^<>|]*+)(?:\|([^<>]*+))?>")
# Within a word, as in `host:100:200`, a code was typed as such.
_EMOJI = re.compile(r"""(?<![^\s"'\x80-\U0010ffff])(?::[\w+-]++:)++(?=[\s"'.,!?]|[^ -~]|\Z)""")
_BANG = re.compile(r"\A[!！](?=[^\W\d_])(?!(?a:[\w-]*+[/.]\w))")
# A command that is copied from a message keeps its style.
_STYLED_COMMAND = re.compile(r"(```|[`*])(![a-z](?:(?!\1).)*+)\1", re.DOTALL)


class Typed(NamedTuple):
    text: str
    links: tuple[str, ...]  # Those that hide behind words, in Markdown.


def typed(text: str, blocks: Sequence[Json] = ()) -> Typed:
    links, emoji = [], dict(_emoji(blocks))

    def written(found: re.Match[str]) -> str:
        target, label = found.groups("")
        if target.startswith(("@", "#", "!")):
            return target[0].replace("!", "@") + (label.lstrip("@") or target[1:])
        if not label or _is_shortened(target, label):
            return target
        if target not in (label, f"http://{label}") and not target.startswith(("mailto:", "tel:")):
            links.append(_unescaped(f"[{label}]({target})"))
        return label  # Slack makes a link even of `train.py`.

    def drawn(codes: re.Match[str]) -> str:
        return re.sub(r":[^:]+:(:skin-tone-\d:)?", lambda c: emoji.get(c[0], c[0]), codes[0])

    text = _CONTROL.sub(written, _EMOJI.sub(drawn, text) if emoji else text)
    return Typed(_unescaped(text), tuple(links))


def with_slash(text: str) -> str:
    """`!status` as `/status`. Slack's client keeps a leading slash for itself."""
    styled = _STYLED_COMMAND.fullmatch(text)
    return _BANG.sub("/", styled[2] if styled else text)


def _is_shortened(address: str, label: str) -> bool:
    """A pasted address may be shown without its middle or its `https://`."""
    start, gap, _ = label.replace("[…]", "…").partition("…")
    is_start = address.startswith(start) or address.partition("://")[2].startswith(start)
    return is_start if gap else "/" in label and address == f"https://{label}"


def _emoji(elements: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """Only the blocks say which character a code stands for."""
    for each in elements:
        if each.get("type") == "emoji" and (points := each.get("unicode")):
            tone = f":skin-tone-{each['skin_tone']}:" if each.get("skin_tone") else ""
            yield f":{each['name']}:{tone}", "".join(chr(int(n, 16)) for n in points.split("-"))
        yield from _emoji(each.get("elements", ()))


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
