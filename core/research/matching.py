"""Holds the numbers that an agent gives to those that were found in its files. Pure functions."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from core.errors import Refusal
from core.research import labels, numbers
from core.research.records import MOST_SEEDS, Given, Measured, bullets
from core.research.result_files import Found

Arm = Literal["run", "control", "any"]  # Whose numbers are meant, where a file has both.

_MOST_SHOWN = 8


class _MismatchError(Exception):
    """Its text says what the evidence has instead."""


def check(
    given: Mapping[str, Given],
    found: Sequence[Found],
    derivations: Mapping[str, str],
    arm: Arm = "any",
) -> dict[str, Measured]:
    """Each value as its evidence has it. One that is not there needs a derivation."""
    measured, problems = {}, []
    for name, value in given.items():
        values = value if isinstance(value, list) else [value]
        try:
            measured[name] = _measured(values, named(found, name, arm), found)
        except _MismatchError as mismatch:
            if derivation := derivations.get(name, "").strip():
                measured[name] = Measured(seeds=values, derivation=derivation)
            else:
                problems.append(f"{name} {value}: {mismatch}")
    if problems:
        raise Refusal(
            f"Not recorded, as the evidence does not bear these out:\n{bullets(problems)}\n"
            "Copy them from the files, with a list for several seeds. For one that you computed, "
            "or that the file names otherwise, say so in `derivations`, which the user is shown."
        )
    return measured


def named(found: Sequence[Found], metric: str, arm: Arm = "any") -> list[Found]:
    """Those whose labels come closest to a metric's name."""
    ranks = {}
    for path in {each.labels for each in found}:
        if distance := labels.distance(path, metric):
            is_other_arm = arm != "any" and labels.is_control(path) != (arm == "control")
            ranks[path] = distance, is_other_arm
    closest = min(ranks.values(), default=None)
    return [each for each in found if closest and ranks.get(each.labels) == closest]


def over_seeds(found: Sequence[Found]) -> Iterator[tuple[str, Measured]]:
    """Each quantity that has one value for each of several seeds, with its labels.

    Where labels repeat, as for epochs, the many means would support nearly any number.
    """
    for group in _by_labels([each for each in found if math.isfinite(each.value)]):
        if len({each.seed for each in group}) == len(group) <= MOST_SEEDS:
            yield " ".join(group[0].labels), _as_measured(group, group)


def _measured(values: Sequence[float], own: Sequence[Found], every: Sequence[Found]) -> Measured:
    """The values of all the seeds of one setting, if the files tell seeds and settings apart."""
    problem = ""
    for series in _series(own):
        sound = [each for each in series if math.isfinite(each.value)]
        seeds = dict.fromkeys(each.seed for each in sound)
        taken = _take(values, sound)
        if sound and Counter(each.seed for each in taken) == Counter(seeds.keys()):
            return _as_measured(taken, series)
        has_one_each = len(values) == 1 and len(seeds) == len(sound) > 0
        if has_one_each and numbers.is_copy(values[0], statistics.fmean(e.value for e in sound)):
            return _as_measured(sound, series)  # Their mean stands for them all.
        if taken:
            problem = f"give one value for each of the seeds {', '.join(seeds)}"
    # Seeds may each have labels of their own, such as a run's name, or the files may name none.
    grouped = {each.labels for series in _series(own) for each in series}
    loose = [each for each in own if not (each.seed and each.labels in grouped)]
    if taken := _take(values, loose):
        return _as_measured(taken, loose)
    raise _MismatchError("; ".join(filter(None, [_instead(values, own, every), problem])))


def _by_labels(found: Sequence[Found]) -> list[list[Found]]:
    """Only the labels that several seeds share."""
    groups: defaultdict[labels.Labels, list[Found]] = defaultdict(list)
    for each in (each for each in found if each.seed):
        groups[each.labels].append(each)
    return [group for group in groups.values() if len({each.seed for each in group}) > 1]


def _series(found: Sequence[Found]) -> Iterator[list[Found]]:
    """Values of several seeds under the same labels: the first of each, the second, and so on,
    which are settings or epochs. Then all together, as seeds may stop at different epochs."""
    for group in _by_labels(found):
        rounds: defaultdict[int, list[Found]] = defaultdict(list)
        seen: Counter[str] = Counter()
        for each in group:
            rounds[seen[each.seed]].append(each)
            seen[each.seed] += 1
        yield from (some for some in reversed(rounds.values()) if len(some) > 1)
        yield group


def _take(values: Sequence[float], found: Sequence[Found]) -> list[Found]:
    """Each number stands for one seed only, or a repeated one would pass for a lack of noise."""
    left, taken, used = list(found), list[Found](), set[str]()
    for value in values:
        if not (copies := [each for each in left if numbers.is_copy(value, each.value)]):
            return []
        best = min(copies, key=lambda each: (each.seed in used, abs(each.value - value)))
        left.remove(best)
        taken.append(best)
        used |= {best.seed} - {""}
    return taken


def _as_measured(taken: Sequence[Found], among: Sequence[Found]) -> Measured:
    ids = [each.seed for each in taken]
    lost = {each.seed: None for each in among if not math.isfinite(each.value)}
    return Measured(
        seeds=[each.value for each in taken],
        seed_ids=ids if all(ids) else [],
        lost_seeds=[s or "?" for s in lost if (s not in ids if s else len(taken) > 1)],
    )


def _instead(values: Sequence[float], own: Sequence[Found], every: Sequence[Found]) -> str:
    if not every:
        return "the files hold no numbers as UTF-8 text"
    shown = ", ".join(
        f"{each.value:.6g}" + (f" (seed {each.seed})" if each.seed else "")
        for each in own[-_MOST_SHOWN:]
    )
    more = "…, " * (len(own) > _MOST_SHOWN)
    said = f"the evidence says {more}{shown}" if own else "the evidence has nothing of that name"
    elsewhere = [] if _take(values[:1], own) else _take(values[:1], every)
    if where := "".join(" / ".join(each.labels) for each in elsewhere):
        return f"{said}, and has {values[0]:g} under “{where}”"
    return said
