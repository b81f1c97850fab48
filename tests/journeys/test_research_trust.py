"""Results that can be trusted: wrong numbers, retractions, noise, and a study that answers no."""

import io
import json
import zipfile

from PIL import Image
from pypdf import PdfReader

from tests.research.bench import IDEA, OUTLINE, RUN, Bench, fill, metric
from tests.simulators.model import call
from tests.world import needs

TRAIN = """import sys
smoothing, seed = float(sys.argv[2]), int(sys.argv[4])
luck = 4 - seed if smoothing else seed
print(f"step=1 ece={0.030 + 0.002 * luck + smoothing / 100:.4f}")
"""
DRAFT = """# Smoothing does not help

On CIFAR-10, 校准 error goes from 0.034 ± 0.002 to {error} over 3 seeds, or by 2.9%.

| Smoothing | ECE |
|---|--:|
| **0.3** | `0.037` |

![Error by smoothing](figures/ece.png)
"""


def wrote(bench, **values):
    fill(bench.cwd, {"result.json": json.dumps(values)})
    return {"evidence_paths": ["result.json"]}


async def study(world, ann, value):
    needs("git")
    await ann.asks("/list")
    bench = await Bench.open(world)
    wrote(bench, ece=value)
    baseline = {"baseline_id": "plain", "protocol": "test"}
    wrong = [metric("ece", 0.5, "lower")]
    assert "evidence says" in await bench.is_refused("confirm_baseline", metrics=wrong, **baseline)
    await bench.does("confirm_baseline", metrics=[metric("ece", value, "lower")], **baseline)
    return bench


async def test_a_wrong_number_is_refused_and_a_retracted_run_counts_nowhere(world, ann):
    bench = await study(world, ann, 0.025)
    run = RUN | wrote(bench, ece=0.0299, lr=0.00299) | {"run_id": "leaky"}
    slip = {"metrics": {"ece": 0.00299}}
    said = await bench.is_refused("record_main_experiment", **run, **slip)
    assert "ece 0.00299: the evidence says 0.0299" in said
    await bench.does("record_main_experiment", **run, **slip, derivations={"ece": "a tenth"})
    told = (await ann.sees("Result of leaky")).text
    assert "unchecked: a tenth" in told and "may be noise" in told
    await bench.runs("sound", ece=0.02)
    claims = [{"claim": "It wins.", "evidence": ["leaky"]}]
    await bench.does("submit_paper_outline", mode="select", claims=claims, **OUTLINE)
    await bench.does("refresh_summary", overview="Leaky wins.")
    assert "0.0299" in (bench.cwd / "paper/results/leaky/result.json").read_text()

    await ann.asks("/retract leaky", "say why")
    await ann.asks("/retract leak it leaked", "On record: leaky, sound")
    told = (await ann.asks("/retract leaky The test set leaked", "Retracted leaky")).text
    assert "Best run: sound" in told and "It wins. (retracted: leaky)" in told
    await world.settle()
    assert "The user retracted a result" in world.model.requests[-1].last
    summary = (await ann.asks("/summary", "Best run: sound")).text
    assert "written before a retraction" in summary and "0.00299" not in summary
    assert "0.00299" not in (bench.folder / "SUMMARY.md").read_text()
    assert "Retracted: The" in (bench.folder / "experiments/main/leaky/RUN.md").read_text()
    assert "leaky" not in (await ann.asks("/metrics", "Run sound")).text
    assert not (bench.cwd / "paper/results/leaky").exists()

    fill(bench.cwd, {"draft.md": "It reaches 0.00299."})
    bundle = {"package_type": "draft_checkpoint", "draft_path": "draft.md"}
    assert "retracted: leaky" in await bench.is_refused("submit_paper_bundle", **bundle)
    claims = [{"claim": "It wins.", "evidence": ["sound"]}]
    await bench.does("submit_paper_outline", mode="revise", claims=claims)
    await bench.does("submit_paper_bundle", **bundle)
    await ann.sees("No record supports these numbers in it: 0.00299")
    assert "No run stands" in await bench.does("retract", run_id="sound", reason="A bug")


