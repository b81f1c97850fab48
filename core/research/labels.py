"""What the words around a number in a result file say that it is. Pure functions."""

import re
from collections.abc import Sequence
from functools import lru_cache

from core.watch import metrics
from core.watch.metrics import Rank

Labels = tuple[str, ...]  # The outermost first, as in ("test", "acc", "mean").

_SPELLINGS = {
    "train": "training 训练集 训练",
    "val": "valid validation dev 验证集 验证",
    "test": "testing 测试集 测试",
    "eval": "evaluation heldout holdout",
    "acc": "accuracy accuracies accs acc1 top1 准确率",
    "acc top5": "acc5 top5",
    "loss": "losses 损失值 损失",
    "err": "error errors 错误率",
    "ppl": "perplexity 困惑度",
    "mean": "avg average 平均值 平均 均值",
    "std": "sd stdev stddev stderr sem 标准差",
    "control": "baseline ctrl 基线 对照组",
}
_USUAL = {word: usual for usual, words in _SPELLINGS.items() for word in words.split()}
_CHINESE = re.compile("|".join(word for word in _USUAL if not word.isascii()))
_SPLITS = {"train", "val", "test", "eval"}
_SPREADS = {"std", "var", "ci", "n", "count"}
_PLAIN = {"mean", "final", "last", "best", "value", "values", "result", "results", "score"}
_PLAIN |= {"metric", "metrics", "seeds", "by", "per", "is", "of", "was"}
_PLAIN |= {
    "gb",
    "mb",
    "ms",
    "sec",
    "seconds",
    "pct",
    "percent",
}  # A log puts them after the number.
_UNNAMED = 99  # Further than any label that has the metric's words.
_COUNTERS = {"epoch", "epochs", "step", "steps", "iter", "iteration", "seed", "fold", "run"}


@lru_cache(maxsize=4096)
def words(label: str) -> tuple[str, ...]:
    """In their usual spellings, so that testAccuracy and test/acc@1 say the same."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", label).casefold()
    text = _CHINESE.sub(r" \g<0> ", re.sub(r"(?<=[a-z])[-_@](?=\d)", "", text))
    return tuple(" ".join(_USUAL.get(w, w) for w in re.findall(r"[^\W_]+", text)).split())


def split_of(labels: Sequence[str]) -> str:
    """The part of the data that is named last."""
    return next((w for w in reversed(words(" ".join(labels))) if w in _SPLITS), "")


def is_control(labels: Labels) -> bool:
    return any("control" in words(label) for label in labels)


def is_counter(label: str) -> bool:
    return not _COUNTERS.isdisjoint(words(label)[-1:])


def is_share(metric: str) -> bool:
    """Whether it is given either as a fraction or as a percentage."""
    shares = r"acc|f1|auc|auroc|m?iou|map\d*|precision|recall"
    return any(re.fullmatch(shares, word) for word in words(metric))


def is_loss(metric: str) -> bool:
    return [word for word in words(metric) if word not in _PLAIN | _SPLITS][-1:] == ["loss"]


def distance(labels: Labels, metric: str) -> tuple[int, int] | None:
    """How loosely they name a metric, the closest least. None if they name something else."""
    wanted = _subject(metric) or set(words(metric))
    subjects = [subject for label in labels if (subject := _subject(label))]
    if (off_split := _off_split(split_of(labels), split_of([metric]))) is None:
        return None
    if any(each - wanted and each - wanted <= _SPREADS for each in subjects):
        return None
    if any("".join(word[0] for word in words(label)) in wanted for label in labels[-1:]):
        return 0, off_split  # As mean_squared_error is mse.
    if not wanted <= {word for label in labels for word in words(label)}:
        return None if subjects else (_UNNAMED, off_split)
    if subjects and not subjects[-1] & wanted and any(map(_is_a_quantity, subjects[-1])):
        return None  # As the loss is in {"acc_run": {"loss": 0.5}}.
    return max((len(each - wanted) for each in subjects if each & wanted), default=0), off_split


def _subject(label: str) -> set[str]:
    return set(words(label)) - _SPLITS - _PLAIN


def _is_a_quantity(word: str) -> bool:
    return word in _COUNTERS or metrics.rank(word) != Rank.UNKNOWN


def _off_split(stated: str, wanted: str) -> int | None:
    """A metric that names no split is of held-out data, unless the file has none."""
    if not wanted:
        return int(stated == "train")
    if stated == wanted:
        return 0
    may_be = not stated or ("eval" in (stated, wanted) and "train" not in (stated, wanted))
    return 1 if may_be else None
