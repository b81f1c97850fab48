import pytest

from core.research import comparison, evidence, exclusions
from core.research.ledger import Ledger, paper_path
from core.research.pictures import LogEntry, lay_out
from core.research.records import Measured
from gateway.research.commands import take_terms


def measured(value):
    return {"m": Measured(seeds=value if isinstance(value, list) else [value])}


@pytest.mark.parametrize(
    ("value", "reference", "direction", "verdict"),
    [
        (2, 1, "higher", "better"),
        (2, 1, "lower", "worse"),
        (-2, -1, "lower", "better"),
        (0.1 + 0.2, 0.3, "higher", "same"),
        (1, 0, "higher", "better"),
        (2, 1, None, None),
        ([1.1, 1.3, 0.9], [1, 1.2, 0.8], "higher", "within noise"),
        ([2.1, 2.3, 1.9], [1, 1.2, 0.8], "higher", "better"),
        (1.5, [1, 1.2, 0.8], "lower", "within noise"),
        ([3, 3.2, 2.8], 1, "lower", "worse"),
        ([2, 2], [1, 1], "higher", "better"),
    ],
)
def test_verdicts(value, reference, direction, verdict):
    (found,) = comparison.compare(measured(value), measured(reference), {"m": direction})
    assert found.verdict == verdict


@pytest.mark.parametrize(
    ("path", "content", "why"),
    [
        ("src/tokenizer.py", b"task-specific-learning-rate-schedule", None),
        ("core/secrets.py", b"", None),
        (".env.example", b"", None),
        ("a/.env.local", b"", "secret"),
        ("id_ed25519", b"", "secret"),
        ("notes.md", b"sk-proj-" + b"a1" * 20, "secret"),
        ("x", b"0" * 101, "large"),
    ],
)
def test_what_is_left_out(path, content, why):
    assert exclusions.objection(path, content, 100) == why


@pytest.mark.parametrize(
    ("typed", "goal", "terms"),
    [
        ("Try --lr 0.1 --paperwork", "Try --lr 0.1 --paperwork", {}),
        ("—no-paper Fit\nit —Intensity=light", "Fit\nit", {"paper": False, "intensity": "light"}),
        ("Fit --notes “it's GPU 0” --dir ~/a", "Fit --dir ~/a", {"notes": "it's GPU 0"}),
        ('--notes ""', "", {"notes": ""}),
    ],
)
def test_terms_as_people_type_them(typed, goal, terms):
    assert take_terms(typed) == (goal, terms)


@pytest.mark.parametrize("paper_id", ["2401.00001", "cs/0101001", "math.GT/0309136"])
@pytest.mark.parametrize("prefix", ["", "arXiv:", "arxiv: "])
def test_a_paper_is_evidence_once_it_has_been_read(tmp_path, prefix, paper_id):
    ledger = Ledger(tmp_path)
    assert evidence.record_of(ledger, prefix + paper_id) is None
    ledger.write(paper_path(paper_id), "# A paper")
    assert evidence.record_of(ledger, prefix + paper_id) == paper_path(paper_id)


def test_a_fork_takes_a_second_lane_and_frees_it():
    history = {"d": ["b"], "c": ["b"], "b": ["a"], "side": ["a"], "a": ["too old"]}
    nodes = lay_out([LogEntry(name, parents, [], name) for name, parents in history.items()])
    assert [node.lane for node in nodes] == [0, 1, 0, 1, 0]
    assert [node.parents for node in nodes] == [[2], [2], [4], [4], []]
