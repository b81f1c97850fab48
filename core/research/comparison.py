"""How a result stands against its reference, and how that is put in words. Pure functions."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from core.research import differences
from core.research.differences import Difference
from core.research.records import (
    Baseline,
    Comparison,
    Direction,
    Measured,
    Result,
    Verdict,
    bullets,
)
from core.text.language import Phrase, Text, join

VERDICTS = {
    "better": Phrase("better", "更好"),
    "worse": Phrase("worse", "更差"),
    "same": Phrase("the same", "持平"),
    "within noise": Phrase("within noise", "在噪声范围内"),
}
DIRECTIONS = {
    "higher": Phrase("higher is better", "越高越好"),
    "lower": Phrase("lower is better", "越低越好"),
}
AGAINST = Phrase(
    "{metric} {value} vs {reference} ({change})", "{metric} {value}，对比 {reference}（{change}）"
)
SPREAD = Phrase("± is the standard deviation over {n} seeds.", "± 为 {n} 个种子间的标准差。")
PAIRED = Phrase(
    "± is the standard deviation over seeds ({n} vs {m}). Differences are paired on {pairs} "
    "shared seeds.",
    "± 为种子间的标准差（{n} 个对 {m} 个）。差值按 {pairs} 个共同种子配对。",
)
UNPAIRED = Phrase(
    "± is the standard deviation over seeds ({n} vs {m}), which are not paired.",
    "± 为种子间的标准差（{n} 个对 {m} 个），未配对。",
)
INTERVAL = Phrase("95% interval {low} to {high}", "95% 区间 {low} 至 {high}")
LOST = Phrase(
    "Seeds that failed or diverged are left out, which flatters it: {seeds}",
    "失败或发散的种子未计入，因此偏乐观：{seeds}",
)
IDENTICAL = Phrase(
    "Every value equals the control's. Check that the change ran, and that this is its output.",
    "所有数值都与对照完全相同。请确认改动确实生效，且这是它的输出。",
)
NO_SPREAD = Phrase(
    "One seed each, so any difference may be noise.", "双方各只有一个种子，差异可能只是噪声。"
)
DERIVED = Phrase(
    "{metric} is not in its evidence, so it is unchecked: {how}",
    "{metric} 不在证据文件中，未经核对：{how}",
)
BEST_OF = Phrase(
    "The best of {count} settings, which flatters it: {label}",
    "这是 {count} 组设置中最好的一组，因此偏乐观：{label}",
)
CHOSEN = Phrase(
    "Chosen from {count} settings by {metric}: {label}",
    "按 {metric} 从 {count} 组设置中选出：{label}",
)


def compare(
    values: Mapping[str, Measured],
    reference: Mapping[str, Measured],
    directions: Mapping[str, Direction],
) -> list[Comparison]:
    """In the reference's order, so that the primary metric comes first."""
    return [
        _compared(metric, values[metric], reference.get(metric), directions.get(metric))
        for metric in {**reference, **values}
        if metric in values
    ]


def best(runs: Sequence[Result], primary: str, directions: Mapping[str, Direction]) -> str:
    """By the primary metric, or else by the first that has a direction. Without one, none is."""
    names = (each.metric for run in runs for each in run.comparisons if each.metric in directions)
    primary = primary or next(names, "")
    means = {run.id: value.mean for run in runs if (value := run.measurements.get(primary))}
    choose = max if directions.get(primary) == "higher" else min
    return choose(means, key=means.__getitem__, default="")


def figure(measured: Measured) -> str:
    if (spread := measured.spread) is None:
        return f"{measured.mean:.6g}"
    return f"{measured.mean:.4g} ± {float(f'{spread:.2g}'):g}"


def mismatches(
    baseline: Baseline,
    values: Collection[str],
    directions: Mapping[str, str],
    scope: str,
    protocol: str,
) -> list[str]:
    """Why a run cannot be compared with the baseline."""
    found = [f"the metric {name!r} is missing" for name in baseline.values if name not in values]
    found += [
        f"for {metric.name!r}, {metric.direction} is better"
        for metric in baseline.metrics
        if directions.get(metric.name, metric.direction) != metric.direction
    ]
    if scope != baseline.dataset_scope:
        found.append(f"its dataset_scope is {baseline.dataset_scope}, not {scope}")
    if protocol and protocol.casefold().split() != baseline.protocol.casefold().split():
        found.append(f"its protocol is {baseline.protocol!r}")
    return found


