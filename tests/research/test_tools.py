"""Each tool's effect, and each of its refusals."""

import json

import pytest

from core.errors import Refusal
from core.research.briefing import snapshot
from tests.research.bench import IDEA, OUTLINE, RUN, Bench, fill, git, metric
from tests.simulators.arxiv import Arxiv

MEASURED = RUN | {"run_id": "r1", "evidence_paths": ["result.json"]}
SLICES = [{"slice_id": name, "question": "Does it hold?", "plan": "Vary it."} for name in "ab"]
CAMPAIGN = {"title": "Checks", "goal": "Be sure", "slices": SLICES}


async def test_a_closed_gate_refuses_what_comes_after_it(bench, ann):
    await bench.does("checkpoint", message="Begin")
    onward = {"kind": "decision", "summary": "Skip ahead", "verdict": "go", "reason": "Haste"}
    for tool, arguments in {
        "submit_idea": IDEA,
        "record_main_experiment": MEASURED | {"metrics": {"mse": 1}},
        "create_analysis_campaign": CAMPAIGN,
        "activate_branch": {"branch": "main"},
        "record": onward | {"next_stage": "write"},
    }.items():
        assert "gate is closed" in await bench.is_refused(tool, **arguments)
    assert bench.quest.stage == "scout" and not (bench.folder / "artifacts").exists()

    await bench.does("record", **onward, next_stage="baseline")
    await bench.does("waive_baseline", reason="The task is new.")
    await ann.sees("Going on without a baseline: The task is new.")
    assert bench.quest.stage == "idea"
    await bench.does("submit_idea", **IDEA)


async def test_a_run_that_cannot_be_compared_is_refused_and_leaves_nothing(bench):
    await bench.confirms()
    whole = MEASURED | {"metrics": {"mse": 1, "r2": 0.9}}
    fill(bench.cwd, {"result.json": json.dumps(whole["metrics"])})
    for change, cause in [
        ({"metrics": {"mse": 1}}, "the metric 'r2' is missing"),
        ({"directions": {"mse": "higher"}}, "for 'mse', lower is better"),
        ({"dataset_scope": "subset"}, "dataset_scope is full"),
        ({"protocol": "training set"}, "its protocol is 'held out'"),
        ({"evidence_paths": ["nothing.json"]}, "There is no file nothing.json"),
        ({"evidence_paths": ["../../config.toml"]}, "outside"),
    ]:
        assert cause in await bench.is_refused("record_main_experiment", **whole | change)
    for change in ({"metrics": {"mse": float("nan")}}, {"run_id": "../r1"}):
        with pytest.raises(Refusal, match="Invalid arguments"):
            await bench.tries("record_main_experiment", **whole | change)
    assert not (bench.folder / "experiments").exists()
    assert git(bench.folder, "branch") == "* main"


async def test_runs_are_judged_in_each_metrics_direction_and_never_overwritten(bench, ann):
    await bench.confirms()
    await bench.runs("good", r2=0.4, mse=1, seconds=3)
    await ann.sees("mse 1 vs 4 (-3, better)\nr2 0.4 vs 0.5 (-0.1, worse)\nseconds 3")
    await bench.runs("poor", mse=5, r2=0.5)
    shown = await ann.asks("/metrics", "Run poor")
    assert "(+1, worse)" in shown.text and "Best run: good" in shown.text
    assert "The latest: good, poor" in (await ann.asks("/metrics #1 nope", "no run nope")).text
    again = MEASURED | {"run_id": "good", "metrics": {"mse": 0, "r2": 1}}
    assert "is on record" in await bench.is_refused("record_main_experiment", **again)


async def test_a_baseline_needs_sources_and_is_shared_only_with_its_own_person(
    world, bench, labmate
):
    unsourced = {"baseline_id": "mean", "protocol": "p", "metrics": [metric("mse", 4, "lower")]}
    assert "no file result.json" in await bench.is_refused("confirm_baseline", **unsourced)
    assert "Only a confirmed" in await bench.is_refused("publish_baseline")
    fill(bench.folder / "baselines/local/mean", {"fit.py": "mean", ".env": "A=1"})
    (bench.folder / "baselines/local/mean/link").symlink_to(world.home.config)
    await bench.confirms(variants={"big": {"mse": 3, "r2": 0.6}})
    assert ".env (secret)" in await bench.does("publish_baseline")

    later = await Bench.open(world)
    assert "Variants: big" in await later.does("attach_baseline")
    assert "no variant" in await later.is_refused(
        "attach_baseline", baseline_id="mean", variant_id="x"
    )
    await later.does("attach_baseline", baseline_id="mean", variant_id="big")
    copied = {path.name for path in (later.folder / "baselines/imported/mean").iterdir()}
    assert copied == {"fit.py", "metric_contract.json", "attachment.json", "files"}
    assert "gate is closed" in await later.is_refused("submit_idea", **IDEA)
    await later.does("confirm_baseline", baseline_id="mean")
    assert "mse 3 (lower), r2 0.6 (higher)" in await later.does("resolve_runtime_refs")
    assert "Quest 1 has published" in await later.is_refused("publish_baseline")

    await labmate.asks("/list")
    theirs = await Bench.open(world, person=2)
    assert "registry is empty" in await theirs.is_refused("attach_baseline", baseline_id="mean")


