"""The coordinator gives a generalist's seat to a specialist whom the question's words missed.

It reads the question anyway, so this costs no further model call.
"""

from itertools import zip_longest

from core.council import lifecycle, run_setup, runs
from core.council.graph import Place, Setup, TaskGraph
from core.council.reports import ROLES
from core.council.runs import Node, NodeState, Output
from core.council.selection import NO_SPECIALIST, Seat
from core.council.translations import translated
from core.store import Tx
from core.text import headline
from core.text.language import Phrase, join

INVITED_BY = Phrase(
    "invited by {coordinator} in place of {other}: {reason}",
    "由{coordinator}邀请，替换{other}：{reason}",
)
JOINS = Phrase(
    "Council {id} has a new {role}: {name}, {why}", "智囊团 {id} 新增{role}：{name}，{why}"
)


def apply(tx: Tx, planner: Node, plan: Output) -> None:
    if not plan.get("invitations") or not (graph := TaskGraph.load(tx, planner.run_id)):
        return
    run, setup, news = graph.run, graph.setup, []
    for invitation in plan["invitations"]:
        member, other = invitation["member"], invitation["instead_of"]
        opening = graph.openings(planner).get(other)
        if opening is None:  # Another of the coordinator's steps has filled it meanwhile.
            continue
        why = INVITED_BY(
            coordinator=translated(setup.personas[planner.member].name),
            other=translated(setup.personas[other].name),
            reason=headline(invitation["reason"], 200),
        )
        seat = Seat(opening.role, member, why, why)
        _give_seat(setup, other, Place.of(seat, lifecycle.as_stored(tx, run, why)))
        name = translated(setup.personas[member].name)
        news.append(JOINS(id=run.id, role=ROLES[seat.role], name=name, why=why))
    if news:
        setup.openings = []
        setup.notes = [n for n in setup.notes if n not in (NO_SPECIALIST.en, NO_SPECIALIST.zh)]
        runs.set_setup(tx, run.id, setup.model_dump())
        _reassign_steps(tx, graph)
        lifecycle.tell(tx, run, run_setup.kind_of_news(run), join(news))


def _give_seat(setup: Setup, other: str, place: Place) -> None:
    """Whoever gives it up is the first to stand in."""
    at = [(seat.role, seat.member) for seat in setup.seats].index((place.role, other))
    setup.reserves.insert(0, setup.seats[at])
    setup.seats[at] = place


def _reassign_steps(tx: Tx, graph: TaskGraph) -> None:
    """A vote of all members may gain or lose a voter, as well as change one."""
    setup = graph.setup
    for step in setup.steps.values():
        nodes, members = [n for n in graph.current if n.step == step.id], setup.members(step)
        gone = [n for n in nodes if n.member not in members and n.state == NodeState.PENDING]
        gone = [node for node in gone if not node.replaces]
        new = [setup.personas[id] for id in members if all(node.member != id for node in nodes)]
        for node, persona in zip_longest(gone, new):
            if node and persona:
                name = run_setup.name_of(tx, graph.run, persona)
                runs.change_node(tx, node.id, member=persona.id, name=name)
            elif node:
                runs.drop_node(tx, node.id)
            else:
                run_setup.add_node(tx, graph.run, step, persona)
