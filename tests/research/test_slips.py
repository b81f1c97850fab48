"""What a careless agent does when it records a result."""

from tests.research.bench import RUN, fill, metric

SEEDS = "method,seed,acc\nbaseline,1,0.70\nbaseline,2,0.80\nmix,1,0.71\nmix,2,0.811\n"


async def confirms(bench):
    fill(bench.cwd, {"all.csv": SEEDS})
    metrics = [metric("acc", [0.7, 0.8], "higher", "all.csv")]
    await bench.does("confirm_baseline", baseline_id="b", protocol="p", metrics=metrics)


def run(acc, path, **more):
    return RUN | {"run_id": "mix", "metrics": {"acc": acc}, "evidence_paths": [path]} | more


async def test_a_folder_of_seeds_is_evidence_and_they_are_paired(bench):
    await confirms(bench)
    fill(bench.cwd, {"out/seed2.json": '{"acc": 0.811}', "out/seed1.json": '{"acc": 0.71}'})
    (bench.cwd / "empty").mkdir()
    assert "does not hold" in await bench.is_refused("record_main_experiment", **run(0.71, "empty"))
    assert "seeds 1, 2" in await bench.is_refused("record_main_experiment", **run(0.811, "out"))
    said = await bench.does("record_main_experiment", **run([0.811, 0.71], "out"))
    assert "(+0.0105, better; 95% interval +0.00415 to +0.0169)" in said
    kept = bench.folder / "experiments/main/mix/files"
    assert sorted(path.name for path in kept.iterdir()) == ["seed1.json", "seed2.json"]


async def test_a_percentage_is_not_compared_with_a_fraction(bench):
    await confirms(bench)
    fill(bench.cwd, {"a.log": "acc: 76.1%", "b.log": "acc: 76.1"})
    for path in ("a.log", "b.log"):
        said = await bench.is_refused("record_main_experiment", **run(76.1, path))
        assert "a percentage beside a fraction" in said
    assert "says 76.1" in await bench.is_refused("record_main_experiment", **run(0.761, "b.log"))
    assert "acc 0.761 vs 0.75" in await bench.does("record_main_experiment", **run(0.761, "a.log"))


async def test_a_run_and_its_control_cannot_be_swapped(bench):
    await confirms(bench)
    said = await bench.is_refused("record_main_experiment", **run([0.7, 0.8], "all.csv"))
    assert "has 0.7 under “baseline / acc”" in said
    await bench.does("record_main_experiment", **run([0.71, 0.811], "all.csv"))
    plan = {"slice_id": "a", "question": "And so?", "plan": "Less data."}
    await bench.does("create_analysis_campaign", title="Less", goal="Check", slices=[plan])
    mix, plain = {"acc": [0.71, 0.811]}, {"acc": [0.7, 0.8]}
    done = {"slice_id": "a", "results": "Yes.", "evidence_paths": ["all.csv"]}
    await bench.is_refused("record_analysis_slice", metrics=plain, control_metrics=mix, **done)
    said = await bench.does("record_analysis_slice", metrics=mix, control_metrics=plain, **done)
    assert "paired on 2 shared seeds" in said
