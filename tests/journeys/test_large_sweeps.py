"""A sweep with more runs than a comparison or a report takes of other jobs."""


async def test_a_sweep_is_ranked_whole_however_many_runs_it_has(world, ann, monkeypatch):
    monkeypatch.setattr("core.watch.comparison.MOST_RUNS", 3)
    monkeypatch.setattr("core.watch.report.MOST_JOBS", 3)
    await ann.asks("/sweep echo step=1 loss=0.{1..5}", "5 finished")
    for typed in ("/compare", "/compare s1", "/report"):
        best = (await ann.asks(typed, "lowest first")).text.partition("\n1. ")[2]
        assert " job 1\n" in best.partition("\n2. ")[0], typed
    report = (await ann.asks("/report")).text
    assert "5 finished, 0 failed" in report and "All of them: /compare s1" in report
    await ann.asks("/compare 1-5", "At most 3")
