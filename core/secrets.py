"""Keeps the gateway's secrets out of logs, prompts, chats and job environments."""

import re
from urllib.parse import quote

MASK = "[secret]"
_SHORTEST = 8  # Masking a placeholder key such as "none" would mangle ordinary words.
_OUR_TOKENS = re.compile(r"qg_[a-z]+_\d+_[0-9a-f]{40}")
_known: list[str] = []


def guard(secret: str) -> None:
    """From now on, `redact` masks this value."""
    if len(secret) >= _SHORTEST and secret not in _known:
        _known.extend({secret, quote(secret, safe="")})


def redact(text: str) -> str:
    for secret in _known:
        text = text.replace(secret, MASK)
    return _OUR_TOKENS.sub(MASK, text) if "qg_" in text else text
