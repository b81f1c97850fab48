"""Which numbers a draft asserts, and which of them the records support."""

import pytest

from core.research import prose
from tests.research.bench import OUTLINE, fill, metric


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## 3.1 Results\nAs Figure 12 and [14] show (Guo, 2017), ResNet-18 gets 0.93.", ["0.93"]),
        ("It falls 7% over 5 seeds in 2 ways, to 1e-3 (95% CI).", ["7%", "5 seeds", "1e-3"]),
        (
            "![a](f/0.5.png) 12,000 rows, 0.1-0.25\n# References\n1706.04599, p. 33",
            ["12,000", "0.1", "0.25"],
        ),
        ("误差为0.031，见图12。", ["0.031"]),
        (r"\includegraphics[width=0.8\linewidth]{a} 9.5\% \cite{x19}", ["9.5%"]),
        ("See the table. 76.3 is the best.", ["76.3"]),
        ("# 93.8% accuracy\n## 0.03 is enough\n## 3.12 Setup", ["93.8%", "0.03"]),
        ("这代表0.93，也代表95%，见表12", ["0.93", "95%"]),
        ("Fig. 12, Table 3.1 and Eq. (14).", []),
        ("In 2017 it took 2048 ms.", ["2048"]),
        (r"$3.2\times10^{-3}$, 3.2 × 10⁻³ and $10^{-4}$", ["3.2e-3", "3.2e-3", "1e-4"]),
        (
            r"$\mathbf{91.2}\pm0.3$\,\% or 0.5+/-0.1, $\approx0.7$",
            ["91.2", "0.3%", "0.5", "0.1", "0.7"],
        ),
        ("−0.3, $-$0.4, (–0.5), +0.6, -2\n- 0.7", ["-0.3", "-0.4", "-0.5", "+0.6", "-2", "0.7"]),
        (
            "5%-7%, 0.1--0.2, 0.3–0.4, 0.5 – 0.6",
            ["5%", "7%", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"],
        ),
        (
            "变化为－０．３，降低2个百分点，95%置信区间，共12，345",
            ["-0.3", "2个百分点", "12", "345"],
        ),
        (r"\begin{tabular}{p{2.5cm}} \cline{2-12} a &-0.1& 50{,}000\\[12pt]", ["-0.1", "50,000"]),
    ],
)
def test_the_numbers_that_a_draft_asserts(text, expected):
    assert [each.text for each in prose.numbers_in(text)] == expected


async def submits(bench, draft, kind="draft_checkpoint", **more):
    fill(bench.cwd, {"draft.md": draft})
    return await bench.tries(
        "submit_paper_bundle", package_type=kind, draft_path="draft.md", **more
    )


async def outlines(bench, *evidence):
    claims = [{"claim": "It differs.", "evidence": list(evidence)}]
    await bench.does("submit_paper_outline", mode="select", claims=claims, **OUTLINE)


async def test_signs_and_units_must_agree_with_the_records(bench):
    fill(bench.cwd, {"result.json": '{"acc": [0.801, 0.799], "reward": -12.5, "steps": 50000}'})
    metrics = [metric("acc", [0.801, 0.799], "higher"), metric("reward", -12.5, "higher")]
    await bench.does("confirm_baseline", baseline_id="b", protocol="11M weights", metrics=metrics)
    await bench.runs("mix", acc=[0.769, 0.767], reward=-14.25)
    await outlines(bench, "mix")
    right = r"""Accuracy falls by 3.2 points, or 4%, to $76.8\pm0.14$\%, in 50k steps and 2 seeds.
    | acc | 0.768 | −0.032 | $-3.2\times10^{-2}$ | The 95% interval is -0.038 to -0.026.
    奖励为－14.25，准确率下降3.2个百分点，训练5万步。It has 11M weights."""
    assert "No record" not in (await submits(bench, right)).text

    wrong = ["+0.032", "14.25", "-0.768", "4 points", "0.768%", "3.2e-3", "+4%", "0.8×", "60k"]
    said = (await submits(bench, "; ".join(wrong))).text
    assert [
        line[2:].partition(", in")[0] for line in said.splitlines() if line[:2] == "- "
    ] == wrong


