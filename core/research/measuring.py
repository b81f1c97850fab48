"""Where a result's numbers come from: its jobs' own metrics, or files that bear them out."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from core.errors import Refusal
from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs import jobs, sweeps
from core.research import labels, result_files
from core.research.records import Direction, Measured
from core.research.result_files import Found
from core.store import Tx
from core.watch import comparison, loading, runs
from core.watch.variants import seed_of, variants

_MOST_JOBS = 1000
_END_BYTES = 2 << 20  # Of a larger file, this much of each end is read.


def find_jobs(tx: Tx, home: Home, quest_id: int, words: Iterable[str]) -> list[loading.Unread]:
    """Takes jobs as 7 or 7-9, and sweeps as s1."""
    found: dict[int, jobs.Job] = {}
    for word in words:
        if sweep := sweeps.number_in(word):
            some = jobs.of_sweep(tx, sweep)
        elif span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word):
            ids = range(int(span[1]), int(span[2] or span[1]) + 1)[:_MOST_JOBS]
            some = [job for number in ids if (job := jobs.get(tx, number))]
        else:
            some = []
        if not (some := [job for job in some if job.quest_id == quest_id]):
            raise Refusal(f"This quest has no job or sweep {word}. Give 7, 7-9 or s1.")
        if any(job.is_live for job in some):
            raise Refusal(f"{word} has not ended. Record it when it has.")
        found |= {job.id: job for job in some}
    return loading.unread(tx, home, list(found.values()))


def from_jobs(
    unread: Sequence[loading.Unread],
    names: Sequence[str],
    directions: Mapping[str, Direction],
    control: Mapping[str, Measured],
) -> tuple[dict[str, Measured], comparison.Comparison]:
    """The last values, by seed, of the setting that did best on the first of `names`, which is
    read on validation data where the jobs have it.

    A sweep often includes its control, which must not be recorded as beating or matching itself.
    """
    # A retracted result may be recorded again, rightly this time, from the same jobs.
    read = [run._replace(is_retracted=False) for run in loading.read_all(unread)]
    names = names or runs.notable(read)
    reported = list(dict.fromkeys(name for run in read for name in run.curves))
    if not (names := [name for name in names if name in reported]):
        raise Refusal(
            f"These jobs reported none of the metrics by name, only: {', '.join(reported) or '—'}. "
            "Print lines such as name=0.5, or give metrics and the files that hold them."
        )
    read = [_marked_if_diverged(run, names[0]) for run in read]
    way = {"lower": ["min"], "higher": ["max"]}.get(directions.get(names[0], ""), [])
    table = comparison.compare(read, [*comparison.for_choosing(read, names), *way])
    if not table.ranked:
        raise Refusal(f"None of these jobs finished with a value.\n{table.table().en}")
    shared = [name for name in names if name in control]
    others = [
        row
        for row in table.rows
        if not shared or any(sorted(row.values(n)) != sorted(control[n].seeds) for n in shared)
    ]
    if table._replace(rows=others).ranked:
        table = table._replace(rows=others)
    best = table.ranked[0]
    sound = (name for name in names if is_sound(best, name))
    return {name: of_row(table, best, name) for name in sound}, table


def of_row(table: comparison.Comparison, row: comparison.Row, name: str) -> Measured:
    scored = [run for run in row.runs if name in run.curves]
    ids = [seed_of(run.job.command) for run in scored]
    lost = (seed_of(run.job.command) for run in _same_setting(table, row))
    return Measured(
        seeds=row.values(name),
        seed_ids=ids if all(ids) else [],
        lost_seeds=sorted({seed for seed in lost if seed and seed not in ids}),
    )


def settings(table: comparison.Comparison) -> list[comparison.Row]:
    """Its rows, less those that are only the lost seeds of a setting that has a result."""
    covered = {run.job.id for row in table.ranked for run in _same_setting(table, row)}
    return [row for row in table.rows if row in table.ranked or row.runs[0].job.id not in covered]


def _marked_if_diverged(run: runs.Run, primary: str) -> runs.Run:
    """One seed's NaN must not take the other seeds' values with it."""
    if primary in run.curves and not math.isfinite(run.curves[primary].ys[-1]):
        return run._replace(job=run.job._replace(diverged=True))
    return run


def _same_setting(table: comparison.Comparison, row: comparison.Row) -> list[runs.Run]:
    """The row's runs, and those of its setting that have no result."""
    unranked = table.rows[len(table.ranked) :]
    every = [*row.runs, *(run for other in unranked for run in other.runs)]
    found = variants([run.job.command for run in every])
    return [run for run, v in zip(every, found, strict=True) if v.settings == found[0].settings]


def is_sound(row: comparison.Row, name: str) -> bool:
    return math.isfinite(row.mean(name))


def read(boundary: Boundary, paths: Iterable[str]) -> list[Found]:
    """Blocks. The numbers in files that are named from the quest's folder."""
    found = []
    for path in dict.fromkeys(paths):
        with boundary.open(boundary.folder / path) as file:
            data = file.read(2 * _END_BYTES)
            if file.read(1):
                file.seek(-_END_BYTES, 2)
                data = data[:_END_BYTES].rpartition(b"\n")[0] + b"\n" + file.read()
        if b"\0" not in data[:8192]:
            found += result_files.read(path, data.decode("utf-8-sig", "replace"))
    return found


def in_other_units(values: Mapping[str, Measured], control: Mapping[str, Measured]) -> list[str]:
    """The metrics that seem to be a percentage on one side and a fraction on the other."""
    shares = (name for name in values if name in control and labels.is_share(name))
    sizes = {name: sorted((values[name].mean, control[name].mean)) for name in shares}
    return [name for name, (low, high) in sizes.items() if 0 < low <= 1 < high and high > 30 * low]
