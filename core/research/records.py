"""The shapes of the records in a research quest's folder, and the Markdown pages beside them."""

import re
import statistics
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from core.text.language import Text

Stage = Literal[
    "scout", "baseline", "idea", "experiment", "analysis-campaign", "write", "finalize", "decision"
]
Direction = Literal["higher", "lower"]  # Which way is better.
Verdict = Literal["better", "worse", "same", "within noise"]
Scope = Literal["full", "subset"]
Values = dict[str, FiniteFloat]
MOST_SEEDS = 1000
Seeds = Annotated[list[FiniteFloat], Field(min_length=1, max_length=MOST_SEEDS)]
Given = FiniteFloat | Seeds


def is_name(text: str) -> bool:
    """Whether this can name a folder and a branch."""
    return len(text) <= 48 and bool(re.fullmatch(r"\w+([.+-]\w+)*(?<!\.lock)", text))


def _name(text: str) -> str:
    if not is_name(text):
        raise ValueError("use up to 48 letters and digits, joined by - _ or .")
    return text


Name = Annotated[str, AfterValidator(_name)]
Words = Annotated[str, Field(min_length=1)]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)


class Measured(Record):
    seeds: Seeds
    seed_ids: list[str] = Field(default_factory=list)  # Where the jobs or the files name them.
    lost_seeds: list[str] = Field(default_factory=list)  # Those that gave no finite value.
    derivation: str = ""  # Only of values that are not in their evidence.

    @property
    def by_seed(self) -> dict[str, float]:
        """Empty unless each value has a seed of its own."""
        named = dict(zip(self.seed_ids, self.seeds, strict=False))
        return named if len(named) == len(self.seeds) and all(named) else {}

    @property
    def mean(self) -> float:
        return statistics.mean(self.seeds)

    @property
    def spread(self) -> float | None:
        return statistics.stdev(self.seeds) if len(self.seeds) > 1 else None


class Metric(Record):
    name: Words
    value: FiniteFloat
    direction: Direction
    description: Words
    derivation: Words
    source: Words
    seeds: list[FiniteFloat] = Field(default_factory=list)
    seed_ids: list[str] = Field(default_factory=list)
    lost_seeds: list[str] = Field(default_factory=list)
    unchecked: str = ""  # Where a value comes from that no file here holds.

    @property
    def measured(self) -> Measured:
        seeds = self.model_dump(include={"seed_ids", "lost_seeds"})
        return Measured(seeds=self.seeds or [self.value], derivation=self.unchecked, **seeds)


class Baseline(Record):
    id: Name
    summary: str
    protocol: str
    dataset_scope: Scope
    metrics: list[Metric] = Field(min_length=1)  # The primary one comes first.
    variants: dict[str, Values] = Field(default_factory=dict)
    evidence: list[str] = Field(default_factory=list)
    jobs: list[int] = Field(default_factory=list)
    folder: str
    quest: int  # The one that measured it.

    @property
    def values(self) -> Values:
        return {metric.name: metric.value for metric in self.metrics}

    @property
    def measurements(self) -> dict[str, Measured]:
        return {each.name: each.measured for each in self.metrics}


class Idea(Record):
    id: Name
    title: str
    problem: str
    hypothesis: str
    mechanism: str
    branch: str = ""  # A candidate has none.
    foundation: str = ""


class Comparison(Record):
    metric: str
    value: float
    reference: float | None
    direction: Direction | None
    verdict: Verdict | None
    seeds: list[FiniteFloat] = Field(default_factory=list)
    seed_ids: list[str] = Field(default_factory=list)
    lost_seeds: list[str] = Field(default_factory=list)
    reference_seeds: list[FiniteFloat] = Field(default_factory=list)
    change: float = 0  # From the reference, over the shared seeds if they are paired.
    margin: float | None = None  # Half the 95% interval of the change.
    pairs: int = 0
    derivation: str = ""

    @model_validator(mode="after")
    def _unpaired_change_is_of_the_means(self) -> Self:
        if self.reference is not None and not self.pairs:
            self.change = self.value - self.reference
        return self

    @property
    def measured(self) -> Measured:
        rest = self.model_dump(include={"seed_ids", "lost_seeds", "derivation"})
        return Measured(seeds=self.seeds or [self.value], **rest)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.margin is None:
            return None
        return self.change - self.margin, self.change + self.margin

    @property
    def control(self) -> Measured | None:
        if self.reference is None:
            return None
        return Measured(seeds=self.reference_seeds or [self.reference])


