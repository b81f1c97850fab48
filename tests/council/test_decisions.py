import pytest

from core.council.decisions import rule
from core.council.handovers import Ballot, Brief, Review
from core.council.templates import Decision
from tests.council.actors import action


def brief(**changes):
    lists = {name: [] for name in ("consensus", "disagreements", "risks", "next_actions")}
    options = {"recommendation": action("A"), "alternatives": [action("B"), action("C", True)]}
    cited = [{"member": "kim", "artifact": "A1"}]
    return Brief(summary="…", provenance=cited, **(lists | options | changes))


def vote(said):
    if isinstance(said, str):
        return Review(verdict=said, findings=[])
    return said and Ballot(option=said, reason="…")


@pytest.mark.parametrize(
    ("policy", "votes", "rounds_left", "expected"),
    [
        ("human-final", [], 1, ("ask", None)),
        ("coordinator-final", [2], 1, ("decided", 2)),
        ("coordinator-final", [None], 1, ("ask", None)),
        ("coordinator-final", [3], 1, ("ask", 3)),
        ("reviewer-gate", ["approve"], 1, ("decided", 1)),
        ("reviewer-gate", ["approve", "revise"], 1, ("rework", None)),
        ("reviewer-gate", ["revise"], 0, ("ask", None)),
        ("reviewer-gate", ["revise", "reject"], 1, ("ask", None)),
        ("reviewer-gate", ["approve", None], 1, ("ask", None)),
        ("consensus", [1, 1, 1, 2], 1, ("decided", 1)),
        ("consensus", [1, 1, 2], 1, ("rework", None)),
        ("consensus", [1, 1, None], 0, ("ask", None)),
        ("majority", [2, 2, 1], 1, ("decided", 2)),
        ("majority", [1, 2], 1, ("ask", None)),
        ("majority", [1, None, None], 1, ("ask", None)),
        ("majority", [], 1, ("ask", None)),
    ],
)
def test_rule(policy, votes, rounds_left, expected):
    ruling = rule(
        Decision(policy=policy, threshold=0.75), brief(), [*map(vote, votes)], rounds_left
    )
    assert (ruling.kind, ruling.option) == expected


def test_a_next_action_that_cannot_be_undone_is_the_persons():
    risky = brief(next_actions=[action("Delete the data", irreversible=True)])
    assert rule(Decision(policy="majority"), risky, [vote(1)], 1).kind == "ask"