async def test_noise_is_called_noise_and_a_slice_names_its_control(world, ann):
    bench = await study(world, ann, [0.030, 0.034, 0.032])
    await bench.runs("soft", ece=[0.029, 0.033, 0.031])
    told = (await ann.sees("Result of soft")).text
    assert "ece 0.031 ± 0.002 vs 0.032 ± 0.002 (-0.001, within noise; " in told
    assert "95% interval -0.00553 to +0.00353)" in told and "which are not paired" in told
    await ann.asks("/summary", "It does not beat the baseline.")
    wrote(bench, ece=[0.050, 0.054, 0.052])
    corrected = [metric("ece", [0.050, 0.054, 0.052], "lower")]
    await bench.does("confirm_baseline", baseline_id="plain", protocol="test", metrics=corrected)
    await ann.asks("/metrics", "(-0.021, better; 95% interval -0.0255 to -0.0165)")

    slices = [{"slice_id": name, "question": "And so?", "plan": "Less data."} for name in "abc"]
    await bench.does("create_analysis_campaign", title="Less", goal="Check", slices=slices)
    for name, value, control, expected in [
        ("a", 0.2, {"control": "none"}, "\nece 0.2\n"),
        ("b", 0.1, {"control": "a"}, "Against campaign-1/a: ece 0.1 vs 0.2"),
        ("c", 0.3, {"control_metrics": {"ece": 0.4}}, "ece 0.3 vs 0.4"),
    ]:
        files = wrote(bench, ece=value, plain={"ece": 0.4})
        piece = {"slice_id": name, "results": "Measured.", "metrics": {"ece": value}}
        assert expected in await bench.does("record_analysis_slice", **piece, **files, **control)
    said = await bench.does("retract", run_id="campaign-1/a", reason="Wrong split")
    assert "void too: campaign-1/b\n" in said


async def test_a_small_loss_on_every_shared_seed_is_worse_and_a_lost_seed_is_named(
    world, owner, shell
):
    needs("git")
    await world.start()
    train = "nll=0.$((300 + 20 * $4 + $2 * (10 + $4))); [ $2$4 = 15 ] && nll=nan; echo nll=$nll"
    sweep = "sh train.sh --soft {} --seed {{{}}}"
    plan = {"slice_id": "off", "question": "Is it the smoothing?", "plan": "Turn it off"}
    found = {"slice_id": "off", "results": "Yes.", "jobs": ["s1"]}
    nll = {"name": "nll", "direction": "lower", "description": "Loss", "derivation": "sh"}
    world.model.will(
        call("write", path="train.sh", content=train),
        call("bash_exec", mode="sweep", command=sweep.format(0, "1,2,3,4,5")),
        "Running.",
        call(
            "artifact_confirm_baseline", baseline_id="b", protocol="p", metrics=[nll], jobs=["s1"]
        ),
        call("artifact_submit_idea", **IDEA),
        call("bash_exec", mode="sweep", command=sweep.format(1, "4,3,2,1,5")),
        "Running.",
        call("artifact_record_main_experiment", run_id="soft", jobs=["s2"], **RUN),
        call("artifact_record_main_experiment", run_id="stale", jobs=["s1"], **RUN),
        call("artifact_create_analysis_campaign", title="Why", goal="Explain", slices=[plan]),
        call("artifact_record_analysis_slice", **found, control_jobs=["s1", "s2"]),
        call("artifact_record_analysis_slice", **found, control_jobs=["s2"]),
    )
    world.model.holds("Never heard")
    owner.says("/research Does smoothing help?")
    told = (await owner.sees("Result of soft", 90)).text
    assert "(+0.0125, worse; 95% interval +0.0104 to +0.0146)" in told
    assert "paired on 4 shared seeds" in told and "left out, which flatters it: 5" in told
    assert "settings" not in told
    assert "Every value equals the control's" in (await owner.sees("Result of stale", 60)).text
    assert "(-0.0125, better;" in (await owner.sees("Analysis finished", 60)).text
    await owner.asks("/retract soft A bug", "void too: campaign-1/off")
    assert any("one setting only" in text for text in world.model.requests[-1].results)


