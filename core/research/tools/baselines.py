"""The baseline gate and the registry."""

from pydantic import Field

from core.errors import Refusal
from core.research import matching, measuring, reports, results
from core.research.folder import ResearchFolder
from core.research.ledger import METRIC_CONTRACT
from core.research.records import (
    Baseline,
    Direction,
    Given,
    Measured,
    Metric,
    Name,
    Outcome,
    Scope,
    Values,
    Words,
    bullets,
)
from core.research.tools.base import ResearchAction
from core.research.tools.measured import MeasuredAction
from core.text import headline
from core.text.language import Phrase, join
from core.tools.tool import Arguments

CONFIRMED = Phrase("Baseline confirmed: {name}", "基线已确认：{name}")
WAIVED = Phrase("Going on without a baseline: {reason}", "不设基线，继续推进：{reason}")


class GivenMetric(Arguments):
    name: Words
    value: Given | None = Field(None, description="A list by seed. Leave out to read it from jobs")
    direction: Direction = Field(description="Which is better")
    description: Words
    derivation: Words = Field(description="How it is computed")
    source: str = Field("", description="File or URL with the value")


class ConfirmBaseline(MeasuredAction):
    """Fix what later runs are compared with, and open the gate. Its files belong in the quest's
    baselines/local/<id>. For an attached baseline, the id alone confirms it as published.
    Confirming again corrects it, and judges the runs anew."""

    name = "artifact_confirm_baseline"

    baseline_id: Name
    summary: str = ""
    metrics: list[GivenMetric] = Field([], description="Every metric, the primary one first")
    variants: dict[str, Values] = Field({}, description="Other configurations' values")
    protocol: str = Field("", description="Data, split and evaluation, in a few words")
    dataset_scope: Scope = "full"

    def act(self, research: ResearchFolder) -> Outcome:
        imported = f"baselines/imported/{self.baseline_id}"
        attached = research.read(Baseline, f"{imported}/attachment.json")
        if self.metrics:
            folder = imported if attached else f"baselines/local/{self.baseline_id}"
            baseline = self._measured(research, folder)
        elif attached:
            baseline = attached.model_copy(update={"folder": imported, "evidence": []})
        else:
            raise Refusal(f"{self.baseline_id} is not attached, so give its metrics.")
        research.write(f"{baseline.folder}/{METRIC_CONTRACT}", baseline)
        state = research.state
        state.gate, state.baseline = "confirmed", baseline
        state.directions |= {metric.name: metric.direction for metric in baseline.metrics}
        results.rejudge(research, "baseline")
        results.refresh(research)
        title = f"Confirm the baseline {baseline.id}"
        left_out = research.save_work(title).omissions if research.quest.worktree else ""
        required = ", ".join(baseline.values)
        return Outcome(
            text=f"The gate is open. Every run must report: {required}.{left_out}",
            commit=title,
            stage="decision" if research.contract.intensity == "light" else "idea",
            milestone=join([CONFIRMED(name=baseline.id), reports.baseline_lines(baseline)]),
        )

    def _measured(self, research: ResearchFolder, folder: str) -> Baseline:
        if len({metric.name for metric in self.metrics}) < len(self.metrics):
            raise Refusal("A metric is named twice. Put other configurations under variants.")
        if not self.protocol.strip():
            raise Refusal("Name the protocol, so that later runs can be held to it.")
        cited = {
            m.name: m.source for m in self.metrics if m.source.startswith(("https://", "http://"))
        }
        sources = [m.source for m in self.metrics if m.source and m.name not in cited]
        paths = research.evidence([*sources, *self.evidence_paths])
        self.derivations = cited | self.derivations
        given = {each.name: each.value for each in self.metrics if each.value is not None}
        directions = {each.name: each.direction for each in self.metrics}
        values = self.measure(research, given, list(directions), directions, paths, {}, "control")
        if missing := [name for name in directions if name not in values]:
            raise Refusal(
                f"Give a value and a source for {', '.join(missing)}, or jobs that report it."
            )
        found = measuring.read(research.boundary, paths) if self.variants else []
        for variant in self.variants.values():
            matching.check(variant, found, self.derivations)
        if len(self._settings) > 1:
            raise Refusal(
                f"Name the jobs of one setting only. These are: {'; '.join(self._settings)}"
            )
        kept = results.keep_files(research, folder, paths)
        return Baseline(
            id=self.baseline_id,
            folder=folder,
            quest=research.quest.id,
            metrics=[self._metric(each, values[each.name], kept) for each in self.metrics],
            evidence=kept,
            jobs=self.job_ids,
            **self.model_dump(include={"summary", "variants", "protocol", "dataset_scope"}),
        )

    def _metric(self, given: GivenMetric, value: Measured, kept: list[str]) -> Metric:
        return Metric(
            value=value.mean,
            unchecked=value.derivation,
            source=given.source or "; ".join([*self.commands, *kept]) or value.derivation,
            **value.model_dump(exclude={"derivation"}),
            **given.model_dump(exclude={"value", "source"}),
        )