async def test_a_campaign_goes_slice_by_slice_and_only_completed_ones_are_evidence(bench, ann):
    await bench.confirms()
    assert "nothing to analyse" in await bench.is_refused("create_analysis_campaign", **CAMPAIGN)
    await bench.does("submit_idea", **IDEA)
    parent = bench.cwd
    await bench.does("create_analysis_campaign", **CAMPAIGN)
    assert "a waits" in await bench.is_refused("create_analysis_campaign", **CAMPAIGN)
    run = MEASURED | {"metrics": {"mse": 1, "r2": 1}}
    assert "not for main" in await bench.is_refused("record_main_experiment", **run)

    done = {"slice_id": "a", "results": "It holds."}
    assert "needs evidence" in await bench.is_refused("record_analysis_slice", **done)
    done |= {"evidence_paths": ["result.json"], "dataset_scope": "subset"}
    assert "approval" in await bench.is_refused("record_analysis_slice", **done)
    await bench.does("record", kind="approval", summary="Ann allows a tenth of the data.")
    await bench.does("record_analysis_slice", **done, subset_approval_ref="approval-1")
    assert "Next, b" in await bench.does("get_analysis_campaign")
    await bench.does("record_analysis_slice", slice_id="b", status="failed", results="No memory.")
    await ann.sees("• a: It holds.\n• b: (failed) No memory.")
    assert (bench.quest.stage, bench.cwd) == ("decision", parent)

    claims = [{"claim": name, "evidence": [f"campaign-1/{name}"]} for name in "ab"]
    said = await bench.does("submit_paper_outline", claims=claims, **OUTLINE)
    assert said.endswith("lack evidence:\n- b (not on record: campaign-1/b)")


async def test_a_bundle_refuses_an_unsupported_claim(bench, ann):
    await bench.confirms()
    fill(bench.cwd, {"draft.md": "# Draft"})
    bundle = {"package_type": "review_package", "draft_path": "draft.md"}
    assert "Select an outline" in await bench.is_refused("submit_paper_bundle", **bundle)
    await bench.does("record", kind="report", summary="Only words")
    claims = [
        {"claim": "The mean errs.", "evidence": ["baseline"]},
        {"claim": "It is the best."},
        {"claim": "It scales.", "evidence": ["r9", "report-1", "../../x"]},
    ]
    await bench.does("submit_paper_outline", claims=claims, **OUTLINE)
    await bench.does("submit_paper_outline", mode="select", outline_id="outline-1")
    said = await bench.is_refused("submit_paper_bundle", **bundle)
    assert "It is the best. (no evidence)" in said and "The mean errs" not in said
    assert "It scales. (not on record: r9, report-1, ../../x)" in said
    assert "1 of 3" in snapshot(bench.quest, bench.quest.boundary(bench.world.home)).paper
    assert not list(bench.folder.rglob("paper_bundle_manifest.json"))

    await bench.does("submit_paper_outline", mode="revise", claims=claims[:1])
    assert "revision 2" in await bench.does("list_paper_outlines")
    await bench.does("submit_paper_bundle", **bundle)
    assert "1. Go on to its review" in (await ann.sees("Ready for review: Lines Beat Means")).text
    assert (bench.quest.stage, bench.quest.skill) == ("write", "review")
    await bench.does("record", kind="report", summary="Reviewed", next_stage="write")
    assert bench.quest.skill is None


async def moves(bench, stage):
    await bench.does(
        "record", kind="decision", summary="On", verdict="go", reason="Due", next_stage=stage
    )
    return bench.cwd.name


async def test_going_back_to_a_better_line_analyses_its_run_as_it_was_measured(bench):
    await bench.confirms()
    for run, mse in (("good", 1), ("poor", 9)):
        await bench.does("submit_idea", **IDEA)
        fill(bench.cwd, {"fit.py": run})
        await bench.runs(run, mse=mse, r2=1)
    for number, branch in enumerate(("idea-1", "good"), 1):
        await bench.does("activate_branch", branch=branch)
        fill(bench.cwd, {"fit.py": "changed since"})
        await bench.does("create_analysis_campaign", **CAMPAIGN | {"slices": SLICES[:1]})
        assert bench.cwd.name == f"analysis-idea-1-campaign-{number}-a"
        assert (bench.cwd / "fit.py").read_text() == "good"
        await bench.does("record_analysis_slice", slice_id="a", status="skipped", results="No.")


async def test_a_stage_that_is_gone_back_to_finds_its_own_branch(bench):
    await bench.confirms()
    await bench.does("submit_idea", **IDEA)
    await bench.runs("r1", mse=1, r2=1)
    claims = [{"claim": "It wins.", "evidence": ["r1"]}]
    await bench.does("submit_paper_outline", mode="select", claims=claims, **OUTLINE)
    assert await moves(bench, "experiment") == "idea-idea-1"
    assert await moves(bench, "write") == "paper-r1"
    assert await moves(bench, "baseline") == bench.folder.name


