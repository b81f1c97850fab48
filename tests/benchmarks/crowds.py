"""A part of `wide`: each feature that has a size of its own, with few things or with many."""

import json
import random
from typing import NamedTuple

from core.quests.schedules import MOST_EACH
from core.research.ledger import RUNS
from core.watch.comparison import MOST_RUNS
from tests.council.actors import save
from tests.research.bench import IDEA, OUTLINE, RUN, fill, metric
from tests.simulators.model import call
from tests.simulators.server import until


class Crowd(NamedTuple):
    runs: int  # Of one sweep.
    schedules: int
    personas: int
    records: int
    paragraphs: int  # Of a draft. Each has about 70 words and 4 numbers.


FEW, MANY = Crowd(8, 2, 2, 2, 2), Crowd(1000, MOST_EACH - 1, 200, 300, 150)

TRAIN = """\
import os, sys, time
for step in range(1, 2001):
    fall = 100 / (step + 100)
    print(f"step {step}/2000 loss={fall:.4f} val_loss={fall + 0.1:.4f} val_acc={1 - fall:.4f}")
sys.stdout.flush()
while "--seed" in sys.argv and not os.path.exists("go"):
    time.sleep(0.05)
"""
PARAGRAPH = (
    "Run {run} reaches an accuracy of {score:.4f}, where the baseline has 0.9. That is {gain:.1f} "
    "points, and it holds over {seeds} seeds. The gain comes early in training, and no later part "
    "of the schedule takes it away. We saw the same with a wider model and with a longer warmup, "
    "though we did not tune either of them, and so we make no claim about their size.\n\n"
)


async def meet(visit, crowd):
    for part in (_sweep, _schedules, _personas, _records):
        with visit.labelled(f"crowd, {part.__name__[1:]}: "):
            await part(visit, crowd)


async def _new_quest(visit, command):
    await visit.owner.asks(command, "Fine.")
    ((quest,),) = visit.world.sql("SELECT max(id) FROM quests")
    return quest, visit.world.home.quest(quest)


async def _sweep(visit, crowd):
    """Its first run is real, and waits while the others are given the end of an earlier run."""
    world = visit.world
    quest, folder = await _new_quest(visit, "/new Tune it")
    fill(folder, {"curve.py": TRAIN})
    await visit.owner.asks("/run python3 curve.py", "finished")
    ((model,),) = world.sql("SELECT max(id) FROM jobs")
    grid = f"python3 curve.py --lr {{1..{crowd.runs // 4}}} --seed {{1..4}}"
    async with visit.timing("/sweep"):
        await visit.asks(f"/sweep --name grid {grid}", "grid")
    await until(lambda: world.sql("SELECT 1 FROM jobs WHERE id > ? AND pid > 0", model))
    await visit.types([("/status", "#"), ("/jobs", "grid"), ("/gpus", "GPU")])
    await visit.gets(["/sweeps", "/sweeps/grid", "/jobs?phase=queued", f"/quests/{quest}"])
    world.sql(
        "INSERT INTO readings SELECT jobs.id, readings.state FROM jobs, readings "
        "WHERE jobs.state = 'queued' AND job_id = ?",
        model,
    )
    ended = "state = 'exited', exit_code = 0, ended_at = started_at + 1"
    progress = "progress = (SELECT progress FROM jobs WHERE id = ?)"
    world.sql(f"UPDATE jobs SET {ended}, {progress} WHERE state = 'queued'", model)
    async with visit.timing("its last run's end"):
        await visit.waits_for("highest first", (folder / "go").touch)
    most = f"{model + 1}-{model + min(crowd.runs, MOST_RUNS)}"
    for label, text, expected in (
        ("/compare", "/compare", "lr=1"),
        ("/compare SWEEP", "/compare grid", "lr=1"),
        ("/compare RANGE", f"/compare {most}", "highest first"),
        ("/plot RANGE", f"/plot {most}", "png"),
        ("/report", "/report", "grid"),
        ("/jobs, ended", "/jobs", ""),
        ("/log SWEEP", "/log grid", "ob"),
    ):
        async with visit.timing(label):
            await visit.asks(text, expected)
    await visit.gets(["/report", f"/quests/{quest}/comparison"])
    await visit.calls([call("job_metrics", ids=[*range(model + 1, model + 9)])])
    await visit.owner.asks(f"/sweep --name idle sleep {{1001..{1000 + crowd.runs}}}", "idle")
    await visit.types([("/kill idle yes", "idle")])


