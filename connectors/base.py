"""What a connector is, and what the gateway gives it."""

import asyncio
import contextlib
import importlib.util
import logging
import random
import re
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from aiohttp import web
from pydantic import AfterValidator, SecretStr

from core.messaging.messages import (
    Address,
    Attachment,
    Capabilities,
    Failed,
    Inbound,
    Outbound,
    Outcome,
    Part,
    Priority,
    Retry,
    Sent,
)
from core.messaging.previews import Preview
from core.messaging.splitting import split_text
from core.secrets import redact
from core.settings import Names, Section
from core.text.language import Language, Phrase, Text, compose, say

if TYPE_CHECKING:
    from connectors.setup import Setup

log = logging.getLogger(__name__)

Json = dict[str, Any]

LONGEST_PAUSE = 15
FAILED_SENDS = 2  # In a row. One alone may be the fault of its message.

SENDS_FAIL = Phrase("It receives, but cannot send: {reason}", "可以接收，但无法发送：{reason}")


@contextlib.contextmanager
def skip_malformed(what: str) -> Iterator[None]:
    """Log and skip an event that cannot be parsed, so that it never blocks those behind it."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as e:
        log.warning("Skipped %s, which cannot be read: %.200r", what, e)


class ConnectorSettings(Section):
    owner: str | None = None
    allow: Names = ()


def matching(pattern: str, advice: str) -> AfterValidator:
    """Checks a setting's form. Unlike pydantic's `pattern`, it takes secrets and gives advice."""

    def check(value: str | SecretStr) -> str | SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not re.fullmatch(pattern, text, re.DOTALL):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


S = TypeVar("S", bound=ConnectorSettings)


class ChatStatus(NamedTuple):
    """How a person's direct chat stands."""

    language: Language | None
    status: Text | None  # One line on its current quest.
    working: bool
    preparing: bool = False  # Its last message is a slow command, or has files on their way.


class Gateway(Protocol):
    """The gateway, as one connector sees it."""

    @property
    def state(self) -> Mapping[str, Any]:
        """What this connector has stored, as of its last commit. Values are JSON."""

    async def commit(
        self,
        messages: Sequence[Inbound] = (),
        state: Mapping[str, Any] | None = None,
        about: Mapping[str, Address] | None = None,
    ) -> None:
        """Store messages and changes to `state` as one; None removes a key. Acknowledge after.

        `about` gives the chat that a key describes. It is left out if the gateway ignores that
        chat, so that a flood of strangers leaves nothing behind.
        """

    async def recall(self, chat: Address, message_id: str) -> str | None:
        """The text of an earlier message in either direction, for a quote that has only its id."""

    async def catch_up(self, chat: Address) -> ChatStatus | None:
        """Wait until all that is due in a direct chat has been through `send`. None: a stranger."""

    async def move_chat(self, chat: Address, key: str) -> None:
        """The platform has given a conversation a new id."""

    async def tell_owner(self, text: Text) -> None:
        """Alert the owner, on every connector, to something that only they can judge or fix."""


class Condition(StrEnum):
    CONNECTING = auto()
    CONNECTED = auto()
    STANDING_BY = auto()  # Another host holds it.
    RETRYING = auto()
    LOGIN_NEEDED = auto()
    FAILED = auto()  # Nothing helps but a change to the settings or on the platform.


class Standing(NamedTuple):
    condition: Condition
    problem: Text


