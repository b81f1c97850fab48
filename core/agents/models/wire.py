"""What the two wire formats have in common."""

import secrets
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from pydantic_core import from_json

from core.agents.conversation import Call, Request, Response
from core.agents.models.settings import ModelSettings

Json = dict[str, Any]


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
        return "no_images" if "image" in complaint or "multimodal" in complaint else None


def arguments_of(call: Call) -> Json:
    """A call's arguments for replay. Broken ones were answered with an error, and must parse."""
    try:
        parsed = from_json(call.arguments)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def with_sound_ids(calls: list[Call]) -> list[Call]:
    """Some providers leave ids empty or repeat them. Nine alphanumerics suit them all."""
    seen = {""}
    for n, call in enumerate(calls):
        if call.id in seen:
            calls[n] = call._replace(id=secrets.token_hex(5)[:9])
        seen.add(calls[n].id)
    return calls
