"""The chart of a job's metrics, and that of several jobs overlaid."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from core.charts import Chart, Line, Lines, Points
from core.files.boundary import Boundary
from core.jobs.jobs import Job
from core.secrets import redact
from core.text import headline
from core.text.language import Language, Phrase, join
from core.watch import metrics, retractions, runs
from core.watch.comparison import DEFAULTS, OUTCOMES, Comparison, Row, compare
from core.watch.metrics import Curve
from core.watch.runs import Run

MOST_PANELS, USUAL_PANELS = 6, 3
MOST_COLOURS = 10

TITLE = Phrase("Job {id}: {command}", "作业 {id}：{command}")
STEP, EPOCH, PLACE = Phrase("step", "步数"), Phrase("epoch", "轮次"), Phrase("report", "记录序号")
RUNS = Phrase("{count} runs", "{count} 次运行")
BEST_OF = Phrase("The best {count} of {all} runs", "{all} 次运行中最好的 {count} 次")


def chart(
    job: Job,
    boundary: Boundary,
    checkpoint: str | None,
    wanted: Sequence[str],
    language: Language,
    *,
    quick: bool = False,
) -> Chart:
    """Blocks, to read what is newer than the checkpoint. `quick` leaves a backlog unread."""
    (run,) = retractions.mark([runs.read(job, boundary, checkpoint, quick=quick)], boundary)
    return _single(run, wanted, language)


def of_runs(some: Sequence[Run], wanted: Sequence[str], language: Language) -> Chart:
    if len(some) == 1:
        return _single(some[0], wanted, language)
    return overlay(compare(some, wanted), language)


def file_name(some: Sequence[Run]) -> str:
    return f"job-{some[0].job.id}.png" if len(some) == 1 else "runs.png"


def _single(run: Run, wanted: Sequence[str], language: Language) -> Chart:
    job = run.job
    families: defaultdict[str, dict[str, Curve]] = defaultdict(dict)
    for name in runs.chosen([run], wanted):
        families[metrics.family(name)][name] = run.curves[name]
    panels = [_panel(title, curves, run) for title, curves in families.items()]
    title = TITLE(id=job.id, command=headline(redact(job.command), 60))
    return Chart(title, panels[: MOST_PANELS if wanted else USUAL_PANELS], language)


def overlay(comparison: Comparison, language: Language) -> Chart:
    """A panel for each metric, and a colour for each row of the table, which its seeds share."""
    every = [run for row in comparison.rows for run in row.runs]
    runs.chosen(every, comparison.names)  # Refuses if there is nothing to draw.
    drawable = [row for row in comparison.rows if any(map(row.values, comparison.names))]
    if len(drawable) == 1:  # With one setting, the seeds are what there is to tell apart.
        drawable = drawable[0].seeds()
    rows = drawable[:MOST_COLOURS]
    count, total = (sum(len(row.runs) for row in some) for some in (rows, drawable))
    title = (RUNS if count == total else BEST_OF)(count=count, all=total)
    panels = [_overlaid(name, rows) for name in comparison.names]
    return Chart(title, [panel for panel in panels if panel], language)


def _overlaid(name: str, rows: Sequence[Row]) -> Lines | Points | None:
    shown = [(n, run) for n, row in enumerate(rows) for run in row.runs if name in run.curves]
    labels = [_label(row) for row in rows]
    if not shown:
        return None
    if all(run.curves[name].count == 1 for _, run in shown):  # A final score has no curve.
        means = [(label, row.mean(name)) for label, row in zip(labels, rows, strict=True)]
        return Points(name, means, [row.spread(name) for row in rows])
    axes = {_axis(run) if run.curves[name].has_steps else PLACE for _, run in shown}
    axis = axes.pop() if len(axes) == 1 else PLACE
    curves = [(n, run.curves[name]) for n, run in shown]
    lines = [Line(labels[n], c.places if axis == PLACE else c.xs, c.ys, n) for n, c in curves]
    return Lines(name, lines, axis)


def _label(row: Row) -> Phrase:
    void = OUTCOMES[row.outcome] if row.outcome == "retracted" else None
    return join([f"{row.ids}:", void, row.label or DEFAULTS], " ")


def _axis(run: Run) -> Phrase:
    return STEP if run.analysis.pace.step is not None else EPOCH


def _panel(title: str, curves: dict[str, Curve], run: Run) -> Lines:
    has_steps = all(curve.has_steps for curve in curves.values())
    lines = [Line(name, c.xs if has_steps else c.places, c.ys) for name, c in curves.items()]
    bad = [
        x for line in lines for x, y in zip(line.xs, line.ys, strict=True) if not math.isfinite(y)
    ]
    marks = [("NaN / inf", min(bad))] if bad else []
    named = title if len(lines) > 1 else lines[0].label
    if run.is_retracted:  # The console shows the lines' labels, and a picture the panel's title.
        named = join([named, OUTCOMES["retracted"]], " · ")
        lines = [replace(x, label=join([x.label, OUTCOMES["retracted"]], " · ")) for x in lines]
    return Lines(named, lines, _axis(run) if has_steps else PLACE, marks=marks)