@dataclass
class Health:
    connector: str
    condition: Condition = Condition.CONNECTING
    problem: Text = ""
    last_contact: float | None = None
    failures: int = 0
    lost_at: float = field(default_factory=time.time)  # When it was last connected, or else built.
    recovered: asyncio.Event = field(default_factory=asyncio.Event)
    failed_sends: int = 0  # In a row.
    last_send: Standing | None = None  # Of the latest that failed.

    @property
    def overall(self) -> Standing:
        """How it stands for a person, who cares about sending as well as receiving."""
        is_mute = self.condition == Condition.CONNECTED and self.failed_sends >= FAILED_SENDS
        if is_mute and self.last_send:
            return self.last_send
        return Standing(self.condition, self.problem)

    @property
    def detail(self) -> str:
        """The problem as the log has it."""
        return say(self.problem, "en")

    def note_send(self, outcome: Outcome) -> None:
        if isinstance(outcome, Sent):
            self.failed_sends = 0
        elif isinstance(outcome, Retry | Failed):
            self.failed_sends += 1
            condition = Condition.RETRYING if isinstance(outcome, Retry) else Condition.FAILED
            self.last_send = Standing(condition, _redacted(SENDS_FAIL(reason=outcome.reason)))

    def well(self) -> None:
        if self.condition != Condition.CONNECTED:
            log.info("%s is connected", self.connector)
            if self.problem:
                self.recovered.set()
        self.condition, self.problem, self.failures = Condition.CONNECTED, "", 0
        self.last_contact = time.time()

    def unwell(self, problem: Text, condition: Condition = Condition.RETRYING) -> None:
        problem = _redacted(problem)
        if problem != self.problem:
            log.warning("%s is %s: %s", self.connector, condition.replace("_", " "), problem.en)
        if self.condition == Condition.CONNECTED:
            self.lost_at = time.time()
        self.condition, self.problem = condition, problem
        self.failures += 1

    async def back_off(self) -> None:
        """Wait longer after each failure in a row."""
        pause = min(LONGEST_PAUSE, 0.1 * 1.6 ** min(self.failures, 20))
        await asyncio.sleep(pause * random.uniform(0.7, 1))


def _redacted(text: Text) -> Phrase:
    return compose(lambda said: redact(said(text)))


class Connector(ABC, Generic[S]):
    name: ClassVar[str]
    Settings: ClassVar[type[ConnectorSettings]] = ConnectorSettings
    capabilities: Capabilities

    def __init__(self, settings: S, host: Gateway) -> None:
        self.settings, self.host = settings, host
        self.health = Health(self.name)

    @classmethod
    def setup(cls) -> "Setup[S] | None":
        """How to set it up and check it: `SETUP` in its package's `setup.py`, if there is one."""
        package = sys.modules[cls.__module__].__package__
        if not package or importlib.util.find_spec(name := f"{package}.setup") is None:
            return None
        found: Setup[S] = importlib.import_module(name).SETUP
        return found

    @abstractmethod
    async def listen(self) -> None:
        """Receive until cancelled, or return if messages come through `routes`.

        If this raises, the failure is shown in `health` and it is called again after a pause.
        """

    @abstractmethod
    async def send(self, message: Outbound) -> Outcome:
        """Make one attempt. Retrying is the caller's business, and one chat has one at a time."""

    def format(self, label: str, text: str, markdown: bool) -> Part:
        """A push's whole text in the platform's form. The label is never Markdown."""
        return Part(f"{label}\n{text}" if label else text, markdown and self.capabilities.markdown)

    def split(self, part: Part, limit: int) -> list[Part]:
        pieces = split_text(part.text, limit, markdown=part.markdown)
        return [Part(piece, part.markdown) for piece in pieces]

    def sends_left(self, chat: Address) -> int | None:
        """How many more messages the platform is sure to take. None: there is no such limit."""
        return None

    def pause(self, chat: Address, priority: Priority) -> float | None:
        """Seconds until the platform's rate has room for such a push. None: there is no rate."""
        return None

    async def typing(self, chat: Address) -> None:
        """Show that a reply is coming. Called every few seconds; failures are ignored."""

    def can_preview(self, chat: Address) -> bool:
        return False

    async def preview(self, chat: Address, preview: Preview) -> float:
        """Show a turn's work so far, at no cost to a real send.

        Returns 0, or the seconds after which to offer the latest preview again.
        """
        return 0

    def end_preview(self, chat: Address, is_answered: bool) -> None:
        """No more previews of this turn follow. If it is answered, the reply comes to `send`."""

    def awaits_answer(self, chat: Address) -> bool:
        """Whether a preview there is to become the reply, which is then never held or folded."""
        return False

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        """An attachment's bytes. Raises `Refusal` if trying again would not help."""
        raise NotImplementedError

    @property
    def public_port(self) -> tuple[str, int] | None:
        """The host and port of the listener for `routes`, which serves nothing of the console."""
        return None

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        """Routes that the platform calls. Each must authenticate its caller."""
        return ()

    async def set_menu(self, commands: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        """Publish the commands' names and summaries, by language."""

    async def close(self) -> None:
        """Release connections. No other method is called afterwards."""