def lines(comparisons: Sequence[Comparison]) -> Phrase:
    """A line for each metric, and then how far they can be trusted."""
    derived = (DERIVED(metric=c.metric, how=c.derivation) for c in comparisons if c.derivation)
    notes = [*map(_seeds, comparisons[:1]), lost([each.measured for each in comparisons])]
    return join([*map(_line, comparisons), *notes, _identical(comparisons), *derived])


def lost(measurements: Iterable[Measured]) -> Phrase | None:
    seeds = dict.fromkeys(seed for each in measurements for seed in each.lost_seeds)
    return LOST(seeds=", ".join(seeds)) if seeds else None


def of_result(result: Result, most: int | None = None) -> Phrase:
    count, label = len(result.settings), next(iter(result.settings), "")
    how = CHOSEN if result.chosen_by else BEST_OF
    chosen = how(count=count, metric=result.chosen_by, label=label) if count > 1 else None
    return join([lines(result.comparisons[:most]), chosen])


def settings(result: Result) -> str:
    return bullets(
        f"{label}: {', '.join(f'{name} {figure(each)}' for name, each in values.items()) or '—'}"
        for label, values in result.settings.items()
    )


def on_one_line(comparisons: Sequence[Comparison]) -> str:
    return "; ".join(lines(comparisons).en.splitlines())


def as_list(comparisons: Sequence[Comparison]) -> str:
    details = [
        f"{each.metric} by seed: {_by_seed(each.measured)}"
        for each in comparisons
        if len(each.seeds) > 1
    ]
    return bullets([*lines(comparisons).en.splitlines(), *details])


def _by_seed(measured: Measured) -> str:
    named = [f"{value:.6g} (seed {seed})" for seed, value in measured.by_seed.items()]
    return ", ".join(named or (f"{value:.6g}" for value in measured.seeds))


def _compared(
    metric: str, value: Measured, before: Measured | None, direction: Direction | None
) -> Comparison:
    difference = differences.between(value, before) if before else Difference(0, None)
    return Comparison(
        metric=metric,
        value=value.mean,
        direction=direction,
        reference=before.mean if before else None,
        reference_seeds=before.seeds if before else [],
        change=difference.mean,
        margin=difference.margin,
        pairs=difference.pairs,
        verdict=_verdict(difference, before, direction) if before else None,
        **value.model_dump(),
    )


def _verdict(change: Difference, before: Measured, direction: Direction | None) -> Verdict | None:
    if change.margin and abs(change.mean) <= change.margin:
        return "within noise"
    if math.isclose(before.mean + change.mean, before.mean):
        return "same"
    if direction is None:
        return None
    return "better" if (change.mean > 0) == (direction == "higher") else "worse"


def _line(each: Comparison) -> Text:
    if not (control := each.control):
        return f"{each.metric} {figure(each.measured)}"
    change = join([f"{each.change:+.4g}", VERDICTS.get(each.verdict or "")], ", ")
    if ends := each.interval:
        change = join([change, INTERVAL(low=f"{ends[0]:+.3g}", high=f"{ends[1]:+.3g}")], "; ")
    value, reference = figure(each.measured), figure(control)
    return AGAINST(metric=each.metric, value=value, reference=reference, change=change)


def _seeds(each: Comparison) -> Phrase | None:
    n = len(each.measured.seeds)
    if not each.control:
        return SPREAD(n=n) if n > 1 else None
    m = len(each.control.seeds)
    if each.pairs:
        return PAIRED(n=n, m=m, pairs=each.pairs)
    return NO_SPREAD if n == m == 1 else UNPAIRED(n=n, m=m)


def _identical(comparisons: Sequence[Comparison]) -> Phrase | None:
    same = [sorted(c.seeds) == sorted(c.reference_seeds) for c in comparisons if c.reference_seeds]
    return IDENTICAL if same and all(same) else None