async def test_each_kind_of_quest_has_a_way_to_its_end(world, bench):
    await moves(bench, "finalize")  # With the gate still closed.
    light = await Bench.open(world, intensity="light")
    await light.confirms()
    assert light.quest.stage == "decision"
    rebuttal = await Bench.open(world, profile="rebuttal")
    await rebuttal.does("waive_baseline", reason="The paper has its own.")
    await rebuttal.does("create_analysis_campaign", **CAMPAIGN | {"slices": SLICES[:1]})
    await rebuttal.does("record_analysis_slice", slice_id="a", status="skipped", results="No.")
    assert rebuttal.quest.skill == "rebuttal"


async def test_a_call_that_is_taken_up_again_acts_once(bench):
    await bench.confirms()
    for _ in range(2):
        assert "Saved idea-1" in await bench.does("submit_idea", step=7, **IDEA)
    assert [path.name for path in (bench.folder / "ideas").iterdir()] == ["idea-1"]

    state = (bench.folder / "research.json").read_text()
    await bench.runs("r1", mse=1, r2=1)
    fill(bench.folder, {"research.json": state})  # As if it had died just before saving this.
    await bench.runs("r1", mse=1, r2=1)
    assert json.loads((bench.folder / "research.json").read_text())["runs"] == ["r1"]


async def test_the_summary_keeps_what_was_written_and_a_long_one_is_attached(bench, ann):
    await ann.asks("/summary", "There is no SUMMARY.md yet")
    assert "needs a verdict" in await bench.is_refused("record", kind="decision", summary="Go")
    fill(bench.folder, {"SUMMARY.md": "\ufeff# Notes\r\n\r\nBy hand."})
    await bench.does("record", kind="decision", summary="Go on", verdict="go", reason="Cheap")
    for _ in range(2):
        await bench.does("refresh_summary")
    text = (bench.folder / "SUMMARY.md").read_text()
    assert text.count("By hand.") == text.count("## Decisions\n\n- Go on (Cheap)") == 1
    await bench.does("refresh_summary", overview="word " * 500 + "The end.")
    assert b"The end." in (await ann.asks("/summary", "SUMMARY.md")).file


async def test_the_prompt_stays_small_and_survives_damaged_records(bench):
    def seen():
        return snapshot(bench.quest, bench.quest.boundary(bench.world.home))

    await bench.confirms()
    for _ in range(12):
        await bench.does("record", kind="report", summary="long " * 1000)
    assert len(seen().recent_state) < 1000 and "report-12" in seen().recent_state
    fill(bench.folder, {"research.json": "{oops"})
    assert "research.json is damaged" in seen().recent_state
    assert "restore it from git" in await bench.is_refused("resolve_runtime_refs")
    git(bench.folder, "checkout", "research.json")
    assert "gate: confirmed" in seen().recent_state


async def test_arxiv_papers_are_fetched_once(world):
    arxiv = await Arxiv().start()
    await world.start(research=arxiv.settings)
    bench = await Bench.open(world)
    arxiv.refusals = [0, 0]
    assert "2401.00001v2" in await bench.does("arxiv", mode="search", query="lines, means")
    assert "no paper 2401.99999" in await bench.is_refused("arxiv", paper_id="2401.99999")
    assert "not an arXiv id" in await bench.is_refused("arxiv", paper_id="../key")
    for _ in range(2):
        abstract = await bench.does("arxiv", paper_id="https://arxiv.org/pdf/2401.00001.pdf")
        assert "Mei Lin, Ada Obi" in abstract and "We fit a line. It helps." in abstract
        whole = await bench.does("arxiv", paper_id="arXiv:2401.00001", full_text=True)
        assert whole == "## 1 Method\n\nWe fit $y=ax+b$ by least squares.\n\n| mse | 0.25"
        assert "Means are old." in await bench.does("arxiv", paper_id="cs/0101001", full_text=True)
        arxiv.down = True
    assert "answered 502" in await bench.is_refused("arxiv", paper_id="2401.00002")
    await arxiv.stop()
    assert "cannot be reached" in await bench.is_refused("arxiv", paper_id="2401.00002")
    listed = await bench.does("arxiv", mode="list")
    assert listed == "- 2401.00001: Lines Beat Means\n- cs/0101001: An Old Result"


@pytest.mark.parametrize("wait", [600, "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_arxiv_is_left_alone_for_as_long_as_it_asks(world, wait):
    arxiv = await Arxiv().start()
    await world.start(research=arxiv.settings)
    arxiv.refusals = [wait, 0]
    for bench in (await Bench.open(world), await Bench.open(world)):
        assert "asked us to wait" in await bench.is_refused("arxiv", paper_id="2401.00001")
    assert arxiv.refusals == [0]
    await arxiv.stop()
