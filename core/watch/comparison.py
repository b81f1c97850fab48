"""Several runs side by side: what differed, what came out, and which did best. It does no I/O."""

import itertools
import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from core.jobs.jobs import JobState
from core.secrets import redact
from core.text import headline
from core.text.language import Phrase, join
from core.watch import metrics
from core.watch.metrics import Rank
from core.watch.runs import Run, chosen, notable
from core.watch.variants import Variant, shortened, variants

MOST_RUNS = 100
USUAL_METRICS, MOST_METRICS, MOST_SETTINGS = 2, 6, 6

Outcome = Literal["finished", "running", "waiting", "diverged", "failed", "stopped", "retracted"]

HIGHEST = Phrase("By last {name}, highest first", "按最后的 {name} 从高到低")
LOWEST = Phrase("By last {name}, lowest first", "按最后的 {name} 从低到高")
SPREAD = Phrase("± is the standard deviation over seeds.", "± 为不同种子间的标准差。")
JOB, JOBS = Phrase("job {ids}", "作业 {ids}"), Phrase("jobs {ids}", "作业 {ids}")
SEEDS = Phrase("{count} seeds", "{count} 个种子")
DEFAULTS = Phrase("defaults", "默认设置")
MORE = Phrase("…and {count} more.", "……另有 {count} 项。")
OUTCOMES: dict[Outcome, Phrase | None] = {  # In the order in which they are listed.
    "finished": None,
    "running": Phrase("running", "运行中"),
    "waiting": Phrase("not started", "尚未开始"),
    "diverged": Phrase("diverged", "已发散"),
    "failed": Phrase("failed", "失败"),
    "stopped": Phrase("stopped early", "提前终止"),
    "retracted": Phrase("retracted", "已撤回"),
}


class Row(NamedTuple):
    """One run, or several that differ only in their seeds and ended alike."""

    runs: list[Run]
    label: str  # What sets it apart. It is empty if the others only add to its command.
    outcome: Outcome

    @property
    def ids(self) -> str:
        return spans(run.job.id for run in self.runs)

    def seeds(self) -> list["Row"]:
        """A row for each of its runs."""
        pairs = zip(self.runs, variants([run.job.command for run in self.runs]), strict=True)
        return [Row([run], variant.seed or self.label, self.outcome) for run, variant in pairs]

    def values(self, name: str) -> list[float]:
        return [run.curves[name].ys[-1] for run in self.runs if name in run.curves]

    def mean(self, name: str) -> float:
        return sum(values) / len(values) if (values := self.values(name)) else math.nan

    def spread(self, name: str) -> float | None:
        values = self.values(name)
        is_known = len(values) > 1 and all(map(math.isfinite, values))
        return statistics.stdev(values) if is_known else None

    def figure(self, name: str) -> str | None:
        if not (count := len(self.values(name))):
            return None
        spread = "" if (sd := self.spread(name)) is None else f" ± {float(f'{sd:.2g}'):g}"
        of_some = f" (n={count})" if count < len(self.runs) else ""
        return f"{metrics.figure(self.mean(name))}{spread}{of_some}"

    def heading(self) -> Phrase:
        several = len(self.runs) > 1
        seeds = SEEDS(count=len(self.runs)) if several else None
        which = (JOBS if several else JOB)(ids=self.ids)
        return join([self.label or DEFAULTS, seeds, which, OUTCOMES[self.outcome]], " · ")

    def results(self, names: Sequence[str]) -> str:
        return " · ".join(f"{name} {shown}" for name in names if (shown := self.figure(name)))


class Comparison(NamedTuple):
    rows: list[Row]  # The best first.
    names: list[str]  # The metrics shown. The first ranks the rows.
    is_lower_better: bool

    @property
    def ranked(self) -> list[Row]:
        """A run that is unfinished, or went wrong, is not measured against those that finished."""
        done = [row for row in self.rows if row.outcome == "finished"]
        return [row for row in done if self.names and math.isfinite(row.mean(self.names[0]))]

    @property
    def order(self) -> Phrase | None:
        phrase = LOWEST if self.is_lower_better else HIGHEST
        return phrase(name=self.names[0]) if self.names else None

    def table(self, most: int = MOST_RUNS) -> Phrase:
        """Two short lines for each row, since a phone's font and width would break up columns."""
        lines, ranked = [], len(self.ranked)
        for place, row in enumerate(self.rows[:most], 1):
            results = row.results(self.names)
            heading = join([f"{place}." if place <= ranked else "•", row.heading()], " ")
            lines.append(join([heading, results and f"    {results}"]))
        if len(self.rows) == 1 and len(self.rows[0].runs) > 1:  # Only the seeds differed.
            for seed in self.rows[0].seeds()[:most]:
                lines.append(join(["•", seed.heading(), "–", seed.results(self.names)], " "))
        more = MORE(count=len(self.rows) - most) if len(self.rows) > most else None
        has_spread = any("±" in row.results(self.names) for row in self.rows[:most])
        return join([self.order, *lines, more, SPREAD if has_spread else None])


