"""The start of a run: choosing its members, and laying out a round's task graph."""

from collections import Counter
from collections.abc import Iterable, Mapping

from core.council import learning, lifecycle, runs, selection
from core.council.graph import Place, Setup
from core.council.library import Contents
from core.council.personas import Persona
from core.council.relevance import Match
from core.council.reports import POLICIES, ROLES
from core.council.runs import Run, RunState
from core.council.selection import Candidates, Seat
from core.council.templates import Council, Step
from core.council.translations import translated
from core.errors import Refusal
from core.messaging import mailbox
from core.messaging.mailbox import Cause, Mail
from core.messaging.messages import Kind
from core.quests import quests
from core.store import Tx
from core.text import abridge, headline
from core.text.language import Phrase, Text, join
from core.turns import history, spine

CONVENED = Phrase(
    "Council {id} ({name}) has taken up: {question}", "智囊团 {id}（{name}）已开始讨论：{question}"
)
TEMPLATE = Phrase("{name}, version {version}, {policy}", "{name}，第 {version} 版，{policy}")
SEAT = Phrase("- {role}: {name} ({why})", "- {role}：{name}（{why}）")
NOT_CONVENED = Phrase("The council could not be convened. {cause}", "智囊团未能召集。{cause}")
DISABLED = Phrase(
    "{id} is disabled. Enable it, or name another with --use.",
    "{id} 已停用。请启用它，或用 --use 指定另一个。",
)
UNREADABLE = Phrase(
    "Members read text, PDFs and pictures, so only one with a shell can open {name}.",
    "成员只能读取文本、PDF 和图片，没有 shell 的成员打不开 {name}。",
)
_BINARY = (".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".zip")


def pool_of(tx: Tx, person_id: int, personas: Mapping[str, Persona]) -> Candidates:
    busy: Counter[str] = Counter()
    if any(persona.team.constraints.concurrency for persona in personas.values()):
        for run in runs.running(tx):
            if run.person_id == person_id:
                busy.update({node.member for node in runs.nodes_of(tx, run.id)})
    return Candidates(personas, learning.of_members(tx, person_id), busy)


def convene(
    tx: Tx, run_id: int, council: Council, personas: Contents[Persona], matches: dict[str, Match]
) -> None:
    run = runs.get(tx, run_id)
    if run is None or run.state != RunState.RUNNING:
        return
    if not council.enabled:
        raise Refusal(DISABLED(id=council.id))
    learning.keep_only(tx, run.person_id, personas.ids)
    pool = pool_of(tx, run.person_id, personas.usable)
    roster = selection.select(council, pool, run.question, matches)

    def placed(seats: list[Seat]) -> list[Place]:
        return [Place.of(seat, lifecycle.as_stored(tx, run, seat.why)) for seat in seats]

    enclosure = mailbox.enclosure(tx, run.quest_id, run.id)
    notes = [*roster.notes, *personas.broken.values(), *_unreadable(enclosure)]
    needed = [seat.member for seat in roster.seats + roster.reserves]
    needed += [id for opening in roster.openings for id in opening.candidates]
    setup = Setup(
        council=council,
        personas={id: personas.usable[id] for id in needed},
        seats=placed(roster.seats),
        reserves=placed(roster.reserves),
        openings=roster.openings,
        notes=[lifecycle.as_stored(tx, run, note) for note in notes],
        background=_background(tx, run, enclosure),
    )
    version = learning.version_of(tx, run.person_id, council)
    runs.change(tx, run.id, council=council.id, version=version)
    runs.set_setup(tx, run.id, setup.model_dump())
    open_round(tx, run, setup, None)
    heading = CONVENED(
        id=run.id, name=template(council, version), question=headline(run.question, 80)
    )
    members = seating(setup, (seat.briefly for seat in roster.seats))
    lifecycle.tell(tx, run, kind_of_news(run), join([heading, *members]))


def kind_of_news(run: Run) -> Kind:
    return Kind.PROGRESS if run.by_agent else Kind.NOTICE


def refuse(tx: Tx, run_id: int, cause: Text) -> None:
    if (run := runs.get(tx, run_id)) and run.ended_at is None:
        text = NOT_CONVENED(cause=cause)
        lifecycle.tell(tx, run, Kind.ALERT, text)
        runs.change(tx, run.id, error=lifecycle.as_stored(tx, run, cause))
        lifecycle.end(tx, run, RunState.FAILED, text.en)


def open_round(tx: Tx, run: Run, setup: Setup, feedback: str | None) -> None:
    run = run._replace(round=run.round + 1)
    runs.change(tx, run.id, round=run.round, feedback=feedback)
    for step in setup.steps.values():
        for member in setup.members(step):
            add_node(tx, run, step, setup.personas[member])


def add_node(tx: Tx, run: Run, step: Step, persona: Persona, replaces: str | None = None) -> None:
    runs.add_node(tx, run, step.id, step.role, persona.id, name_of(tx, run, persona), replaces)


def name_of(tx: Tx, run: Run, persona: Persona) -> str:
    return lifecycle.as_stored(tx, run, translated(persona.name))


def template(council: Council, version: int | None) -> Phrase:
    policy = POLICIES[council.decision.policy]
    return TEMPLATE(name=translated(council.name), version=version, policy=policy)


def seating(setup: Setup, reasons: Iterable[Text]) -> list[Text]:
    """A line for each seat with its reason, and then who was left out."""
    lines = (
        SEAT(role=ROLES[seat.role], name=translated(setup.personas[seat.member].name), why=why)
        for seat, why in zip(setup.called_seats, reasons, strict=True)
    )
    return [*lines, *setup.notes]


def _unreadable(enclosure: Mail | None) -> list[Phrase]:
    if not enclosure:
        return []
    names = (file["name"] for file in enclosure.attachments or ())
    return [UNREADABLE(name=name) for name in names if name.lower().endswith(_BINARY)]


def _background(tx: Tx, run: Run, enclosure: Mail | None) -> str:
    message = mailbox.latest(tx, run.quest_id, Cause.MESSAGE)
    quest, thread = quests.get(tx, run.quest_id), spine.gather(tx, run.quest_id)
    facts = {
        "The quest's goal": quest.goal != run.question and quest.goal,
        "Its story so far": quest.summary,
        "The person's last message": message and history.as_message([message]).text,
        "The last report to the person": thread.last_checkpoint,
        "With the question": enclosure and history.as_message([enclosure]).text,
    }
    return "\n".join(f"{name}: {abridge(fact, 3000)}" for name, fact in facts.items() if fact)