async def test_the_agent_mends_a_review_packages_numbers_before_anyone_is_asked(world, bench, ann):
    await bench.confirms()
    await outlines(bench, "baseline")
    refused = await submits(bench, "It errs by 0.77.", "review_package")
    assert refused.failure and "Nothing was sent" in refused.text and "- 0.77, in" in refused.text
    await world.settle()
    assert not world.sql("SELECT id FROM questions") and not (bench.folder / "paper/sent").exists()

    await submits(bench, "It errs by 0.77.", "review_package", derivations={"0.77": "By eye"})
    assert "derived: 0.77" in (await ann.sees("Ready for review")).text


async def test_a_derivation_may_name_its_number_as_the_draft_does(bench, ann):
    await bench.confirms()
    await outlines(bench, "baseline")
    derivations = {"−5.91": "Paired t", "p = 0.004": "Paired t", "3.7-fold": "0.144 / 0.039"}
    draft = "It varies 3.7-fold less (t = −5.91, p = 0.004)."
    said = await submits(bench, draft, "review_package", derivations=derivations)
    assert "Give the same `derivations` with each later bundle" in said.text
    assert "derived: 3.7, -5.91, 0.004" in (await ann.sees("Ready for review")).text


async def confirms_three_seeds(bench):
    losses = [(0.37, 0.011), (0.52, 0.024), (0.64, 0.073)]
    for seed, (test, train) in enumerate(losses):
        fill(bench.cwd, {f"out/seed{seed}.json": f'{{"test_loss": {test}, "train_loss": {train}}}'})
    metrics = [metric("test_loss", [test for test, _ in losses], "lower", "out")]
    await bench.does("confirm_baseline", baseline_id="b", metrics=metrics, protocol="held out")
    await outlines(bench, "baseline")


async def test_a_draft_may_average_over_seeds_what_only_the_files_hold(bench):
    await confirms_three_seeds(bench)
    said = (await submits(bench, "The training loss is 0.036 ± 0.033, and not 0.046.")).text
    assert said.count("\n- ") == 1 and "- 0.046, in" in said


async def test_a_loss_does_not_pass_for_a_percentage(bench):
    await confirms_three_seeds(bench)
    said = (await submits(bench, "The loss is 0.37, a reduction of 37%.")).text
    assert said.count("\n- ") == 1 and "- 37%, in" in said


async def test_a_draft_may_quote_a_slices_own_control(bench):
    await bench.confirms()
    await bench.runs("line", mse=1, r2=0.9)
    plan = {"slice_id": "a", "question": "And so?", "plan": "Less data."}
    await bench.does("create_analysis_campaign", title="Less", goal="Check", slices=[plan])
    # This log has too many numbers for any of them to count merely by being in it.
    fill(bench.cwd, {"a.log": "".join(f"mse={n}.375\n" for n in range(400))})
    values = {"metrics": {"mse": 20.375}, "control_metrics": {"mse": 71.375}}
    await bench.does(
        "record_analysis_slice", slice_id="a", results="Yes.", evidence_paths=["a.log"], **values
    )
    await outlines(bench, "campaign-1/a")
    said = (await submits(bench, "From 71.375 to 20.375, and never 33.375.")).text
    assert said.count("\n- ") == 1 and "- 33.375, in" in said


async def test_a_retraction_reaches_a_sent_paper_that_quotes_the_run_without_citing_it(bench, ann):
    await bench.confirms()
    await bench.runs("leaky", mse=0.125, r2=0.9)
    await outlines(bench, "baseline")
    await submits(bench, "From 4.0 to 0.125.")
    said = await bench.does("retract", run_id="leaky", reason="A leak")
    assert "for these numbers: 0.125\n" in said
    assert "Bundle: none yet" in await bench.does("resolve_runtime_refs")


async def test_a_retraction_follows_a_chain_of_controls(bench):
    await bench.confirms()
    await bench.runs("leaky", mse=1, r2=0.9)
    slices = [{"slice_id": name, "question": "And so?", "plan": "Less."} for name in "abc"]
    await bench.does("create_analysis_campaign", title="Less", goal="Check", slices=slices)
    done = {"results": "Yes.", "metrics": {"mse": 1}, "evidence_paths": ["result.json"]}
    for name, control in {"a": "leaky", "b": "a", "c": "baseline"}.items():
        await bench.does("record_analysis_slice", slice_id=name, control=control, **done)
    said = await bench.does("retract", run_id="leaky", reason="A leak")
    assert "void too: campaign-1/a, campaign-1/b\n" in said
