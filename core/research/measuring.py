"""Where a result's numbers come from: its jobs' own metrics, or files that bear them out."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from core.errors import Refusal
from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs import jobs, sweeps
from core.research import numbers
from core.research.numbers import Found
from core.research.records import Direction, Given, Measured, bullets
from core.store import Tx
from core.watch import comparison, loading, runs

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
    return {name: Measured(seeds=best.values(name)) for name in sound}, table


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
            found += numbers.in_file(Path(path).name, data.decode("utf-8-sig", "replace"))
    return found


def check(
    given: Mapping[str, Given], found: Sequence[Found], derivations: Mapping[str, str]
) -> dict[str, Measured]:
    """Each value as its evidence has it. One that is not there needs a derivation."""
    measured, problems = {}, []
    labelled = {name: numbers.named(found, name) for name in given}
    of_others = {value for values in labelled.values() for value in values}
    unclaimed = [each.value for each in found if each.value not in of_others]
    for name, value in given.items():
        seeds = value if isinstance(value, list) else [value]
        if exact := _take(seeds, labelled[name] or unclaimed):
            measured[name] = Measured(seeds=exact)
        elif derivation := derivations.get(name, "").strip():
            measured[name] = Measured(seeds=seeds, derivation=derivation)
        else:
            problems.append(f"{name} {value}: {_instead(labelled[name])}")
    if problems:
        raise Refusal(
            f"Not recorded, as these numbers are not in the evidence:\n{bullets(problems)}\n"
            "Copy them from the files, with a list for several seeds. For one that you computed, "
            "say how in `derivations`, which the user is shown."
        )
    return measured


def _take(seeds: Sequence[float], values: Sequence[float]) -> list[float]:
    """Each value stands for one seed only, or a repeated number would pass for a lack of noise."""
    left, taken = list(values), []
    for seed in seeds:
        if (value := numbers.closest(seed, left)) is None:
            return []
        left.remove(value)
        taken.append(value)
    return taken


def _instead(values: Sequence[float]) -> str:
    if not values:
        return "the evidence has no such number"
    mean = f" (mean {statistics.fmean(values):.6g})" if 1 < len(values) <= 8 else ""
    shown = ", ".join(f"{value:.6g}" for value in values[-8:])
    return f"the evidence says {'…, ' * (len(values) > 8)}{shown}{mean}"
