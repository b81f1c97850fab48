"""Comparing runs, and the report on all of a person's quests."""

import json

from tests.simulators.model import call

TRAIN = """import sys
lr, seed = float(sys.argv[2]), int(sys.argv[4])
assert lr < 1, "the rate is too high"
for step in range(1, 6):
    print(f"step={step} loss={1 / step} val_acc={lr * step + seed / 100:.3f}")
"""


async def test_the_terminal_compares_by_name(world, ann):
    await ann.asks("/sweep echo step=1 loss={1,2}", "By last loss")
    await ann.asks("/run --name base echo step=1 loss=3", "Job 3 (base) finished")
    await ann.asks("/run echo step=1 loss=4", "Job 4 finished")
    code, printed = await world.cli("compare", "base", "s1", "3", "loss", "--json")
    assert code == 0 and [row["jobs"] for row in json.loads(printed)["rows"]] == [[1], [2], [3]]
    for token, sweep in ((world.token(subject=2), "s1"), (None, "s9")):
        assert (await world.http("GET", f"/api/comparison?metrics={sweep}", token))[0] == 404


async def test_runs_are_ranked_overlaid_and_reported(world, labmate, ann, shell):
    await ann.asks("/new Tune", "Heard")
    (folder := world.home.quest(1)).mkdir(parents=True, exist_ok=True)
    (folder / "t.py").write_text(TRAIN)
    for n, (lr, seed) in enumerate([(0.01, 1), (0.1, 1), (0.1, 3), (5, 1)], 1):
        await ann.asks(f"/run python3 t.py --lr {lr} --seed {seed}", f"Job {n} f")
    best = "1. lr=0.1 · 2 seeds · jobs 2-3\n    val_acc 0.52 ± 0.014"
    await ann.asks("/compare", best)
    await ann.asks("/plot 1-3 4 val_acc", "job 4 · failed")
    await ann.sees("runs.png")
    await ann.asks("/compare 1 2 f1", "None of these jobs has a metric f1")
    await labmate.asks("/compare 1 2", "You have no job 1")
    await labmate.asks("/compare 1-4", "You have no job 1-4")

    world.model.will(call("job_metrics", ids=[1, 2, 3], send=True))
    world.model.will(call("artifact_interact", kind="decision_request", message="More seeds?"))
    await ann.asks("Which won?", "More seeds?")
    await world.settle()
    assert best in world.model.requests[-1].results[0]
    await ann.asks("/new Other", "Heard: Other")
    asked = len(world.model.requests)
    report = (await ann.asks("/report", "3 finished, 1 failed")).text
    for fact in ("#1 asks: More seeds?", "AssertionError: the rate is too high", best):
        assert fact in report
    assert len(world.model.requests) == asked
    assert [message.name for message in ann.messages].count("runs.png") == 2
    await labmate.asks("/report 7d", "Nothing ended in the last 7 days")

    _, answer = await world.http("GET", "/api/comparison")
    compared = json.loads(answer)
    assert [row["jobs"] for row in compared["rows"]] == [[2, 3], [1]]
    assert [line["group"] for line in compared["panels"][0]["lines"]] == [0, 0, 1]
    assert (await world.http("GET", "/api/comparison?jobs=1,2", world.token(subject=2)))[0] == 404
