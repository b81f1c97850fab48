"""The record of a run and of the nodes of its task graph, and how a quest's commands reach them."""

from enum import StrEnum, auto
from typing import Any, Literal, NamedTuple, TypedDict

from sqlalchemy import bindparam, delete, select

from core.council.tables import nodes, runs
from core.messaging import mailbox
from core.quests import quests
from core.quests.questions import open_in
from core.quests.quests import Quest, QuestState, Reason
from core.store import Tx, updater
from core.store.schema import questions, records
from core.store.signals import Topic

DEFAULT_COUNCIL = "default"


class RunState(StrEnum):
    RUNNING = auto()
    WAITING = auto()  # Nothing can move until the person answers.
    STOPPED = auto()
    OVER_BUDGET = auto()
    STUCK = auto()  # Failures left it without a brief.
    DONE = auto()
    CANCELLED = auto()
    FAILED = auto()  # It could not be convened.


# /resume carries these on.
HELD = frozenset({RunState.STOPPED, RunState.OVER_BUDGET, RunState.STUCK})


class NodeState(StrEnum):
    PENDING = auto()
    ASKING = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()
    SKIPPED = auto()


class Run(NamedTuple):
    id: int
    quest_id: int
    person_id: int
    council: str
    version: int | None
    question: str
    by_agent: bool
    state: RunState
    error: str | None
    round: int  # 0 until it is convened. Each rework adds one.
    allowances: int  # How many times over it may spend the council's limits.
    stopped_agent: bool  # The /stop that held it also cut the agent's turn short.
    feedback: str | None  # Why the last brief was sent back.
    decision: str | None
    accepted: bool | None  # The person's word on the brief, if they gave it.
    created_at: float
    ended_at: float | None

    def wakes_agent(self, quest: Quest) -> bool:
        """A copilot that did not ask reads the result with the person's next message."""
        return self.by_agent or quest.mode == quests.Mode.AUTONOMOUS


class Source(TypedDict):
    source: str
    verified: bool  # The member did read it.


class Output(TypedDict, total=False):
    """A hand-over as stored. These are the keys that code reads; `handovers` defines them all."""

    tasks: list[dict[Literal["member", "task"], str]]
    topics: list[str]
    invitations: list[dict[Literal["member", "instead_of", "reason"], str]]
    sources: list[Source]
    files: list[str]
    verdict: Literal["approve", "revise", "reject"]
    findings: list[str]
    option: int
    reason: str | None
    comment: str  # The person's own words on a brief.


class Node(NamedTuple):
    """One member's part in one step."""

    id: int
    run_id: int
    round: int
    step: str
    role: str
    member: str  # Empty for the person's own choice.
    name: str
    replaces: str | None  # The name of the member that it replaces.
    state: NodeState
    starts: int  # Work from an earlier start may commit nothing more.
    approved: bool
    question_id: int | None
    output: Output | None
    error: str | None
    tokens: int
    cost: float
    started_at: float | None
    ended_at: float | None

    @property
    def is_over(self) -> bool:
        return self.state in (NodeState.DONE, NodeState.FAILED, NodeState.SKIPPED)

    @property
    def artifact(self) -> str:
        """The name by which a brief cites its output."""
        return f"A{self.id}"

    def seconds(self, now: float) -> float:
        return max(0, (self.ended_at or now) - self.started_at) if self.started_at else 0


_RUNS = records(runs, Run)
_NEWEST = _RUNS.order_by(runs.c.id.desc()).limit(bindparam("most"))
_GET = _RUNS.where(runs.c.id == bindparam("id"))
_SETUP = select(runs.c.setup).where(runs.c.id == bindparam("id"))
_OF_QUEST = _NEWEST.where(runs.c.quest_id == bindparam("quest"))
_UNFINISHED = _RUNS.where(runs.c.quest_id == bindparam("quest"), runs.c.ended_at.is_(None))
_OF_PERSON = _NEWEST.where(runs.c.person_id == bindparam("person"), runs.c.id < bindparam("before"))
_OF_COUNCIL = _OF_PERSON.where(runs.c.council == bindparam("council"))
_RUNNING = _RUNS.where(runs.c.state == RunState.RUNNING)
_ANSWERED = (
    select(runs.c.id)
    .select_from(runs.join(nodes).join(questions, questions.c.id == nodes.c.question_id))
    .where(runs.c.state == RunState.WAITING, nodes.c.state == NodeState.ASKING)
    .where(questions.c.state != "open")
)
_NODES = records(nodes, Node).where(nodes.c.run_id == bindparam("run")).order_by(nodes.c.id)
_NODE = records(nodes, Node).where(nodes.c.id == bindparam("id"))
_DROP_NODE = delete(nodes).where(nodes.c.id == bindparam("id"))
_ASKER = select(nodes.c.run_id).where(nodes.c.question_id == bindparam("question"))


def get(tx: Tx, run_id: int) -> Run | None:
    return tx.one(Run, _GET, id=run_id)


def set_setup(tx: Tx, run_id: int, setup: dict[str, Any]) -> None:
    tx.update(runs, run_id, setup=setup)


def setup_of(tx: Tx, run_id: int) -> Any:
    return tx.value(_SETUP, id=run_id)


change = updater(runs, Run._replace, Topic.RUN_CHANGED)


def latest(tx: Tx, quest_id: int) -> Run | None:
    return tx.one(Run, _OF_QUEST, quest=quest_id, most=1)


def unfinished(tx: Tx, quest_id: int) -> list[Run]:
    return tx.all(Run, _UNFINISHED, quest=quest_id)


