"""A prompt as named blocks, each within its budget."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from core.agents.loop import Prompt

# In the order of the prompt, with the most bytes that each may take.
STABLE = {
    "system": 8000,
    "interaction": 6000,
    "runtime": 5000,
    "surface": 1000,
    "connector": 5000,
    "skill": 16_000,
}
CHANGING = {
    "driver": 1000,
    "requirements": 3000,
    "documents": 8000,
    "recent-state": 2500,
    "delivery-policy": 2000,
    "paper": 2000,
    "recovery": 1500,
    "spine": 5000,
    "style": 1500,
    "memory": 1800,
    "attachments": 1500,
}
BUDGETS = STABLE | CHANGING
# These speak of this turn, so an agent needs them even when they read as they did before.
_OF_THE_MOMENT = ("driver", "recovery", "spine", "attachments")
_STANDING = ("connector", "skill", "requirements")  # An agent follows these until told not to.


class Block(NamedTuple):
    name: str
    text: str


def block(name: str, text: str, rest: str) -> Block:
    """`rest` says where the whole text is, should it have to be cut."""
    return Block(name, cut(text, BUDGETS[name], rest))


def cut(text: str, budget: int, rest: str) -> str:
    if len(content := text.encode(errors="replace")) <= budget:
        return text
    note = f"\n[Cut to fit. The rest: {rest}]"
    return content[: max(0, budget - len(note.encode()))].decode(errors="ignore") + note


def prompt(blocks: Sequence[Block]) -> Prompt:
    """What never changes goes in the system message, so that providers can cache it."""
    return Prompt(
        "\n\n".join(text for name, text in blocks if name in STABLE),
        "\n\n".join(text for name, text in blocks if name not in STABLE),
    )


def news(blocks: Sequence[Block], seen: Mapping[str, int]) -> tuple[str, dict[str, int]]:
    """For an agent that keeps its own history: what it has yet to be told, and the next `seen`.

    `seen` is empty for a new conversation, and can be stored as JSON.
    """
    marks = {name: zlib.crc32(text.encode(errors="replace")) for name, text in blocks}
    told = [
        text for name, text in blocks if name in _OF_THE_MOMENT or seen.get(name) != marks[name]
    ]
    if gone := [name for name in _STANDING if name in seen and name not in marks]:
        told.append(f"[These earlier instructions no longer apply: {', '.join(gone)}.]")
    return "\n\n".join(told), marks
