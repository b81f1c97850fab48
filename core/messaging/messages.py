"""What passes between the gateway and a connector."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

from core import bounds
from core.secrets import redact
from core.text.language import Language, Text, is_chinese

MediaKind = Literal["image", "voice", "video", "file"]


@dataclass(frozen=True)
class Capabilities:
    """A platform's limits. Delivery enforces them, and the prompt states them."""

    max_chars: int
    markdown: bool = True
    buttons: bool = False
    max_file_bytes: int = 0  # 0: files cannot be sent.
    max_parts: int = 8  # A longer text goes out as a file, where files can be sent.
    send_budget: int | None = None  # Sends that one message from the person pays for.
    rings: bool = True  # A push makes a device ring, so quiet hours apply.
    keeps_slash: bool = False  # Its client takes a leading `/`, so commands are advised with `!`.
    actions: tuple[str, ...] = ()  # What the agent may ask the device to do.


class Address(NamedTuple):
    """A conversation on a platform. A direct chat's key is its person's account."""

    key: str
    topic: str = ""
    is_group: bool = False


@dataclass(frozen=True)
class Attachment:
    kind: MediaKind
    name: str  # As the sender gave it, so not yet safe as a path.
    source: dict[str, Any]  # Whatever the connector needs to download it, as JSON.
    size: int | None = None
    transcript: str = ""
    awaits_words: bool = False  # The platform has no captions, so its question may come next.

    def __post_init__(self) -> None:
        vars(self).update(
            name=redact(bounds.text(self.name)),
            source=bounds.keepable(self.source),
            size=self.size if type(self.size) is int else None,
            transcript=redact(bounds.text(self.transcript)),
        )


@dataclass(frozen=True)
class Inbound:
    """One message. One that `is_empty` only says that the chat is open again.

    Whatever exists can be stored: its text is mended, and a bad id raises `Malformed`.
    """

    id: str  # The same each time the platform repeats the message.
    chat: Address
    sender: str
    text: str = ""
    sender_name: str = ""
    language: Language | None = None  # The platform's guess, used until the person shows theirs.
    reply_to: str | None = None  # The id that `Sent` gave for the message being answered.
    quote: str = ""
    attachments: tuple[Attachment, ...] = ()
    forwarded_from: str | None = None  # Who first wrote it, or "" if the platform does not say.
    in_album: bool = False  # More files of the same message may follow at once.
    quest: int | None = None  # Written on this quest's own page, whichever is the current one.
    quoted_files: tuple[Attachment, ...] = ()  # Those of the message being answered.
    links: tuple[str, ...] = ()  # Addresses that hide behind words of the text, in Markdown.
    edits: str | None = None  # The id of the message that this changes, or "" if that is unknown.
    unreadable: str = ""  # The platform's name for content that the connector cannot read.
    is_inexact: bool = False  # The client cut it up, and some of it may be missing.

    def __post_init__(self) -> None:
        for name in (self.id, self.chat.key, self.chat.topic, self.sender, self.reply_to or ""):
            bounds.identifier(name)
        for words in ("text", "sender_name", "quote", "unreadable"):
            vars(self)[words] = bounds.text(getattr(self, words))
        vars(self)["links"] = tuple(map(bounds.text, self.links))
        if self.forwarded_from is not None:
            vars(self)["forwarded_from"] = bounds.text(self.forwarded_from)

    @property
    def is_empty(self) -> bool:
        cites = self.reply_to or self.quote or self.quoted_files
        return not (self.text or self.attachments or cites or self.unreadable)

    @property
    def apparent_language(self) -> Language | None:
        return "zh" if is_chinese(self.text) else self.language


class Kind(StrEnum):
    """Why a push is sent, which decides what may wait, fold or give way."""

    REPLY = auto()  # The agent's answer.
    NOTICE = auto()  # The gateway's answer.
    RECEIPT = auto()
    PROGRESS = auto()
    MILESTONE = auto()
    ALERT = auto()
    QUESTION = auto()
    DIGEST = auto()  # Several pushes that waited, as one.
    ALERT_DIGEST = auto()  # A digest with a new alert or question.
    ANSWER_DIGEST = auto()  # A digest with a new answer, which must not wait as news does.


URGENT = frozenset({Kind.ALERT, Kind.QUESTION, Kind.ALERT_DIGEST})
DIGESTS = frozenset({Kind.DIGEST, Kind.ALERT_DIGEST, Kind.ANSWER_DIGEST})


class Priority(IntEnum):
    """Which push may pass which, where a platform's rate makes them wait. Lowest goes first."""

    ANSWER = 0
    ALERT = 1
    NEWS = 2


class Button(NamedTuple):
    """A shortcut for a command. The text of its push must be usable without it."""

    label: str
    command: str


@dataclass(frozen=True)
class Part:
    """What fits in one message on the platform: some text, or one file."""

    text: str = ""
    markdown: bool = False
    spans: list[dict[str, Any]] = field(default_factory=list)  # The connector's own formatting.
    file: str | None = None  # Relative to the spool.


@dataclass(frozen=True)
class Outbound:
    key: str  # The same on every attempt at this part, and unique across installations.
    chat: Address
    kind: Kind
    part: Part
    file: Path | None = None
    buttons: tuple[Button, ...] = ()
    action: str | None = None
    more: bool = False  # Further parts of the same push follow.
    is_last_news: bool = False  # The one send after this is kept for an answer or an alert.
    is_retry: bool = False  # An earlier attempt failed, and may have been shown all the same.


@dataclass(frozen=True)
class Sent:
    message_id: str


@dataclass(frozen=True)
class Unconfirmed:
    """Accepted without proof that it arrived. It is not sent again."""

    reason: Text


@dataclass(frozen=True)
class Retry:
    """Not sent, or not known to be. It is tried again, and only what is more urgent passes it."""

    reason: Text
    after: float | None = None
    timed_out: bool = False  # It may have been shown, and another try may show it again.


@dataclass(frozen=True)
class Held:
    """The chat is closed to us until the person writes, or until a probe gets through."""

    reason: Text
    probe_after: float | None = None
    tell_elsewhere: bool = False  # The person cannot guess it, and writing here may not help.
    may_have_arrived: bool = False  # So it keeps its words, by which a repeat is known.


@dataclass(frozen=True)
class TooLong:
    """The platform wants this part in smaller pieces."""


@dataclass(frozen=True)
class Failed:
    """This part will never be accepted. The parts and pushes behind it go on."""

    reason: Text


Outcome = Sent | Unconfirmed | Retry | Held | TooLong | Failed
