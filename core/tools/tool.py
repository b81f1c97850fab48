"""The shape of a tool, and the context in which it runs."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Concatenate, NamedTuple, ParamSpec, TypeVar

from pydantic import BaseModel, ConfigDict

from core.agents.conversation import Message, ToolSpec
from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs.remote import Remotes
from core.jobs.shell import Shell
from core.messaging import mailbox
from core.messaging.mailbox import MailState
from core.messaging.spool import Spool
from core.quests.quests import Quest
from core.quests.spending import Limits
from core.secrets import redact
from core.settings import Section
from core.skills.library import Library
from core.store import Store, Tx
from core.turns import history
from core.turns.journal import Journal

P = ParamSpec("P")
T = TypeVar("T")
S = TypeVar("S", bound=Section)

OUTCOME_UNKNOWN = "Outcome unknown: this call was cut short. Check what it did before repeating it."


class Result(NamedTuple):
    text: str
    failure: str = ""  # Equal for two calls that failed in the same way.
    images: Sequence[str] = ()


@dataclass(frozen=True)
class ToolServices(ABC):
    """The parts of the gateway that tools work with."""

    store: Store
    home: Home
    shell: Shell
    remotes: Remotes
    spool: Spool
    skills: Library
    limits: Limits

    @abstractmethod
    def section(self, kind: type[S]) -> S:
        """The table of config.toml that has this type."""


class ToolContext:
    """One quest as a tool sees it. In a turn, a call's effects commit with its result."""

    step_id: int | None = None  # Identifies this call across a restart.
    council_run: int | None = None  # Set for a member of a council.
    waiting_tool: str | None = None  # Set for an agent that mail cannot wake, which calls this.

    def __init__(
        self, services: ToolServices, quest: Quest, boundary: Boundary | None = None
    ) -> None:
        self.services, self.quest = services, quest
        if boundary:
            self.boundary = boundary

    @cached_property
    def boundary(self) -> Boundary:
        """Found on first use, since many turns call no tool."""
        return self.services.shell.boundary(self.quest)

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.services.store.run(work, *args, **kwargs)

    async def conclude(self, work: Callable[[Tx], str]) -> str:
        """Do `work`. The text it returns is the call's result, should the gateway die next."""
        return await self.run(work)

    @property
    def wake_promise(self) -> str:
        """Starts a sentence that goes on with "when…" or "at…"."""
        return f"{self.waiting_tool} tells you" if self.waiting_tool else "You will be woken"

    def how_to_await(self, news: str) -> str:
        if self.waiting_tool:
            return f"Call {self.waiting_tool} for {news}."
        return f"End your turn now; {news} will wake you."

    def await_answer(self) -> str:
        """Call this once the user has been asked something that the work cannot go on without."""
        return self.how_to_await("the answer")

    def for_call(self, result: Message) -> "ToolContext":
        return self

    async def save(self, result: Message) -> None:
        """Store a call's result as it now stands, if results are stored."""

    def take_mail(self, tx: Tx) -> Message | None:
        if not (mail := mailbox.ready(tx, self.quest.id)):
            return None
        mailbox.move(tx, self.quest.id, MailState.WAITING, MailState.DONE)
        return history.as_message(mail)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Tool(Arguments):
    """A subclass's docstring is what the model reads, and its fields are the arguments."""

    name: ClassVar[str]
    in_order: ClassVar[bool] = False  # A batch that has such a call runs one call at a time.
    repeatable: ClassVar[bool] = False  # It changes nothing, so after a crash it simply runs again.
    atomic: ClassVar[bool] = False  # Its effects commit with its result, so it too can run again.

    @abstractmethod
    async def run(self, context: ToolContext) -> str | Result:
        """Raise `Refusal` to report a failure to the model."""

    async def recover(self, context: ToolContext) -> str | Result:
        """Replaces `run` when the gateway died during the call."""
        return await self.run(context) if self.atomic else OUTCOME_UNKNOWN


@cache
def spec(tool: type[Tool]) -> ToolSpec:
    schema = tool.model_json_schema()
    schema.pop("description", None)
    description = " ".join((inspect.getdoc(tool) or "").split())
    return ToolSpec(tool.name, description, _lean(schema, schema.pop("$defs", {})))


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema with only what a model needs. Every byte is paid for on every call."""
    schema = dict(schema)
    choices = [choice for choice in schema.pop("anyOf", ()) if choice.get("type") != "null"]
    if len(choices) > 1:
        schema["anyOf"] = [_lean(choice, definitions) for choice in choices]
    elif choices:
        schema = choices[0] | schema
    if reference := schema.pop("$ref", None):
        schema = definitions[reference.rpartition("/")[2]] | schema
    for keyword in ("title", "minLength", "minItems", "minimum", "exclusiveMinimum"):
        schema.pop(keyword, None)
    if not schema.get("default"):
        schema.pop("default", None)
    if isinstance(values := schema.pop("additionalProperties", None), dict):
        schema["additionalProperties"] = _lean(values, definitions)
    if "items" in schema:
        schema["items"] = _lean(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {k: _lean(v, definitions) for k, v in schema["properties"].items()}
    return schema


class TurnContext(ToolContext):
    """In a running turn, every write is part of the turn's record."""

    def __init__(self, services: ToolServices, journal: Journal) -> None:
        super().__init__(services, journal.quest)
        self._journal = journal
        self._result: Message | None = None
        self._questions: set[int | None] = set()  # Their steps. Each call's context shares it.

    def await_answer(self) -> str:
        self._questions.add(self.step_id)
        return "The answer will wake you."

    def is_question(self, result: Message) -> bool:
        return result.id in self._questions

    def for_call(self, result: Message) -> ToolContext:
        context = copy.copy(self)
        context.quest, context.step_id, context._result = self._journal.quest, result.id, result
        context.boundary = self.services.shell.boundary(context.quest)  # A call may have moved it.
        return context

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._journal.commit(work, *args, **kwargs)

    async def conclude(self, work: Callable[[Tx], str]) -> str:
        def with_result(tx: Tx) -> str:
            text = work(tx)
            if result := self._result:
                result.text, result.phase = redact(text), ""
                history.rewrite(tx, result)
            return text

        return await self.run(with_result)

    async def save(self, result: Message) -> None:
        await self.run(history.rewrite, result)

    def take_mail(self, tx: Tx) -> Message | None:
        return self._journal.take_mail(tx)