async def _schedules(visit, crowd):
    had = visit.world.sql("SELECT count(*) FROM schedules")[0][0]
    for minute in range(had, crowd.schedules):
        await visit.owner.asks(f"/every weekday 03:{minute:02} /status", "Scheduled")
    await visit.types([("/every mon 04:00 /report", "Scheduled"), ("/every", "04:00")])
    await visit.types([("/zone Tokyo", "Tokyo")])
    await visit.gets(["/schedules"])


async def _personas(visit, crowd):
    for number in range(crowd.personas):
        table = {"category": "research", "tags": [f"field{number % 17}", "evidence"]}
        table["team"] = {"roles": ["researcher", "reviewer", "decision-maker"]}
        save(visit.world, "persona", f"p{number}", text=PARAGRAPH, **table)
    await visit.types([("/council", "ouncil"), ("/council @p1", "P1")])
    await visit.gets(["/personas", "/personas/p1", "/personas/p1/effects", "/councils"])
    await visit.gets(["/councils/default/members"])


async def _records(visit, crowd):
    """One run is recorded as an agent would, and the others are copies of its record."""
    _, folder = await _new_quest(visit, "/research Which is best?")
    await visit.owner.asks("/mode copilot")
    fill(folder, {"result.json": '{"accuracy": 0.9}', "run.json": '{"accuracy": 0.95}'})
    accuracy = [metric("accuracy", 0.9, "higher")]
    run = RUN | {"metrics": {"accuracy": 0.95}, "evidence_paths": ["run.json"]}
    await visit.calls(
        [
            call("artifact_confirm_baseline", baseline_id="b", metrics=accuracy, protocol="val"),
            call("artifact_submit_idea", **IDEA),
            call("artifact_record_main_experiment", run_id="r0", **run),
        ],
        timed=False,
    )
    first = json.loads((folder / RUNS / "r0/RESULT.json").read_text())
    for number in range(1, crowd.records):
        copy = first | {"id": f"r{number}", "number": -number}
        fill(folder, {f"{RUNS}/r{number}/RESULT.json": json.dumps(copy)})
    chance = random.Random(0)
    scores = [chance.choice([0.95, chance.uniform(0.9, 0.95)]) for _ in range(crowd.paragraphs)]
    draft = "# Which is best\n\n" + "".join(
        PARAGRAPH.format(run=n, score=score, gain=100 * score - 90, seeds=3)
        for n, score in enumerate(scores)
    )
    fill(folder, {"draft.md": draft})
    await visit.calls([call("artifact_checkpoint", message="The copies")], timed=False)
    claims = [{"claim": "It wins.", "evidence": ["r0", "r1"]}]
    bundle = {"package_type": "draft_checkpoint", "draft_path": str(folder / "draft.md")}
    await visit.calls(
        [
            call("artifact_record_main_experiment", run_id="last", **run),
            call("artifact_list_research_branches"),
            call("artifact_refresh_summary"),
            call("artifact_submit_paper_outline", mode="select", claims=claims, **OUTLINE),
            call("artifact_submit_paper_bundle", **bundle),
        ]
    )
    await visit.types([("/summary", "aseline"), ("/metrics", "accuracy"), ("/status", "#")])
    await visit.types([("/retract r1 It leaked", "r1"), ("/done", "Closed")])
