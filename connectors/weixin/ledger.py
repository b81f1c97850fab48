"""What each person's latest message allows us: a token to answer with, and about ten sends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from connectors.base import Json
from connectors.weixin import updates
from core.bounds import identifier, text

BUDGET = 10
REMEMBERED = 5  # A repeat comes within seconds of its original.
PREFIX = "window:"


@dataclass
class Window:
    token: str = ""
    opened_ms: int = 0
    used: int = 0
    refusals: int = 0  # In a row.
    seen: dict[str, str] = field(default_factory=dict)  # Recent messages' ids, by fingerprint.

    @property
    def left(self) -> int:
        return max(0, BUDGET - self.used) if self.token else 0


class Ledger:
    """Changed before each commit, so that delivery never sees a reopened chat with no sends."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.by_user = {
            key.removeprefix(PREFIX): Window(**value)
            for key, value in state.items()
            if key.startswith(PREFIX)
        }

    def __getitem__(self, user: str) -> Window:
        return self.by_user.get(user) or Window()

    def snapshot(self, user: str) -> Json:
        """A shallow copy will do, since `seen` is only ever replaced."""
        return {PREFIX + user: dict(vars(self[user]))}

    def hear(self, message: Json, earlier: Mapping[str, str]) -> str:
        """Take up a message's token, and return its id: for a repeat, that of the original.

        `earlier` is what previous polls brought. Twins within one poll are two messages.
        """
        mark = updates.fingerprint(message)
        key = earlier.get(mark) or identifier(updates.own_id(message)) or mark
        window = self.by_user.setdefault(identifier(message["from_user_id"]), Window())
        token = text(message.get("context_token") or "")
        made_at = int(message.get("create_time_ms") or 0)
        is_repeat = key in window.seen.values()
        if not is_repeat or (token != window.token and made_at >= window.opened_ms):
            window.token, window.opened_ms = token or window.token, made_at
            window.used = window.refusals = 0
        window.seen = dict([*window.seen.items(), (mark, key)][-REMEMBERED:])
        return key
