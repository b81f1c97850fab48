"""Tells a run that has diverged from a healthy one that happens to print "nan" or "inf"."""

import math
import re
from dataclasses import dataclass, field

from core.watch import metrics
from core.watch.lines import Sample

WARM_UP_STEPS = 20  # Mixed precision overflows on purpose until it has found its scale.
BAD_GRADIENTS_IN_A_ROW = 25
RECOVERED_AFTER = 20

_GRADIENT = re.compile(r"(?:train[/_])?(?:grad(?:ient)?s?_?norm|gnorm)")
_SCALING = re.compile(r"overflow|loss.scal|scaler")
_SAID_IN_WORDS = re.compile(
    r"\bloss (?:is|became|was) (?:nan|inf|infinite|not finite)\b(?!\s*[:=?])"
    r"|\b(?:nan|inf|infinite|non-finite) loss (?:detected|encountered|at|in)\b"
    r"|\b(?:detected|encountered|found|got) (?:a )?(?:nan|non-finite) (?:in )?loss\b(?!\s*[:=])"
)
_SUPPOSING = re.compile(r"\b(?:if|when|whether|unless|no|not|never|assert|raise|print)\b")


@dataclass(slots=True)
class Divergence:
    once_finite: list[str] = field(default_factory=list)  # The names of losses.
    bad_gradients: int = 0
    healthy_since: dict[str, int] = field(default_factory=dict)  # Of each loss that has gone bad.

    @property
    def is_ongoing(self) -> bool:
        return bool(self.healthy_since)

    def check(self, line: str, sample: Sample) -> str | None:
        """What in this line shows divergence, if anything does."""
        losses = {name: value for name, value in sample.metrics.items() if metrics.is_loss(name)}
        sign = (
            self._sign(line, sample, losses)
            if "nan" in line or "inf" in line or "finite" in line
            else None
        )
        if sign:
            name, value = sign
            if len(self.healthy_since) < metrics.MOST_NAMES:
                self.healthy_since[name if name in losses else ""] = 0
            return f"{name} {value}"
        for name, loss in losses.items():
            if math.isfinite(loss):
                self._note_health(name)
        return None

    def _sign(self, line: str, sample: Sample, losses: dict[str, float]) -> tuple[str, str] | None:
        well = [name for name, value in losses.items() if math.isfinite(value) and value]
        for name, value in losses.items():
            if not math.isfinite(value) and not self._is_excused(name, value, line, sample, well):
                return name, f"= {value}"
        if (said := _SAID_IN_WORDS.search(line)) and not _SUPPOSING.search(line, 0, said.start()):
            return "loss", "= nan" if "nan" in said[0] else "= inf"
        for name, value in sample.metrics.items():
            if _GRADIENT.fullmatch(name) and not math.isfinite(value) and not well:
                # Hugging Face's Trainer logs a NaN loss as 0, and Megatron leaves it out.
                if zero := next((name for name, loss in losses.items() if loss == 0), None):
                    return zero, f"= 0, {name} = {value}"
                self.bad_gradients += 1
                if self.bad_gradients >= BAD_GRADIENTS_IN_A_ROW:
                    return name, f"= {value}"
        return None

    def _is_excused(
        self, name: str, value: float, line: str, sample: Sample, well: list[str]
    ) -> bool:
        if metrics.rank(name) and any(metrics.rank(other) == 0 for other in well):
            return True  # One term had nothing to measure in this batch, and the sum is sound.
        if name in self.once_finite:
            return False
        in_bar = sample.bar is not None and "/step" not in line  # Keras shows no placeholders.
        is_placeholder = bool(well) and (in_bar or math.isinf(value))  # Until the first validation.
        warming_up = sample.step is not None and sample.step <= WARM_UP_STEPS
        return (
            is_placeholder
            or (sample.step == 0 and (in_bar or math.isinf(value)))
            or bool(
                re.search(r"warm.?up\b(?!\s*[:=])", line)
            )  # No gradient step has been taken yet.
            or (warming_up and math.isinf(value))
            or (math.isinf(value) and sample.step is None and metrics.is_held_out(name))
            or ((warming_up or sample.step is None) and bool(_SCALING.search(line)))
        )

    def _note_health(self, name: str) -> None:
        self.bad_gradients = 0
        if name not in self.once_finite and len(self.once_finite) < metrics.MOST_NAMES:
            self.once_finite.append(name)
        for bad in (name, ""):
            if bad in self.healthy_since:
                self.healthy_since[bad] += 1
                if self.healthy_since[bad] >= RECOVERED_AFTER:
                    del self.healthy_since[bad]
