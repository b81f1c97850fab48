"""A run as it stands: its frozen set-up and its task graph, and what can be read from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from pydantic import Field

from core.council import decisions, runs
from core.council.decisions import Ruling
from core.council.handovers import Ballot, Brief, References, Review
from core.council.personas import Document, Format, Persona
from core.council.runs import Node, NodeState, Run
from core.council.selection import Opening, Seat
from core.council.templates import CHOICE, DECIDE, Council, Step
from core.secrets import scrub
from core.store import Tx
from core.text.language import Language, say


class Place(Document):
    role: str
    member: str
    why: str
    reasons: dict[str, str] = Field({}, description="By language, and without the score")
    replaces: str | None = None  # The named member that could not sit.

    @classmethod
    def of(cls, seat: Seat, why: str) -> "Place":
        reasons = {language: scrub(say(seat.briefly, language)) for language in get_args(Language)}
        return cls(
            role=seat.role, member=seat.member, why=why, reasons=reasons, replaces=seat.replaces
        )


class Setup(Document):
    """All that a run takes from files, so that editing them changes no run under way."""

    council: Council
    personas: dict[str, Persona]
    seats: list[Place]
    reserves: list[Place]
    openings: list[Opening] = Field([])
    notes: list[str]
    background: str  # What the quest was about when the question was put.

    @cached_property
    def steps(self) -> dict[str, Step]:
        return self.council.steps()

    @property
    def everyone(self) -> list[str]:
        return list(dict.fromkeys(seat.member for seat in self.seats))

    @property
    def called_seats(self) -> list[Place]:
        """Runs of the first release also seated decision-makers that had no step."""
        roles = {step.role for step in self.steps.values()}
        return [seat for seat in self.seats if seat.role in roles]

    def members(self, step: Step) -> list[str]:
        """Who takes a step. With no decision-maker, every member that can vote does."""
        seated = [seat.member for seat in self.seats if seat.role == step.role]
        if seated or step.role != "decision-maker":
            return seated
        return [each for each in self.everyone if "ballot" in self.personas[each].team.formats]


@dataclass(frozen=True)
class TaskGraph:
    run: Run
    setup: Setup
    nodes: list[Node]

    @classmethod
    def load(cls, tx: Tx, run_id: int, setup: Setup | None = None) -> "TaskGraph | None":
        """None if the run was deleted with its quest, or has not been convened."""
        if (run := runs.get(tx, run_id)) is None or not run.round:
            return None
        setup = setup or Setup.model_validate(runs.setup_of(tx, run_id))
        return cls(run, setup, runs.nodes_of(tx, run_id))

    @property
    def current(self) -> list[Node]:
        return [node for node in self.nodes if node.round == self.run.round]

    @property
    def brief_writers(self) -> list[Node]:
        """This round's synthesizer, and its replacement if it has one."""
        return [node for node in self.current if self.format(node) == "brief"]

    @property
    def folder(self) -> str:
        """Inside the quest's folder."""
        return f"councils/{self.run.id}"

    @property
    def file(self) -> str:
        return f"{self.folder}/brief.md"

    def folder_of(self, node: Node) -> str:
        return f"{self.folder}/{node.member}"

    @property
    def personas(self) -> dict[str, Persona]:
        """Those that have taken part or will, stand-ins included."""
        return {n.member: self.setup.personas[n.member] for n in self.nodes if n.member}

    def in_state(self, state: NodeState) -> list[Node]:
        return [node for node in self.nodes if node.state == state]

    def format(self, node: Node) -> Format | None:
        """None for the person's choice."""
        return None if node.step == CHOICE else self.setup.steps[node.step].output

    def inputs(self, node: Node) -> list[Node]:
        """The nodes that must be over before this one starts: the edges of the graph."""
        steps = list(self.setup.steps)
        before = steps[-1:] if node.step == CHOICE else self.setup.steps[node.step].input or []
        return [other for other in self.nodes if other.round == node.round and other.step in before]

    def openings(self, node: Node) -> dict[str, Opening]:
        """The seats that a first plan may give away, by holder. All their steps wait for it."""
        if (node.role, node.round, self.format(node)) != ("coordinator", 1, "plan"):
            return {}
        steps = self.setup.steps.values()
        ahead = {step.role for step in steps if node.step not in (step.input or ())}
        return {each.member: each for each in self.setup.openings if each.role not in ahead}

    def facts(self, node: Node) -> References:
        written = {other.artifact: other.member for other in self.inputs(node) if other.output}
        brief = self.brief()
        openings = {member: each.candidates for member, each in self.openings(node).items()}
        return References(
            self.setup.everyone, written, len(brief.options) if brief else 0, openings
        )

    def brief(self, round: int | None = None) -> Brief | None:
        for node in self.nodes:
            is_brief = node.round == (round or self.run.round) and self.format(node) == "brief"
            if is_brief and node.output:
                return Brief.model_validate(node.output)
        return None

    def votes(self) -> list[tuple[Node, Ballot | Review | None]]:
        kind = Review if self.setup.council.decision.policy == "reviewer-gate" else Ballot
        deciders = [node for node in self.current if node.step == DECIDE]
        replaced = {node.replaces for node in deciders}
        return [
            (node, kind.model_validate(node.output) if node.output else None)
            for node in deciders
            if node.output or node.name not in replaced
        ]

    def ruling(self) -> Ruling | None:
        """What the policy makes of this round, once the members are through."""
        are_through = all(node.is_over for node in self.current if node.member)
        if not are_through or not (brief := self.brief()):
            return None
        council = self.setup.council
        votes = [vote for _, vote in self.votes()]
        rounds_left = council.limits.rounds - self.run.round
        return decisions.rule(council.decision, brief, votes, rounds_left)
