"""A home with something on every page, made as a person and their agents would make it."""

from tests.council.actors import Actors
from tests.research.bench import metric
from tests.simulators.model import call
from tests.simulators.server import until
from tests.simulators.telegram import ApiError

TRAIN = """\
import math, os, random, time
random.seed(3)
for epoch in range(1, 69):
    fall, noise = math.exp(-epoch / 16), random.gauss(0, 0.012)
    loss, held = 0.52 + 1.6 * fall + noise * 1.5, 0.31 + 1.5 * fall + random.gauss(0, 0.025)
    print(f"epoch {epoch}/100  loss={loss:.3f}  val_loss={held:.3f}"
          f"  val_acc={0.955 - 0.5 * fall**1.3 + noise * (0.15 + fall):.4f}", flush=True)
while not os.path.exists("stop"):
    time.sleep(0.2)
print("saved the checkpoint")
"""
GOAL = "Does mixup beat the ResNet-18 baseline on CIFAR-10?"
REPORT = """\
The baseline reproduces, and a short sweep favours **α = 0.2**.

| Run | Epochs | Val. accuracy |
|---|--:|--:|
| baseline | 30 | 93.1% |
| mixup, α = 0.2 | 30 | **93.8%** |
| mixup, α = 1.0 | 30 | 92.9% |

The full 100-epoch run has started. I will report when it ends."""
PLAN = "# Plan\n\n1. Reproduce the baseline.\n2. Sweep `alpha`.\n3. Train the best for 100 epochs."
LESSON = "Mixup raises the training loss, so compare runs by **validation** accuracy."
OVERFITS = {"problem": "The baseline overfits.", "mechanism": "Augment each batch."}
CUTOUT = OVERFITS | {"title": "Cut out patches", "hypothesis": "Hiding patches forces wider cues."}
MIXUP = OVERFITS | {"title": "Mix pairs of images", "hypothesis": "Soft labels generalise better."}


async def parked(api, number):
    async with api.stream(f"/quests/{number}/events") as event:
        return await event("quest", state="parked")


async def prepare_mounts(world, telegram, api):
    """Quest 1 is research with a running job, 2 asks a question, and 3 has a council's run."""
    accuracy = [metric("accuracy", 0.931, "higher", "result.json")]
    decision = {"kind": "decision", "verdict": "go", "reason": "The question is open."}
    world.model.will(
        call("write", path="plan.md", content=PLAN),
        call("write", path="train.py", content=TRAIN),
        call("write", path="result.json", content='{"accuracy": 0.931}'),
        call("artifact_record", summary="Scouted the field", next_stage="baseline", **decision),
        call("artifact_confirm_baseline", baseline_id="resnet18", metrics=accuracy, protocol="val"),
        call("artifact_submit_idea", draft="Try cutout.", **CUTOUT),
        call("artifact_submit_idea", draft="Try mixup.", **MIXUP),
        call("memory_write", kind="knowledge", title="Reading mixup's curves", body=LESSON),
        call("bash_exec", command="python3 train.py --mixup 0.2 --epochs 100"),
        REPORT,
    )
    await api.post("/research", goal=GOAL)
    assert (await parked(api, 1))["jobs"], world.model.requests[-1].results

    options = ["Drop them", "Keep them, with a flag"]
    asked = "412 of the 50,000 rows have no label. What should happen to them?"
    world.model.will(
        call("artifact_interact", kind="decision_request", message=asked, options=options)
    )
    await api.post("/quests", goal="Clean the survey export and plot replies by region")
    await parked(api, 2)

    Actors(world.model)
    await api.post("/council-runs", question="Should we tune with LoRA, or tune every weight?")
    await until(lambda: world.sql("SELECT 1 FROM council_runs WHERE state = 'waiting'"), 60)

    await until(lambda: not world.sql("SELECT 1 FROM deliveries WHERE state = 'pending'"), 60)
    telegram.faults["sendMessage"].append(ApiError("Bad Request: BUTTON_DATA_INVALID"))
    await world.notify("The nightly backup is done")
    telegram.phone(telegram.account(7)).says("Hello?")
    await until(lambda: world.sql("SELECT 1 FROM deliveries WHERE state = 'failed'"))
    await until(lambda: world.sql("SELECT 1 FROM codes"))
