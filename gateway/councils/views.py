"""The bodies of the councils' HTTP API, other than a council or a persona itself."""

from typing import Annotated, Any

from pydantic import Field

from core.council.graph import Place, TaskGraph
from core.council.personas import Document, Label, Persona
from core.council.runs import Node, NodeState, Run, RunState
from core.council.templates import Council, Step
from core.tools.tool import Arguments

Glossary = Annotated[dict[str, str], Field(description="Shipped lines in your language")]
Revision = Annotated[str, Field(description="Give it when you save, to overwrite no later change")]


class Basis(Arguments):
    revision: str | None = Field(
        None, description="Status 409 unless it is current. `new`: none exists"
    )


class Draft(Document):
    draft: dict[str, Any]


class Problems(Document):
    problems: dict[str, str] = Field(description="By field, such as `roles.1.members`")


class Confirmation(Document):
    tags: list[Label] = Field([])
    capabilities: list[Label] = Field([])
    dismiss: list[Label] = Field([], description="Suggested tags that are not wanted")


class Deleted(Document):
    restored: bool = Field(description="A shipped one of that id has taken its place")


class DeletedPersona(Deleted):
    affected: dict[str, str] = Field(description="What has become of each council that needed it")


class Effects(Document):
    """By council, for those that name the persona or cannot do without it."""

    if_disabled: dict[str, str]
    if_deleted: dict[str, str]


class Judgement(Document):
    accepted: bool


class Record(Document):
    runs: int
    judged: int
    accepted: int
    reworks: int
    failures: int
    seconds: float
    tokens: int
    cost: float


class RunSummary(Document):
    id: int
    quest_id: int
    council: str
    version: int | None
    question: str
    by_agent: bool
    state: RunState
    error: str | None
    round: int
    decision: str | None
    accepted: bool | None
    created_at: float
    ended_at: float | None

    @classmethod
    def of(cls, run: Run) -> "RunSummary":
        return cls.model_validate(run, from_attributes=True)


class NodeView(Document):
    id: int
    artifact: str
    round: int
    step: str
    role: str
    member: str = Field(description="Empty for the person's own choice")
    name: str
    replaces: str | None
    inputs: list[int] = Field(description="The nodes that it waits for")
    state: NodeState
    question_id: int | None
    format: str | None
    output: dict[str, Any] | None
    error: str | None
    started_at: float | None
    ended_at: float | None
    seconds: float
    tokens: int
    cost: float

    @classmethod
    def of(cls, graph: TaskGraph, node: Node, now: float) -> "NodeView":
        return cls(
            **{name: value for name, value in node._asdict().items() if name in cls.model_fields},
            artifact=node.artifact,
            inputs=[other.id for other in graph.inputs(node)],
            format=graph.format(node),
            seconds=node.seconds(now),
        )


class Members(Document):
    members: list[Place] = Field([])
    notes: list[str] = Field([], description="Who was left out, or why it cannot be convened")


class Vote(Document):
    member: str
    option: int | None = Field(description="From 1. Null if the voter failed")
    reason: str | None


class RunGraph(Members):
    run: RunSummary
    report: str = Field(description="The run in words, in your language")
    council: Council | None = Field(None, description="As it was when the run began")
    personas: dict[str, Persona] = Field({}, description="As they were when the run began")
    ruling: str | None = Field(None, description="What the policy made of the latest brief")
    favoured: int | None = Field(None, description="The option that the policy favours, from 1")
    votes: list[Vote] = Field([], description="The ballots of the latest round")
    warnings: list[str] = Field([], description="Objections, failures and unverified sources")
    nodes: list[NodeView] = Field([])
    translations: Glossary = Field({})
    file: str | None = Field(None, description="The full brief, in the quest's folder")


class CouncilRow(Members):
    id: str
    name: str
    purpose: str
    mode: str
    policy: str
    enabled: bool
    version: int
    own: bool = Field(description="It is the person's file, and not a shipped one")
    roles: list[str]
    roles_covered: list[str]
    last_run: RunSummary | None


class Councils(Document):
    councils: list[CouncilRow]
    broken: dict[str, str] = Field(description="Why each file that cannot be used cannot")


class CouncilView(Document):
    council: Council
    steps: list[Step] = Field(description="The workflow with nothing left out")
    version: int
    own: bool
    revision: Revision


class Version(Document):
    version: int
    changed: list[str] = Field(description="The keys that differ from the version before")
    template: dict[str, Any]
    record: Record


class Versions(Document):
    versions: list[Version]


class PersonaView(Document):
    persona: Persona
    own: bool
    record: Record
    suggested_tags: list[str]
    revision: Revision


class Personas(Document):
    personas: list[PersonaView]
    translations: Glossary
    broken: dict[str, str]
