"""Splits text to fit a platform, losing nothing but the white space at the cuts."""

import re

_FENCE = re.compile(r"^ {0,3}(`{3,8}|~{3,8})([\w+#-]{0,16})[ \t]*$", re.MULTILINE)
_BREAKS = ("\n\n", "\n", "。", "！", "？", ". ", "；", "，", " ")
_FENCE_ROOM = 36  # A reopened fence with its language, and a closing one.


def split_text(text: str, limit: int, *, markdown: bool = False) -> list[str]:
    """Pieces of at most `limit` UTF-16 units, none blank. Code fences are closed and reopened."""
    if units(text) <= limit:
        return [text] if text.strip() else []
    fenced = markdown and limit >= 2 * _FENCE_ROOM and _FENCE.search(text) is not None
    room = limit - _FENCE_ROOM if fenced else limit
    pieces, start = [], 0
    while start < len(text):
        end = start + _cut(text[start : start + room + 1], room)
        if (piece := text[start:end].strip("\n")).strip():
            pieces.append(piece)
        start = end
    return _refence(pieces) if fenced else pieces


def units(text: str) -> int:
    """Length in UTF-16 units, which no platform's way of counting characters exceeds."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def _cut(text: str, room: int) -> int:
    """Where to end the first piece: at the strongest break in the second half of what fits."""
    if units(text) <= room:
        return len(text)
    fits = text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
    for mark in _BREAKS:
        if (at := fits.rfind(mark, len(fits) // 2)) > 0:
            return at + len(mark)
    return max(1, len(fits))


def _refence(pieces: list[str]) -> list[str]:
    whole, mark, language = [], "", ""
    for piece in pieces:
        opening = f"{mark}{language}\n" if mark else ""
        for fence, name in _FENCE.findall(piece):
            if not mark:
                mark, language = fence, name
            elif fence.startswith(mark) and not name:
                mark = ""
        whole.append(opening + piece + (f"\n{mark}" if mark else ""))
    return whole
