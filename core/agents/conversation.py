"""What is said to a model and by it, in no provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from core.agents.draft import Draft

BYTES_PER_TOKEN = 3  # Right for Chinese and cautious for English.


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # As the model wrote them, so perhaps not JSON.
    extra: Any = None  # The provider's own fields, which it wants back.


class Picture(NamedTuple):
    media_type: str
    base64: str


@dataclass(slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: Sequence[str] = ()  # Paths.
    pictures: Sequence[Picture] = ()  # What those held when the model was first shown them.
    briefing: str = ""  # What the gateway says before `text`.
    system: str = ""  # The system message, from here until a compaction drops this message.
    told: Mapping[str, int] = field(default_factory=dict)  # Checksums of the blocks in those two.
    tools: Sequence[str] = ()  # Those that a skill added here.
    calls: Sequence[Call] = ()
    source: str = ""  # The model that wrote it, which alone gets `extra` back.
    extra: Any = None
    restarts_thinking: bool = False  # The thinking in earlier messages is no longer sent.
    call_id: str = ""
    phase: Literal["planned", "started", ""] = ""  # Of a result that is still a placeholder.
    failure: str = ""  # Equal for two results that failed in the same way.
    is_note: bool = False  # Nothing in it but the gateway's own words, such as "carry on".
    is_set_aside: bool = False  # Its words were taken out, since the provider refused them.
    id: int = 0
    is_old: bool = False  # From an earlier turn.

    def encode(self) -> str:
        return to_json({name: value for name in _STORED if (value := getattr(self, name))}).decode()

    @classmethod
    def decode(cls, text: str, id: int, *, is_old: bool) -> "Message":
        message = cls(**from_json(text), id=id, is_old=is_old)
        if message.calls:
            message.calls = [Call(*call) for call in message.calls]
        return message

    def as_sent(self) -> "Message":
        if not self.briefing:
            return self
        text = f"{self.briefing}\n\n{self.text}" if self.text else self.briefing
        return Message("user", text, pictures=self.pictures)

    @property
    def tokens(self) -> int:
        tokens = 4 + estimate(self.briefing) + estimate(self.text) + 1500 * len(self.pictures)
        for call in self.calls:
            tokens += 12 + estimate(call.arguments)
        return tokens + (len(to_json(self.extra)) // BYTES_PER_TOKEN if self.extra else 0)


_STORED = [each.name for each in fields(Message) if each.name not in ("id", "is_old", "pictures")]


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    draft: Draft | None = None  # Gets the reply's text as it arrives.


class Usage(NamedTuple):
    model: str
    input: int  # Not counting the cached tokens.
    cached: int
    output: int
    cost: float = 0.0
    written: int = 0  # The part of `input` that was written to the cache, at its own price.
    is_unpriced: bool = False  # The call was billed, at a price that is not known.

    @property
    def tokens(self) -> int:
        """As budgets count them, with cached input at a tenth."""
        return self.input + self.cached // 10 + self.output


class Ending(StrEnum):
    """Why a response ended. The tool calls of any but a complete one are not run."""

    COMPLETE = "complete"
    LENGTH = "length"  # The output limit, or a full window.
    FILTERED = "filtered"  # A content filter, or the model's own refusal.
    OTHER = "other"


class Response(NamedTuple):
    message: Message
    usage: Usage | None
    ending: Ending = Ending.COMPLETE
    reason: str = ""  # The provider's own word for the ending.


def estimate(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode())) // BYTES_PER_TOKEN


class History:
    """One piece of work's messages. Subclasses make them durable and put bounds on them."""

    def __init__(self, messages: list[Message], summary: str = "") -> None:
        self.messages = messages
        self.summary = summary  # Of whatever came before `messages`.
        self.draft = Draft()

    @property
    def failures(self) -> int:
        """How many tries in a row have ended in a passing model error, where that is counted."""
        return 0

    async def before_call(self) -> None:
        """Runs before every model call: the moment to add news, or to raise and end the run."""

    async def add(self, messages: list[Message], usage: Usage | None) -> None:
        self.messages += messages

    async def compact(self, summary: str, dropped: int) -> None:
        self.summary, self.messages = summary, self.messages[dropped:]

    async def set_pictures(self, message: Message, pictures: Sequence[Picture]) -> None:
        """Fix what a message shows, along with any change to its text."""
        message.pictures = pictures

    def unanswered(self) -> list[Message]:
        """What has come since the model last spoke."""
        return list(takewhile(lambda each: each.role != "assistant", reversed(self.messages)))[::-1]

    def unfinished(self) -> list[tuple[Call, Message]]:
        """The calls of this turn's last response that have no result yet."""
        results: dict[str, Message] = {}
        for message in reversed(self.messages):
            if message.is_old:
                break
            if message.role == "assistant":
                return [(call, results[call.id]) for call in message.calls if call.id in results]
            if message.phase:
                results[message.call_id] = message
        return []
