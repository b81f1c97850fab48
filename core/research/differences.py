"""The difference between two measurements, and its 95% interval. Pure functions."""

import math
import statistics
from typing import NamedTuple

from core.research.records import Measured

_STRIPS, _REFINEMENTS = 200, 6  # Enough for five digits of Student's t.


class Difference(NamedTuple):
    mean: float
    margin: float | None  # Half of the interval. One seed each gives none.
    pairs: int = 0


def between(run: Measured, control: Measured) -> Difference:
    """Paired where most of each side's seeds are shared, and otherwise Welch's.

    Only the seeds' names choose the test. Choosing by the outcome would give noise two chances.
    """
    ours, theirs = run.by_seed, control.by_seed
    changes = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
    if (pairs := len(changes)) < 2 or 2 * pairs <= max(len(ours), len(theirs)):
        return Difference(run.mean - control.mean, _unpaired_margin(run, control))
    error = statistics.stdev(changes) / math.sqrt(pairs)
    return Difference(statistics.mean(changes), error * _critical_t(pairs - 1), pairs)


def _unpaired_margin(a: Measured, b: Measured) -> float | None:
    """A side with one seed is taken to vary as the other does."""
    n, m = len(a.seeds), len(b.seeds)
    if n == m == 1:
        return None
    of_a = ((a if n > 1 else b).spread or 0) / math.sqrt(n)
    of_b = ((b if m > 1 else a).spread or 0) / math.sqrt(m)
    if not (error := math.hypot(of_a, of_b)):
        return 0
    if min(n, m) == 1:
        return error * _critical_t(max(n, m) - 1)
    freedom = 1 / ((of_a / error) ** 4 / (n - 1) + (of_b / error) ** 4 / (m - 1))
    return error * _critical_t(freedom)


def _critical_t(freedom: float) -> float:
    """Student's t at 97.5%, by Newton's method on the angle whose tangent is t / √freedom."""
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)

    def density(angle: float) -> float:
        return scale * math.pow(math.cos(angle), freedom - 1)

    angle = math.atan(1.96 / math.sqrt(freedom))
    for _ in range(_REFINEMENTS):
        width = angle / _STRIPS
        area = width * sum(density((strip + 0.5) * width) for strip in range(_STRIPS))
        angle += (0.475 - area) / density(angle)
    return math.sqrt(freedom) * math.tan(angle)
