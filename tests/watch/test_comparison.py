"""What a comparison says of several runs."""

import pytest

from core.errors import Refusal
from core.jobs.jobs import Job, JobState, Origin
from core.watch import plots
from core.watch.analysis import Analysis
from core.watch.comparison import compare
from core.watch.metrics import Curve
from core.watch.runs import Run
from core.watch.variants import variants

NAN = float("nan")


def run(number: int, command: str, code: int = 0, **curves: list[float]) -> Run:
    blank = Job._make([None] * len(Job._fields))
    job = blank._replace(id=number, command=command, origin=Origin.PERSON, exit_code=code)
    made = {name: Curve([*range(len(ys))], ys, len(ys)) for name, ys in curves.items()}
    return Run(job._replace(state=JobState.EXITED, ended_at=1), Analysis(curves=made))


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ("t.py --lr 0.1 --bs 8", "t.py --bs=8 --lr=0.2", ["lr=0.1", "lr=0.2"]),
        ("LR=1 t.py +opt.wd=0", "LR=2 t.py +opt.wd=0", ["LR=1", "LR=2"]),
        ("t.py", "t.py --amp", ["", "--amp"]),
        ("t.py --shift -1 --dims 8 8", "t.py --shift -2 --dims 8 8", ["shift=-1", "shift=-2"]),
        ("python a.py 3 2>&1 | tee a.log", "python b.py 3 2>&1 | tee b.log", ["a.py", "b.py"]),
        ("t.py --seed 1 --output_dir r/1", "t.py --seed 2 --output_dir r/2", ["", ""]),
        ("t.py --model_name a", "t.py --model_name b", ["model_name=a", "model_name=b"]),
        ("echo it's 1", "echo it's 2", ["1", "2"]),
    ],
)
def test_what_differs(first: str, second: str, settings: list[str]) -> None:
    assert [" ".join(each.settings) for each in variants([first, second])] == settings


def test_a_quests_test_metric_does_not_choose_the_setting() -> None:
    runs = [
        run(1, "t --lr 1", **{"test/acc": [0.9], "val/acc": [0.1, 0.7], "val/loss": [2, 1]}),
        run(2, "t --lr 2", **{"test/acc": [0.8], "val/acc": [0.1, 0.8], "val/loss": [2, 1]}),
    ]
    for each in runs:
        each.analysis.primary = "test/acc"
    compared = compare(runs)
    assert (compared.names, compared.rows[0].label) == (["val/acc", "test/acc"], "lr=2")
    assert compare(runs, ["test/acc"]).rows[0].label == "lr=1"


def test_seeds_of_one_command_are_named_without_its_folder() -> None:
    command = "/home/ann/projects/digits/.venv/bin/python train.py --seed "
    runs = [run(seed, f"{command}{seed}", acc=[0.5]) for seed in (1, 2)]
    assert compare(runs).rows[0].label == "python train.py"


def test_seeds_are_averaged_and_only_finished_runs_are_ranked() -> None:
    compared = compare(
        [
            run(1, "t --lr 1 --seed 1", loss=[2, 0.5], val_acc=[0.1, 0.7]),
            run(2, "t --lr 1 --seed 2", loss=[2, 0.3], val_acc=[0.1, 0.8]),
            run(3, "t --lr 1 --seed 3", 1, loss=[2], val_acc=[0.99]),
            run(4, "t --lr 2 --seed 1", loss=[2, 0.6], val_acc=[0.1, 0.9]),
            run(5, "t --lr 9 --seed 1", loss=[2, NAN], val_acc=[0.1, 0.95]),
        ]
    )
    assert compared.table().en.splitlines() == [
        "By last val_acc, highest first",
        "1. lr=2 seed=1 · job 4",
        "    val_acc 0.9 · loss 0.6",
        "2. lr=1 · 2 seeds · jobs 1-2",
        "    val_acc 0.75 ± 0.071 · loss 0.4 ± 0.14",
        "• lr=9 seed=1 · job 5 · diverged",
        "    val_acc 0.95 · loss nan",
        "• lr=1 seed=3 · job 3 · failed",
        "    val_acc 0.99 · loss 2",
        "± is the standard deviation over seeds.",
    ]
    assert [panel.title for panel in plots.overlay(compared, "en").panels] == ["val_acc", "loss"]


def test_the_same_command_twice_is_two_rows_and_the_metric_says_which_is_better() -> None:
    runs = [run(1, "t", wer=[9, 5], gap=[9, 1]), run(2, "t", wer=[9, 4], gap=[9, 2])]
    for wanted, best in ((["wer"], "2"), (["gap"], "1"), (["gap", "max"], "2")):
        assert compare(runs, wanted).rows[0].ids == best
    with pytest.raises(Refusal, match="None of these jobs has a metric f1"):
        compare(runs, ["f1"])


def test_runs_that_differ_only_in_their_seeds_are_still_told_apart() -> None:
    compared = compare([run(n, f"t --seed {n}", loss=[9, n]) for n in (6, 8)])
    assert "loss 7 ± 1.4\n• seed=6 · job 6 – loss 6\n• seed=8" in compared.table().en
    (panel,) = plots.overlay(compared, "en").panels
    assert [(line.label.en, line.group) for line in panel.lines] == [
        ("6: seed=6", 0),
        ("8: seed=8", 1),
    ]
