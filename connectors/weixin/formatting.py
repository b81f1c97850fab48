"""Weixin renders every text as Markdown and has no escapes. This keeps it from eating any."""

import re

_CODE = re.compile(
    r"^ {0,3}(?P<fence>`{3,}+|~{3,}+)[^`\n]*$(?s:.*?)(?:^ {0,3}(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_WORD = re.compile(r"https?://[!-~]+|[\w./\\~=+-]+(?:\*{1,2}(?=\d)[\w./=+-]+)*", re.ASCII)
_PRODUCT = re.compile(r"\d\*+\d")
_IMAGE = re.compile(r"!(?=\[[^\]\n]{0,200}\]\()")


def readable(text: str) -> str:
    pieces, done = [], 0
    for code in _CODE.finditer(text):
        pieces += [_prose(text[done : code.start()]), code[0]]
        done = code.end()
    return "".join([*pieces, _prose(text[done:])])


def _prose(text: str) -> str:
    """A bare `<` would hide the rest of its line, and an image its address."""
    text = _IMAGE.sub("", text).replace("<", "＜")
    return _WORD.sub(_protected, text) if "_" in text or "*" in text else text


def _protected(match: re.Match[str]) -> str:
    word = match[0]
    if word.startswith(("http://", "https://")):  # In a code span it could not be tapped.
        return word.replace("_", "%5F")
    name = word.rstrip(".")
    is_name = "_" in name.strip("_") or "__." in name or re.fullmatch(r"__\w+__", name)
    return f"`{name}`{word[len(name) :]}" if is_name or _PRODUCT.search(name) else word
