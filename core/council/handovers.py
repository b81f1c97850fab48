"""The typed hand-overs, which are all that members say to each other."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from core.council.personas import Format, Label, Loosely, folded
from core.secrets import redact
from core.text import storable

Said = Annotated[str, Field(min_length=1), AfterValidator(lambda text: redact(storable(text)))]


class Malformed(Exception):
    """Its text tells the member what to repair."""


@dataclass(frozen=True)
class Facts:
    """What exists, for checking a hand-over that points at things."""

    members: Sequence[str] = ()
    artifacts: Mapping[str, str] = field(default_factory=dict)  # The member who wrote each.
    options: int = 0


class Handover(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)


class Task(Handover):
    member: Annotated[str, AfterValidator(folded)]
    task: Said

    @model_validator(mode="after")
    def _is_for_a_member(self, info: ValidationInfo) -> Self:
        if info.context and self.member not in info.context.members:
            raise ValueError(f"the members are {', '.join(info.context.members)}")
        return self


class Plan(Handover):
    tasks: list[Task]
    acceptance_criteria: list[Said] = Field(min_length=1)
    topics: list[Label] = Field([], description="Up to three one-word tags for the subject")


class Claim(Handover):
    statement: Said
    evidence: Said
    confidence: Annotated[Literal["low", "medium", "high"], Loosely]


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
    verdict: Annotated[Literal["approve", "revise", "reject"], Loosely]
    findings: list[Said]


class Ballot(Handover):
    option: int = Field(description="The option's number")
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
    member: Annotated[str, AfterValidator(folded)]
    artifact: Annotated[str, AfterValidator(str.upper)] = Field(description="Such as A12")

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


def parse(format: Format, text: str, facts: Facts) -> dict[str, Any]:
    """Check a member's reply. Raises `Malformed`."""
    try:
        return FORMATS[format].model_validate(_object_in(text), context=facts).model_dump()
    except ValidationError as error:
        raise Malformed(problems(error)) from None


def problems(error: ValidationError) -> str:
    return "; ".join(
        ": ".join(
            filter(None, [".".join(map(str, p["loc"])), p["msg"].removeprefix("Value error, ")])
        )
        for p in error.errors()[:8]
    )


def _object_in(text: str) -> object:
    """The longest JSON object, since models put fences, remarks and thoughts around theirs."""
    text, decoder = text.rpartition("</think>")[2], json.JSONDecoder(strict=False)
    found, longest, read = "it holds no JSON object", 0, 0
    for opening in list(re.finditer(r'\{\s*"', text))[:200]:
        if opening.start() < read:
            continue
        try:
            value, read = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            value, read = f"its JSON is broken: {error}", error.pos
        if read - opening.start() > longest:
            found, longest = value, read - opening.start()
    if isinstance(found, str):
        raise Malformed(found)
    return found
