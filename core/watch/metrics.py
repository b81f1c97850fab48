"""A job's metrics: which of them matter, and their curves in bounded memory."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache

MOST_POINTS = 300
MOST_NAMES = 40

_WORDS = re.compile(r"[^\W_]+")
_LOSS = re.compile(r"[a-z]*loss(?:es)?\d*|\w*损失值?")
_SCORE = re.compile(
    r"acc|acc\d|accuracy|map\d*|m?iou|f1|auc|bleu|rouge.*|wer|cer|ppl|perplexity|"
    r"reward|score|mae|r?mse|ece|brier"
)
_HELD_OUT = {"val", "valid", "validation", "eval", "test", "dev"}
# With one of these, a name is a setting, a counter or a record, and not the loss of this step.
_NOT_MEASURED = re.compile(
    r"best|min|max|lowest|prev.*|last|init.*|target|scal(?:e|er|ing)|thresh.*|clip.*|cap|limit|bound"
    r"|weights?|coef.*|tol.*|stop|patience|count|num|nan|inf|every|interval|per|runtime|time|class\d+"
    r"|lambda|counter|t?flops|thr|freq"
    r"|最.*|初始.*"
)
_SETTING = {"type", "alpha", "beta", "gamma", "factor", "steps", "window", "size", "smoothing"}
_BOOKKEEPING = re.compile(
    r"p?pid|tid|ids?|idx|index|port|rank|seed|line|lineno|year|version|job|jobid|workers?|threads?"
    r"|node|device|cuda|elapsed|timestamp|(?:clock|execution|wall)time|timer|timehistory|errno"
)
_UNNAMED_LOSS = re.compile(  # As BasicSR, CycleGAN and pix2pix name them.
    r"l_.*|[dg]_(?:[ab]|gan|l1)|(?:cycle|idt)_[ab]"
)
_PER_UNIT = re.compile(r"per[-_](?:token|example|sample|word|char|batch|step)s?")
_LOWER_IS_BETTER = re.compile(
    r"(?<![a-z])(?:wer|cer|ppl|perplexity|mae|mape|r?mse|err|error|fid|nll|bp[bcd]|lpips|ece|regret"
    r"|brier|latency|time|seconds|cost)(?![a-z])"
)


class Rank(IntEnum):
    """What a name stands for, from the most informative to the least."""

    LOSS = auto()
    SCORE = auto()
    PART_OF_LOSS = auto()
    UNKNOWN = auto()
    HOUSEKEEPING = auto()  # The learning rate, or memory.
    NO_METRIC = auto()


@dataclass(slots=True)
class Curve:
    """Keeps every point, then every second one, then every fourth, and always the latest."""

    xs: list[float] = field(default_factory=list)
    ys: list[float] = field(default_factory=list)
    count: int = 0
    stride: int = 1

    def add(self, x: float, y: float, *, redrawn: bool) -> None:
        if redrawn and self.xs and self.xs[-1] == x:
            self.ys[-1] = y
            return
        if self.count and (self.count - 1) % self.stride:  # It was kept only as the latest.
            del self.xs[-1], self.ys[-1]
        if len(self.xs) >= MOST_POINTS:
            self.xs, self.ys, self.stride = self.xs[::2], self.ys[::2], self.stride * 2
        self.xs.append(x)
        self.ys.append(y)
        self.count += 1

    @property
    def varies(self) -> bool:
        return len(set(filter(math.isfinite, self.ys))) > 1

    @property
    def has_steps(self) -> bool:
        """Whether `xs` can be the axis. If not, the log never said which step a value was from."""
        return self.xs == sorted(self.xs) and len(set(self.xs)) * 2 > len(self.xs)

    @property
    def places(self) -> list[float]:
        return [min(1 + n * self.stride, self.count) for n in range(len(self.ys))]


def record(curves: dict[str, Curve], name: str, x: float, y: float, *, redrawn: bool) -> None:
    if name not in curves:
        if len(curves) >= MOST_NAMES:  # A dump of settings must not crowd out what comes later.
            del curves[min(curves, key=lambda name: (curves[name].count, -rank(name)))]
        curves[name] = Curve()
    curves[name].add(x, y, redrawn=redrawn)


def notable(curves: dict[str, Curve], primary: str = "") -> list[str]:
    """The names worth showing, best first. An unknown one is shown only if it changes."""
    names = [name for name in curves if rank(name) < Rank.UNKNOWN]
    if any(curves[name].count >= 4 and curves[name].xs[-1] for name in names):
        names = [name for name in names if curves[name].xs != [0]]  # Those were settings.
    least = 4 if names else 2  # "Total params" and "Trainable params" make no curve.
    others = [name for name, c in curves.items() if c.count >= least and c.varies]
    if names:  # Beside real metrics, whole numbers are counters.
        others = [name for name in others if any(y % 1 for y in curves[name].ys)]
    names += [name for name in others if rank(name) in (Rank.UNKNOWN, Rank.HOUSEKEEPING)]
    names.sort(key=lambda name: (rank(name), len(name)))
    return list(dict.fromkeys(_named(curves, primary)[:1] + names))


def _named(curves: dict[str, Curve], wanted: str) -> list[str]:
    """The names that stand for a metric, such as `val/acc` for "Accuracy", the closest first."""

    def kind(name: str) -> str:
        return family(name).replace("accuracy", "acc").replace("perplexity", "ppl")

    words = _WORDS.findall(wanted := wanted.lower())
    names = [name for name in curves if wanted and kind(name) == kind(wanted)]
    return sorted(names, key=lambda name: (_WORDS.findall(name) != words, not is_held_out(name)))


@lru_cache(maxsize=1024)
def rank(name: str) -> Rank:
    words = _WORDS.findall(_PER_UNIT.sub("", name) if "loss" in name else name)
    if any(map(_NOT_MEASURED.fullmatch, words)) or not _SETTING.isdisjoint(words[-1:]):
        return Rank.NO_METRIC
    if any(map(_LOSS.fullmatch, words)):
        return Rank.LOSS if _LOSS.fullmatch(family(name)) else Rank.PART_OF_LOSS
    if _UNNAMED_LOSS.fullmatch(name):
        return Rank.PART_OF_LOSS
    if any(map(_SCORE.fullmatch, words)):
        return Rank.SCORE
    if name in ("to", "is", "at", "of") or any(map(_BOOKKEEPING.fullmatch, words)):
        return Rank.NO_METRIC
    return Rank.HOUSEKEEPING if name in ("lr", "learning_rate", "memory", "mem") else Rank.UNKNOWN


@lru_cache(maxsize=1024)
def is_loss(name: str) -> bool:
    return rank(name) in (Rank.LOSS, Rank.PART_OF_LOSS)


@lru_cache(maxsize=1024)
def is_training_loss(name: str) -> bool:
    return rank(name) == Rank.LOSS and not is_held_out(name)


def is_lower_better(name: str, curves: Sequence[Curve]) -> bool:
    """By the name, or else by the way that training moved it."""
    if is_loss(name) or _LOWER_IS_BETTER.search(name.lower()):
        return True
    fell = sum((curve.ys[-1] < curve.ys[0]) - (curve.ys[-1] > curve.ys[0]) for curve in curves)
    return rank(name) != Rank.SCORE and fell > 0


@lru_cache(maxsize=1024)
def is_held_out(name: str) -> bool:
    return not _HELD_OUT.isdisjoint(_WORDS.findall(name))


def is_of_test_set(name: str) -> bool:
    return "test" in _WORDS.findall(name.lower())


def family(name: str) -> str:
    """What `train_loss` and `val/loss` have in common."""
    plain = _HELD_OUT | {"train", "training", "total", "avg", "lm", "step", "epoch"}
    words = _WORDS.findall(_PER_UNIT.sub("", name))
    return "_".join(word for word in words if word not in plain) or name


def figure(value: float) -> str:
    return f"{value:.0f}" if math.isfinite(value) and 1e4 <= value < 1e9 else f"{value:.4g}"