class Result(Record):
    """Of a main experiment, or of a campaign's slice."""

    id: str
    conclusion: str
    comparisons: list[Comparison]
    evidence: list[str]
    branch: str
    commit: str
    idea: str = ""
    number: int = 0  # A main experiment's place in the order.
    control: str = ""  # "baseline", a run or a slice.
    setup: str = ""
    settings: dict[str, dict[str, Measured]] = Field(default_factory=dict)  # A sweep's, best first.
    chosen_by: str = ""  # The validation metric that ranked them, if it was not the result's own.
    jobs: list[int] = Field(default_factory=list)  # Those that it was read from.
    control_jobs: list[int] = Field(default_factory=list)
    retracted: str = ""  # The reason.

    @model_validator(mode="after")
    def _runs_face_the_baseline(self) -> Self:
        self.control = self.control if "/" in self.id else "baseline"
        return self

    @property
    def measurements(self) -> dict[str, Measured]:
        return {each.metric: each.measured for each in self.comparisons}


class Slice(Record):
    id: Name
    question: str
    plan: str
    branch: str
    status: Literal["pending", "completed", "failed", "skipped", "retracted"] = "pending"
    finding: str = ""


class Campaign(Record):
    id: Name
    title: str
    goal: str
    run: str
    parent: str  # The branch to go back to.
    slices: list[Slice]

    @property
    def next(self) -> Slice | None:
        return next((each for each in self.slices if each.status == "pending"), None)


class Claim(Record):
    claim: Words
    evidence: list[str] = Field(
        [], description="Ids: a run, campaign/slice, report, arXiv paper read, or 'baseline'"
    )


class Outline(Record):
    id: Name
    title: str
    story: str
    sections: list[str]
    claims: list[Claim]
    revision: int = 1


class Note(Record):
    """A decision, report, approval or anything else that is only said."""

    id: str
    summary: str
    at: str
    details: dict[str, str] = Field(default_factory=dict)
    paths: list[str] = Field(default_factory=list)


class Outcome(Record):
    """What a tool has done on disk, and what must follow from it."""

    text: str
    commit: str = ""  # The message under which the quest's records are committed.
    stage: Stage | None = None
    skill: str | None = None
    worktree: str | None = None  # None: stay. Empty: back to where the quest began.
    milestone: Text = ""
    options: list[Text] = Field(default_factory=list)  # They make the milestone a question.
    attachments: list[str] = Field(default_factory=list)
    chart: str = ""  # The run to draw.


class ResearchState(Record):
    """`research.json`. It stays small, however long the quest goes on."""

    gate: Literal["pending", "confirmed", "waived"] = "pending"
    baseline: Baseline | None = None
    directions: dict[str, Direction] = Field(default_factory=dict)
    idea: str = ""
    runs: list[Name] = Field(default_factory=list)  # The latest few, oldest first.
    best_run: str = ""
    retracted: list[str] = Field(default_factory=list)  # The latest few.
    is_overview_stale: bool = False  # SUMMARY.md's opening is older than a retraction.
    campaign: str = ""
    outline: str = ""
    paper_branch: str = ""
    bundle: str = ""
    delivered: list[str] = Field(default_factory=list)  # The bundle's document, archive and draft.
    uncopied: str = ""  # What the copy of a `--dir` lacks.
    outward_links: str = ""  # Its links that lead out of it.
    counts: dict[str, int] = Field(default_factory=dict)
    decisions: list[str] = Field(default_factory=list)
    recent: list[str] = Field(default_factory=list)
    last_call: tuple[int, Outcome] | None = None  # Lets a call that was cut short finish, once.


def page(title: str, sections: Mapping[str, str]) -> str:
    """A document, without its empty sections."""
    parts = (f"## {heading}\n\n{body}" for heading, body in sections.items() if body)
    return "\n\n".join([f"# {title}", *parts])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
