"""What the two wire formats have in common."""

import secrets
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from pydantic_core import from_json

from core.agents.conversation import Call, Request, Response
from core.agents.models.settings import ModelSettings
from core.bounds import keepable, text

Json = dict[str, Any]

MOST_CALLS = 256
MOST_TOKENS = 10**9


class Reader(ABC):
    """Builds one response from a stream's events."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.complete = False  # A stream can end early without any error.

    @abstractmethod
    def feed(self, event: Json) -> None: ...

    @abstractmethod
    def feed_whole(self, body: Json) -> None:
        """For servers that ignore `stream`."""

    @abstractmethod
    def response(self) -> Response: ...


class Wire(ABC):
    path: ClassVar[str]
    reader: ClassVar[type[Reader]]

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.source = f"{settings.name}@{settings.address}"
        self.cures: set[str] = set()  # What this server's complaints have taught us.

    @abstractmethod
    def headers(self) -> dict[str, str]: ...

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    def cure_for(self, complaint: str) -> str | None:
        """The name of a change to our requests that would answer a server's 400."""
        return None


def arguments_of(call: Call) -> Json:
    """A call's arguments for replay. Broken ones were answered with an error, and must parse."""
    try:
        parsed = from_json(call.arguments)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def check_count(calls: int) -> None:
    if calls > MOST_CALLS:
        raise ValueError(f"it has over {MOST_CALLS} tool calls")


def tokens(count: object) -> int:
    """One count of a server's. A senseless one must not spoil a budget, or a good reply."""
    return int(count) if isinstance(count, int | float) and 0 < count <= MOST_TOKENS else 0


def sound(given: list[Call]) -> list[Call]:
    """Some providers leave ids empty or repeat them. Nine alphanumerics suit them all."""
    check_count(len(given))
    calls = [
        Call(text(str(id)), text(name), text(arguments), keepable(extra))
        for id, name, arguments, extra in given
    ]
    seen = {""}
    for n, call in enumerate(calls):
        if call.id in seen:
            calls[n] = call._replace(id=secrets.token_hex(5)[:9])
        seen.add(calls[n].id)
    return calls