def compare(runs: Sequence[Run], wanted: Sequence[str] = ()) -> Comparison:
    """`wanted` names metrics, and "min" or "max" among them says which way is better."""
    ways = [word for word in wanted if word in ("min", "max")]
    if words := [word for word in wanted if word not in ways]:
        by_word = (_telling_first(runs, chosen(runs, [word]), word) for word in words)
        names = list(dict.fromkeys(itertools.chain(*by_word)))[:MOST_METRICS]
    else:
        judged = (run for run in runs if run.analysis.primary)  # A research quest's own metric.
        primary = next((name for run in judged for name in notable([run])), "")
        names = for_choosing(runs, _telling_first(runs, notable(runs), primary))[:USUAL_METRICS]
    is_lower = ways[-1] == "min" if ways else bool(names) and _is_lower_better(runs, names[0])

    def standing(row: Row) -> tuple[int, float]:
        mean = row.mean(names[0]) if names else math.nan
        score = (mean if is_lower else -mean) if math.isfinite(mean) else math.inf
        return list(OUTCOMES).index(row.outcome), score

    return Comparison(sorted(_rows(runs), key=standing), names, is_lower)


def for_choosing(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """If the first metric is of the test set, put the same metric on validation data before it.

    A setting that is chosen by its test score has a score that is too good.
    """
    if not (names and metrics.is_of_test_set(names[0])):
        return list(names)
    scored = [run.curves for run in runs if names[0] in run.curves]
    on_validation = [
        name
        for name in (scored[0] if scored else ())
        if metrics.is_held_out(name)
        and not metrics.is_of_test_set(name)
        and metrics.family(name) == metrics.family(names[0])
        and all(name in curves for curves in scored)
    ]
    return list(dict.fromkeys([*on_validation[:1], *names]))


def spans(numbers: Iterable[int]) -> str:
    """Such as "3, 6-9"."""
    grouped = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    found = [[number for _, number in span] for _, span in grouped]
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in found)


def outcome(run: Run) -> Outcome:
    job, losses = run.job, (c for name, c in run.curves.items() if metrics.rank(name) == Rank.LOSS)
    if job.diverged or any(not math.isfinite(curve.ys[-1]) for curve in losses):
        return "diverged"
    if job.state in (JobState.RUNNING, JobState.UNKNOWN):
        return "running"
    if job.is_live:
        return "waiting"
    if job.seems_finished:
        return "finished"
    return "failed" if job.state == JobState.EXITED else "stopped"


def _row_outcome(run: Run) -> Outcome:
    return "retracted" if run.is_retracted else outcome(run)


def _rows(runs: Sequence[Run]) -> list[Row]:
    """A seed that comes again is another attempt, perhaps on other code, and starts a new row."""
    groups: defaultdict[object, list[tuple[Run, Variant]]] = defaultdict(list)
    attempts: Counter[object] = Counter()
    found = variants([run.job.command for run in runs])
    for run, variant in zip(runs, found, strict=True):
        kind = run.job.quest_id, variant.settings, _row_outcome(run)
        attempts[kind, variant.seed] += 1
        groups[kind, attempts[kind, variant.seed]].append((run, variant))
    has_settings = any(variant.settings for variant in found)
    rows, names = [], Counter(run.job.name for run in runs)
    for members in groups.values():
        run, variant = members[0]
        parts = [*variant.settings]
        if len(members) == 1:
            parts += filter(None, [variant.seed, *(() if has_settings else variant.incidental)])
        label = " ".join(map(shortened, parts[:MOST_SETTINGS])) + " …" * (
            len(parts) > MOST_SETTINGS
        )
        if run.job.name and len(members) == 1 and names[run.job.name] == 1:
            label = f"{run.job.name} {label}".rstrip()
        if not label and not has_settings:
            program = re.sub(r"^[/~.]\S*/", "", run.job.command.partition(" -")[0])
            label = headline(redact(program), 40)
        rows.append(Row([run for run, _ in members], label, _row_outcome(run)))
    return rows


def _telling_first(runs: Sequence[Run], names: list[str], asked: str = "") -> list[str]:
    """Held-out results before training ones, and validation before the test set."""
    counts = Counter(name for run in runs for name in run.curves)
    most = max((counts[name] for name in names), default=0)

    def weight(name: str) -> tuple[object, ...]:
        rank, is_seen = metrics.rank(name), not metrics.is_held_out(name)
        is_rare, is_other = counts[name] * 2 < most, name.lower() != asked.lower()
        return (
            is_other,
            is_rare,
            rank > Rank.UNKNOWN,
            is_seen,
            rank != Rank.SCORE,
            rank,
            metrics.is_of_test_set(name),
        )

    return sorted(names, key=weight)


def _is_lower_better(runs: Sequence[Run], name: str) -> bool:
    return metrics.is_lower_better(name, [run.curves[name] for run in runs if name in run.curves])