def of_person(tx: Tx, person_id: int, council: str, before: int, most: int) -> list[Run]:
    """Newest first. With no `council`, those of all of them."""
    if not council:
        return tx.all(Run, _OF_PERSON, person=person_id, before=before, most=most)
    return tx.all(Run, _OF_COUNCIL, person=person_id, council=council, before=before, most=most)


def running(tx: Tx) -> list[Run]:
    return tx.all(Run, _RUNNING)


def nodes_of(tx: Tx, run_id: int) -> list[Node]:
    return tx.all(Node, _NODES, run=run_id)


def get_node(tx: Tx, node_id: int) -> Node | None:
    return tx.one(Node, _NODE, id=node_id)


def is_current(tx: Tx, node: Node) -> bool:
    """Whether this start of a node is still wanted."""
    stored = get_node(tx, node.id)
    return bool(stored and stored.starts == node.starts and stored.state == NodeState.RUNNING)


def add_node(
    tx: Tx, run: Run, step: str, role: str, member: str, name: str, replaces: str | None = None
) -> int:
    place = {"run_id": run.id, "round": run.round, "step": step, "role": role}
    return tx.insert(nodes, **place, member=member, name=name, replaces=replaces)


change_node = updater(nodes, Node._replace, Topic.NODE_CHANGED)


def drop_node(tx: Tx, node_id: int) -> None:
    tx.rows(_DROP_NODE, id=node_id)


def put_back(tx: Tx, node: Node) -> None:
    """Have a node start again. What it has spent stays on its record."""
    change_node(tx, node.id, state=NodeState.PENDING, started_at=None, ended_at=None, error=None)


def signal_unfinished(tx: Tx) -> None:
    """Signal the runs that have something to do after a restart."""
    for run_id in {*(run.id for run in running(tx)), *tx.all(int, _ANSWERED)}:
        tx.signal(Topic.COUNCIL, run_id)


def signal_asker(tx: Tx, question_id: int) -> None:
    """Signal the run that asked a question, if one did."""
    if run_id := tx.value(_ASKER, question=question_id):
        tx.signal(Topic.COUNCIL, run_id)


def is_awaited(tx: Tx, quest_id: int) -> bool:
    """Whether the quest's agent has asked for a council that is still at work."""
    return any(run.by_agent and run.state == RunState.RUNNING for run in unfinished(tx, quest_id))


def is_working(tx: Tx, quest_id: int) -> bool:
    return any(run.state == RunState.RUNNING for run in unfinished(tx, quest_id))


def update_reason(tx: Tx, quest_id: int) -> None:
    """A quest with nothing else to wait for says that it waits for its council, while it does."""
    quest = quests.find(tx, quest_id)
    if quest is None or quest.state != QuestState.PARKED:
        return
    if not is_working(tx, quest_id):
        if quest.reason == Reason.COUNCIL:
            quests.change(tx, quest_id, reason=Reason.FINISHED)
    elif quest.reason in (None, Reason.FINISHED) or (
        quest.reason == Reason.QUESTION and not open_in(tx, quest_id)
    ):
        quests.change(tx, quest_id, reason=Reason.COUNCIL)


def stop(tx: Tx, quest: Quest) -> None:
    """Hold the quest's runs. Steps that are under way will start again."""
    was_working = quest.state == QuestState.WORKING or quest.turn_id is not None
    for run in unfinished(tx, quest.id):
        if run.state == RunState.WAITING and was_working:
            change(tx, run.id, stopped_agent=True)
        elif run.state in (RunState.RUNNING, RunState.OVER_BUDGET):
            change(tx, run.id, state=RunState.STOPPED, stopped_agent=was_working)
            for node in nodes_of(tx, run.id):
                if node.state == NodeState.RUNNING:
                    put_back(tx, node)
            tx.signal(Topic.COUNCIL, run.id)


def resume(tx: Tx, quest: Quest) -> bool:
    """Carry the held runs on. True if the quest's councils are all that /resume can mean."""
    live = unfinished(tx, quest.id)
    held = [run for run in live if run.state in HELD]
    for run in held:
        if run.state == RunState.STUCK:
            _retry(tx, [node for node in nodes_of(tx, run.id) if node.round == run.round])
        change(tx, run.id, state=RunState.RUNNING, error=None)
        tx.signal(Topic.COUNCIL, run.id)
    interrupted = [run for run in live if run.stopped_agent]
    for run in interrupted:
        change(tx, run.id, stopped_agent=False)
    if not live or interrupted:
        return False
    if quest.state == QuestState.WORKING:
        return bool(held) and quest.retry_at is None
    only_waits = not held and quest.reason in (Reason.COUNCIL, Reason.FINISHED)
    is_autonomous = quest.mode == quests.Mode.AUTONOMOUS
    carries_on = is_autonomous and not only_waits and not any(run.by_agent for run in live)
    has_mail = any(mail.kind != mailbox.Cause.COUNCIL for mail in mailbox.unread(tx, quest.id))
    if quest.turn_id or carries_on or has_mail:
        return False
    reopen(tx, quest)
    return quest.retry_at is None


def reopen(tx: Tx, quest: Quest) -> None:
    """A halted quest whose council is at work again is no longer halted."""
    if quest.state not in (QuestState.WORKING, QuestState.PARKED):
        quests.change(tx, quest.id, state=QuestState.PARKED, reason=Reason.FINISHED)
    update_reason(tx, quest.id)


def _retry(tx: Tx, graph: list[Node]) -> None:
    delivered = {node.step for node in graph if node.state == NodeState.DONE}
    for node in graph:
        if node.state == NodeState.FAILED and node.step not in delivered and not node.replaces:
            put_back(tx, node)