class WaiveBaseline(ResearchAction):
    """Open the gate without a baseline, when none can exist or the user said so."""

    name = "artifact_waive_baseline"

    reason: Words

    def act(self, research: ResearchFolder) -> Outcome:
        if baseline := research.state.baseline:
            raise Refusal(f"The baseline {baseline.id} is confirmed, and the gate is open.")
        if not self.reason.strip():
            raise Refusal("A waiver needs a reason.")
        research.add_note("decision", "Waive the baseline", verdict="go", reason=self.reason)
        research.state.gate = "waived"
        return Outcome(
            text="The gate is open. Claim no gain over a baseline.",
            commit=f"Waive the baseline: {self.reason}",
            stage="idea" if research.quest.stage == "baseline" else None,
            milestone=WAIVED(reason=self.reason),
        )


class PublishBaseline(ResearchAction):
    """Copy the confirmed baseline, with its folder, to the user's registry for later quests."""

    name = "artifact_publish_baseline"

    replace: bool = Field(False, description="Overwrite another quest's entry")

    def act(self, research: ResearchFolder) -> Outcome:
        if not (baseline := research.state.baseline):
            raise Refusal("Only a confirmed baseline can be published.")
        entry = research.registry.find(baseline.id)
        if entry and entry.quest != research.quest.id and not self.replace:
            raise Refusal(f"Quest {entry.quest} has published {entry.id} already.")
        left_out = research.registry.publish(baseline, research)
        research.add_note("baseline", f"Published {baseline.id}")
        note = f" Left out: {', '.join(left_out[:8])}." if left_out else ""
        return Outcome(
            text=f"Published {baseline.id} with the files in {baseline.folder}.{note}",
            commit=f"Publish the baseline {baseline.id}",
        )


class AttachBaseline(ResearchAction):
    """Bring a baseline in from the user's registry, or with no id list them. The gate stays shut
    until you confirm it."""

    name = "artifact_attach_baseline"

    baseline_id: Name | None = None
    variant_id: str = ""

    def act(self, research: ResearchFolder) -> Outcome:
        if not self.baseline_id:
            return Outcome(text=_listing(research))
        if not (entry := research.registry.find(self.baseline_id)):
            raise Refusal(f"There is no baseline {self.baseline_id}. {_listing(research)}")
        if self.variant_id:
            entry = _as_variant(entry, self.variant_id)
        folder = f"baselines/imported/{entry.id}"
        research.registry.attach(entry, research, folder)
        research.write(f"{folder}/attachment.json", entry)
        return Outcome(
            text=f"Attached in {research.folder / folder}. Verify it, then confirm it.\n"
            f"Protocol: {entry.protocol}\n{reports.baseline_lines(entry).en}",
            commit=f"Attach the baseline {entry.id}",
        )


def _as_variant(entry: Baseline, name: str) -> Baseline:
    """The baseline with one variant's values in front, and its own kept as a variant."""
    variants = {"published": entry.values} | entry.variants
    if (values := variants.pop(name, None)) is None:
        raise Refusal(f"{entry.id} has no variant {name!r}. It has: {', '.join(variants)}.")
    if missing := entry.values.keys() - values.keys():
        raise Refusal(f"The variant {name} lacks {', '.join(sorted(missing))}.")
    unseeded: dict[str, object] = {"seeds": [], "seed_ids": [], "lost_seeds": []}
    metrics = [m.model_copy(update=unseeded | {"value": values[m.name]}) for m in entry.metrics]
    return entry.model_copy(update={"metrics": metrics, "variants": variants})


def _listing(research: ResearchFolder) -> str:
    lines = [
        headline(f"{each.id}: {each.protocol}; {each.values}; {each.summary}", 240)
        + (f" Variants: {', '.join(each.variants)}" if each.variants else "")
        for each in research.registry.entries()
    ]
    return f"The registry has:\n{bullets(lines)}" if lines else "The registry is empty."


TOOLS = (AttachBaseline, ConfirmBaseline, WaiveBaseline, PublishBaseline)
