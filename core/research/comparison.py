"""How a result stands against its reference, and how that is put in words. Pure functions."""

import math
from collections.abc import Collection, Mapping, Sequence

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
SPREADS = Phrase(
    "± is the standard deviation over seeds ({n} vs {m}).",
    "± 为种子间的标准差（{n} 个对 {m} 个）。",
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

# Student's t at 97.5%, for 1 to 10 degrees of freedom.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


def compare(
    values: Mapping[str, Measured],
    reference: Mapping[str, Measured],
    directions: Mapping[str, Direction],
) -> list[Comparison]:
    """In the reference's order, so that the primary metric comes first."""
    compared = []
    for metric in (name for name in {**reference, **values} if name in values):
        value, before, direction = values[metric], reference.get(metric), directions.get(metric)
        compared.append(
            Comparison(
                metric=metric,
                value=value.mean,
                seeds=value.seeds,
                derivation=value.derivation,
                direction=direction,
                reference=before.mean if before else None,
                reference_seeds=before.seeds if before else [],
                margin=margin(value, before) if before else None,
                verdict=_verdict(value, before, direction) if before else None,
            )
        )
    return compared


def margin(a: Measured, b: Measured) -> float | None:
    """Half of Welch's 95% interval. A side with one seed is taken to vary as the other does."""
    n, m = len(a.seeds), len(b.seeds)
    if n == m == 1:
        return None
    of_a = ((a if n > 1 else b).spread or 0) / math.sqrt(n)
    of_b = ((b if m > 1 else a).spread or 0) / math.sqrt(m)
    if not (error := math.hypot(of_a, of_b)):
        return 0
    freedom = max(n, m) - 1
    if min(n, m) > 1:
        freedom = round(1 / ((of_a / error) ** 4 / (n - 1) + (of_b / error) ** 4 / (m - 1)))
    return error * (_T[freedom - 1] if freedom <= len(_T) else 1.96 + 2.65 / freedom)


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
    return join([*map(_line, comparisons), *map(_seeds, comparisons[:1]), *derived])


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
        f"{each.metric} by seed: {', '.join(f'{seed:.6g}' for seed in each.seeds)}"
        + (f"; 95% interval of the difference ± {each.margin:.3g}" if each.margin else "")
        for each in comparisons
        if len(each.seeds) > 1
    ]
    return bullets([*lines(comparisons).en.splitlines(), *details])


def _verdict(value: Measured, before: Measured, direction: Direction | None) -> Verdict | None:
    noise, change = margin(value, before), value.mean - before.mean
    if noise and abs(change) <= noise:
        return "within noise"
    if math.isclose(value.mean, before.mean):
        return "same"
    if direction is None:
        return None
    return "better" if (change > 0) == (direction == "higher") else "worse"


def _line(each: Comparison) -> Text:
    if not (control := each.control):
        return f"{each.metric} {figure(each.measured)}"
    change = join([f"{each.value - control.mean:+.4g}", VERDICTS.get(each.verdict or "")], ", ")
    value, reference = figure(each.measured), figure(control)
    return AGAINST(metric=each.metric, value=value, reference=reference, change=change)


def _seeds(each: Comparison) -> Phrase | None:
    n = len(each.measured.seeds)
    if not each.control:
        return SPREAD(n=n) if n > 1 else None
    m = len(each.control.seeds)
    return NO_SPREAD if n == m == 1 else SPREADS(n=n, m=m)