async def test_a_queued_job_runs_and_is_recorded_on_its_own_branch(world, owner, shell):
    needs("git")
    await world.start()
    record = call("artifact_record_main_experiment", run_id="first", jobs=["2"], **RUN)
    world.model.will(
        call("artifact_waive_baseline", reason="There is none."),
        call("artifact_submit_idea", **IDEA),
        call("write", path="train.sh", content="echo loss=0.1"),
        call("bash_exec", command="until [ -e ../../go ]; do sleep 0.05; done"),
        call("bash_exec", command="sh train.sh", after="1"),
        call("artifact_submit_idea", **IDEA | {"title": "Fit a curve"}),
        call("write", path="train.sh", content="echo loss=0.2"),
        "Both wait.",
    )
    gate = world.model.holds(record)
    world.model.will(call("artifact_activate_branch", branch="idea-1"), record)
    world.model.holds("Never heard")
    owner.says("/research Which fits?")
    await owner.sees("Both wait.", 90)
    (world.home.quest(1) / "go").touch()
    await owner.sees("Job 2 finished")
    gate.open()
    assert "loss 0.1" in (await owner.sees("Result of first", 60)).text
    assert "ran the code of idea/idea-1" in world.model.requests[-1].text


async def test_a_retracted_runs_jobs_are_not_ranked(world, owner, shell):
    needs("git")
    await world.start()
    ece = {"name": "ece", "direction": "lower", "description": "Error", "derivation": "train.py"}
    sweep = "python3 train.py --smoothing {} --seed {{1,2}}"
    world.model.will(
        call("write", path="train.py", content=TRAIN),
        call("bash_exec", mode="sweep", command=sweep.format("{0.5,0.1}")),
        "The sweep is running.",
        call(
            "artifact_confirm_baseline", baseline_id="b", protocol="p", metrics=[ece], jobs=["1-2"]
        ),
        call("artifact_submit_idea", **IDEA),
        call("artifact_record_main_experiment", run_id="leaky", jobs=["s1"], **RUN),
    )
    gate = world.model.holds(
        call("artifact_record_main_experiment", run_id="sound", jobs=["3-4"], **RUN)
    )
    world.model.holds("Never heard")
    owner.says("/research Does smoothing help calibration?")
    await owner.sees("Result of leaky", 90)
    await gate.reached()
    await owner.asks("/compare 1-4 ece min", "1. smoothing=0.1")

    code, said = await world.cli("retract", 1, "leaky", "测试集", "leaked")
    assert code == 0 and "Retracted leaky" in said and "测试集 leaked" in said
    table = (await owner.asks("/compare 1-4 ece min", "jobs 3-4 · retracted")).text
    assert "1. smoothing=0.5" in table and "• smoothing=0.1" in table
    report = (await owner.asks("/report", "Best results")).text
    best = report.partition("Ended")[0]
    assert "1. smoothing=0.5" in best and "smoothing=0.1" not in best and "0 failed" in best
    assert "Retracted: 3-4" in report.partition("Ended")[2]
    for job, label in ((1, "ece"), (3, "ece · retracted")):
        _, curves = await world.http("GET", f"/api/jobs/{job}/curves")
        assert json.loads(curves)["panels"][0]["lines"][0]["label"] == label

    gate.open()
    await owner.sees("Result of sound", 60)
    await owner.asks("/compare 1-4 ece min", "2. smoothing=0.5")


async def test_validation_chooses_the_setting_and_jobs_can_be_a_slices_control(world, owner, shell):
    needs("git")
    await world.start()
    train = 'echo "step=1 val_acc=0.$((70 + $2 + $4)) test_acc=0.$((80 - $2 + $4 + $6))"'
    sweep = "sh train.sh --mix {} --seed {{1,2}} --extra {}"
    acc = {"name": "test_acc", "direction": "higher", "description": "Right", "derivation": "sh"}
    plan = {"slice_id": "longer", "question": "Undertrained?", "plan": "More epochs"}
    found = {"slice_id": "longer", "results": "No.", "jobs": ["s3"], "control_jobs": ["7-8"]}
    world.model.will(
        call("write", path="train.sh", content=train),
        call("bash_exec", mode="sweep", command=sweep.format(0, 0)),
        "Running.",
        call(
            "artifact_confirm_baseline", baseline_id="b", protocol="p", metrics=[acc], jobs=["s1"]
        ),
        call("artifact_submit_idea", **IDEA),
        call("bash_exec", mode="sweep", command=sweep.format("{1,5}", 0)),
        "Running.",
        call("artifact_record_main_experiment", run_id="mix", jobs=["s2"], **RUN),
        call("artifact_create_analysis_campaign", title="Why", goal="Explain", slices=[plan]),
        call("bash_exec", mode="sweep", command=sweep.format("{0,5}", 10)),
        "Running.",
        call("artifact_record_analysis_slice", **found),
    )
    world.model.holds("Never heard")
    owner.says("/research Does mixing help?")
    told = (await owner.sees("Result of mix", 90)).text
    assert "test_acc 0.765 ± 0.0071 vs 0.815" in told
    assert "Chosen from 2 settings by val_acc: mix=5" in told
    record = json.loads((world.home.quest(1) / "experiments/main/mix/RESULT.json").read_text())
    assert [list(each) for each in record["settings"].values()] == [["test_acc", "val_acc"]] * 2
    told = (await owner.sees("Analysis finished", 90)).text
    assert "Against its own control: test_acc 0.865 ± 0.0071 vs 0.915" in told


