"""The typed hand-overs, which are all that members say to each other."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from core.council.personas import Format, Label, folded
from core.secrets import scrub

MOST_OPENINGS = 200

# Keeps JSON's own escapes, but not those that begin LaTeX's \beta, \frac or \times.
_BACKSLASH = re.compile(
    r'(\\(?:["\\/]|n(?!abla)|r(?!ho\b|ightarrow)|t(?!imes|heta|au\b|ext\w*\{)|u[0-9a-fA-F]{4}))|\\'
)
_LAST_COMMA = re.compile(r",(?=[ \t\r]*\n\s*[}\]])")
_OPENING = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)  # Lets a line break stand inside a string.
# fmt: off
_MEANS = {
    "低": "low", "中": "medium", "中等": "medium", "moderate": "medium", "高": "high",
    "approved": "approve", "通过": "approve", "批准": "approve", "修改": "revise",
    "需修改": "revise", "rejected": "reject", "拒绝": "reject", "不通过": "reject",
}
# fmt: on


class BadHandover(Exception):
    """Its text tells the member what to repair."""


def object_in(text: str) -> object:
    """The longest JSON object, since models put fences, remarks and thoughts around theirs."""
    text = text.rpartition("</think>")[2]
    text = _BACKSLASH.sub(lambda match: match[1] or r"\\", text)
    text = _LAST_COMMA.sub("", text)
    found: object = BadHandover("it holds no JSON object")
    longest = end = 0
    for opening in islice(_OPENING.finditer(text), MOST_OPENINGS):
        if (start := opening.start()) < end:  # It is inside the one before.
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[max(0, error.pos - 40) : error.pos + 10]
            value, end = BadHandover(f"its JSON is broken ({error.msg}) near: {near}"), error.pos
        except (ValueError, RecursionError):
            raise BadHandover("its JSON is nested too deeply, or has too long a number") from None
        is_the_schema = isinstance(value, dict) and {"properties", "required"} <= value.keys()
        if end - start > longest and not is_the_schema:
            found, longest = value, end - start
    if isinstance(found, BadHandover):
        raise found
    return found


def as_text(value: object) -> object:
    """Asked for a sentence, a model may give a number, a list or a small object."""
    if isinstance(value, dict):
        value = [item for item in value.values() if not isinstance(item, bool)]
    if isinstance(value, list):
        return " – ".join(str(as_text(item)) for item in value if item not in (None, ""))
    return str(value) if type(value) in (int, float) else value


def as_keyword(value: object) -> object:
    """A model that writes in Chinese translates the keywords too."""
    return _MEANS.get(folded(value), folded(value)) if isinstance(value, str) else value


def only(pattern: str) -> Callable[[object], object]:
    """Takes the 2 out of "Option 2". Text with several matches is left to be refused."""

    def pick(value: object) -> object:
        found = re.findall(pattern, value.upper()) if isinstance(value, str) else []
        return found[0] if len(found) == 1 else value

    return pick


Said = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(as_text),
    AfterValidator(lambda text: scrub(text)),
]
Keyword = BeforeValidator(as_keyword)
Member = Annotated[str, AfterValidator(folded)]


@dataclass(frozen=True)
class References:
    """What exists, for checking a hand-over that points at things."""

    members: Sequence[str] = ()
    artifacts: Mapping[str, str] = field(default_factory=dict)  # The member who wrote each.
    options: int = 0
    openings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Who may replace each.


class Handover(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: object) -> object:
        """Takes off a wrapper such as {"review": …}, and reads a null list as an empty one."""
        if isinstance(given, dict) and len(given) == 1 and not given.keys() & cls.model_fields:
            given = next(iter(given.values()))
        if not isinstance(given, dict):
            return given
        lists = (key for key, of in cls.model_fields.items() if get_origin(of.annotation) is list)
        return given | {key: [] for key in lists if key in given and given[key] is None}


class Task(Handover):
    member: Member
    task: Said


class Invitation(Handover):
    member: Member
    instead_of: Member
    reason: Said = Field(description="Shown to the person: what it knows that the question needs")


class Plan(Handover):
    invitations: list[Invitation] = Field([], description="Only where seats are listed as open")
    tasks: list[Task]
    acceptance_criteria: list[Said] = Field(min_length=1)
    topics: list[Label] = Field([], description="Up to three one-word tags for the subject")

    @field_validator("invitations")
    @classmethod
    def _are_to_open_seats(cls, given: list[Invitation], info: ValidationInfo) -> list[Invitation]:
        if not info.context:
            return given
        if not (openings := dict(info.context.openings)):  # As in a rework: not worth a repair.
            return []
        invited: set[str] = set()
        for each in given:
            if not (able := openings.pop(each.instead_of, None)):
                raise ValueError(
                    f"give away once at most each of {', '.join(info.context.openings)}"
                )
            if each.member not in able or each.member in invited:
                raise ValueError(f"invite once at most each of {', '.join(able)}")
            invited.add(each.member)
        return given

    @field_validator("tasks")
    @classmethod
    def _are_for_members(cls, given: list[Task], info: ValidationInfo) -> list[Task]:
        """A task goes with its seat."""
        if not info.context or "invitations" not in info.data:
            return given
        heirs = {each.instead_of: each.member for each in info.data["invitations"]}
        members = [*info.context.members, *heirs.values()]
        for task in given:
            task.member = heirs.get(task.member, task.member)
            if task.member not in members:
                raise ValueError(f"the members are {', '.join(members)}")
        return given


class Claim(Handover):
    statement: Said
    evidence: Said
    confidence: Annotated[Literal["low", "medium", "high"], Keyword]


class ResearchNote(Handover):
    claims: list[Claim] = Field(min_length=1)
    assumptions: list[Said]
    unknowns: list[Said]
    sources: list[Said] = Field(description="Each a file's path, a URL or a citation")


class Proposal(Handover):
    proposal: Said
    rationale: Said
    alternatives: list[Said]
    risks: list[Said]


class BuildReport(Handover):
    summary: Said
    files: list[Said] = Field(description="Paths in your folder")
    checks: list[Said] = Field(description="What you ran, and what it showed")
    unfinished: list[Said]


class Critique(Handover):
    risks: list[Said]
    counter_examples: list[Said]
    unsupported_claims: list[Said]
    suggested_tests: list[Said]


class Review(Handover):
    verdict: Annotated[Literal["approve", "revise", "reject"], Keyword]
    findings: list[Said]


class Ballot(Handover):
    option: Annotated[int, BeforeValidator(only(r"\d+"))] = Field(description="The option's number")
    reason: Said

    @model_validator(mode="after")
    def _is_on_offer(self, info: ValidationInfo) -> Self:
        if info.context and not 1 <= self.option <= info.context.options:
            raise ValueError(f"option must be from 1 to {info.context.options}")
        return self


class Action(Handover):
    action: Said = Field(description="One sentence")
    reaches_outside: bool = Field(description="It sends, publishes, buys or affects other people")
    irreversible: bool

    @property
    def needs_the_person(self) -> bool:
        return self.reaches_outside or self.irreversible


class Provenance(Handover):
    member: Member
    artifact: Annotated[str, BeforeValidator(only(r"A\d+"))] = Field(description="Such as A12")

    @model_validator(mode="after")
    def _exists(self, info: ValidationInfo) -> Self:
        if info.context and info.context.artifacts.get(self.artifact) != self.member:
            known = ", ".join(f"{id} by {who}" for id, who in info.context.artifacts.items())
            raise ValueError(f"{self.member} wrote no {self.artifact}. The records are: {known}")
        return self


class Brief(Handover):
    summary: Said = Field(max_length=1200, description="Sent to the person's chat as it is")
    recommendation: Action
    alternatives: list[Action] = Field(max_length=4)
    consensus: list[Said]
    disagreements: list[Said]
    risks: list[Said]
    next_actions: list[Action]
    provenance: list[Provenance] = Field(min_length=1)

    @property
    def options(self) -> list[Action]:
        return [self.recommendation, *self.alternatives]


FORMATS: dict[Format, type[Handover]] = {
    "plan": Plan,
    "research-note": ResearchNote,
    "proposal": Proposal,
    "build-report": BuildReport,
    "critique": Critique,
    "review": Review,
    "ballot": Ballot,
    "brief": Brief,
}


def parse(format: Format, text: str, facts: References) -> dict[str, Any]:
    """Check a member's reply. Raises `BadHandover`."""
    try:
        return FORMATS[format].model_validate(object_in(text), context=facts).model_dump()
    except ValidationError as error:
        raise BadHandover(problems(error)) from None


def problems(error: ValidationError) -> str:
    """A fault that every item of a list has is told once, so that it hides no other."""
    kinds: dict[object, str] = {}
    for each in error.errors():
        place = ".".join(map(str, each["loc"]))
        what = each["msg"].removeprefix("Value error, ")
        kind = (what, *(part for part in each["loc"] if isinstance(part, str)))
        kinds.setdefault(kind, f"{place}: {what}" if place else what)
    return "; ".join(list(kinds.values())[:12])