async def test_a_study_whose_answer_is_no_ends_in_a_paper(world, owner, shell):
    needs("git")
    Image.new("RGB", (400, 200), "teal").save(picture := io.BytesIO(), "PNG")
    await world.start()
    ece = {"name": "ece", "direction": "lower", "description": "Error", "derivation": "train.py"}
    claims = [{"claim": "Smoothing does not lower the error.", "evidence": ["soft", "baseline"]}]
    bundle = {"package_type": "submission_package", "draft_path": "paper/draft.md"}
    bundle |= {"references_path": "paper/refs.bib"}

    def draft(_):
        world.home.quest(1).joinpath("worktrees/paper-soft/paper/figures").mkdir()
        figure = world.home.quest(1) / "worktrees/paper-soft/paper/figures/ece.png"
        figure.write_bytes(picture.getvalue())
        return call("write", path="paper/draft.md", content=DRAFT.format(error="0.0035 in 4 seeds"))

    sweep = "python3 train.py --smoothing {} --seed {{1,2,3}}"
    world.model.will(
        call("write", path="train.py", content=TRAIN),
        call("bash_exec", mode="sweep", command=sweep.format(0)),
        "The baseline is running.",
        call(
            "artifact_confirm_baseline", baseline_id="b", protocol="p", metrics=[ece], jobs=["s1"]
        ),
        call("artifact_submit_idea", **IDEA),
        call("bash_exec", mode="sweep", command=sweep.format("{0.3,0,0.1}")),
        "The sweep is running.",
        call("artifact_record_main_experiment", run_id="soft", jobs=["4-6", "s2"], **RUN),
        call("artifact_submit_paper_outline", mode="select", claims=claims, **OUTLINE),
        draft,
        call("write", path="paper/refs.bib", content="@misc{lin2024}"),
        call("artifact_submit_paper_bundle", **bundle),
        call("write", path="paper/draft.md", content=DRAFT.format(error="0.035")),
        call("artifact_submit_paper_bundle", **bundle),
    )
    world.model.holds("Never heard")
    owner.says("/research Does smoothing help calibration?")
    told = (await owner.sees("Result of soft", 90)).text
    assert "0.035 ± 0.002 vs 0.034 ± 0.002 (+0.001, within noise; " in told
    assert "95% interval -0.00894 to +0.0109)" in told and "paired on 3 shared seeds" in told
    assert "The best of 2 settings, which flatters it: smoothing=0.1" in told
    assert "No record" not in (await owner.sees("Ready to submit", 60)).text
    (refusal,) = (text for text in world.model.requests[-1].results if text.startswith("Error"))
    assert "- 0.0035, in" in refusal and "- 4 seeds" in refusal and refusal.count("\n- ") == 2

    pages = PdfReader(io.BytesIO((await owner.sees("paper.pdf")).file)).pages
    text = " ".join(page.extract_text() for page in pages)
    assert "0.037" in text and "Claims and evidence" in text and len(pages[0].images) == 1
    archive = zipfile.ZipFile(io.BytesIO((await owner.sees("paper-bundle.zip")).file))
    assert {
        "paper/draft.md",
        "paper/figures/ece.png",
        "paper/claim-evidence-map.md",
        "experiments/main/soft/RESULT.json",
    } <= set(archive.namelist())

    closing = (await owner.asks("/done", "Closed.")).text
    names = closing.partition("sends one): ")[2].partition("\n")[0].split(", ")
    assert names[:3] == ["paper/sent/paper.pdf", "paper/sent/paper-bundle.zip", "paper/draft.md"]
    assert len(set(names)) == len(names) and "It does not beat the baseline." in closing
