"""The main experiment: a measured result, pinned to its code and compared with the baseline."""

import os
from pathlib import Path

from pydantic import Field

from core.errors import Refusal
from core.research import comparison, results
from core.research.folder import NOT_FOR_RUNS, ResearchFolder
from core.research.ledger import RUNS
from core.research.records import (
    Direction,
    Given,
    Measured,
    Name,
    Outcome,
    Result,
    Scope,
    Words,
    bullets,
    page,
)
from core.research.repository import BASELINE, WORKTREES
from core.research.tools.base import ResearchAction
from core.research.tools.measured import MeasuredAction
from core.text.language import Phrase, join

RECORDED = Phrase("Result of {run}", "{run} 的结果")


class RecordMainExperiment(MeasuredAction):
    """Record a finished run with every baseline metric, from `jobs`, or from `metrics` and their
    files. Of a sweep, the best setting counts (on validation data, if printed). This pins its code
    as run/<run_id>, compares it with the baseline, and sends the user the result with a chart."""

    name = "artifact_record_main_experiment"
    gated = True

    run_id: Name
    hypothesis: Words
    setup: Words = Field(description="Command, configuration and seeds")
    results: str = ""
    conclusion: Words
    metrics: dict[str, Given] = Field({}, description="A list gives a value for each seed")
    directions: dict[str, Direction] = Field({}, description="For metrics new to the quest")
    protocol: str = Field("", description="Only if it is not the baseline's")
    dataset_scope: Scope = "full"

    def act(self, research: ResearchFolder) -> Outcome:
        state, workspace, branch = research.state, research.workspace, f"run/{self.run_id}"
        self._check(research, workspace.branch)
        evidence = research.evidence(self.evidence_paths)
        reference, directions = (
            research.measurements("baseline"),
            state.directions | self.directions,
        )
        names = [*reference, *directions]
        values = self.measure(research, self.metrics, names, directions, evidence, reference, "run")
        self._check_comparable(research, values)
        state.directions = directions
        compared = comparison.compare(values, reference, directions)
        title = f"Run {self.run_id}: {compared[0].metric} {compared[0].value:.6g}"
        work = research.repository.commit(workspace, title, allow_empty=True)
        research.repository.point(branch, work.head)
        research.next_id("experiment")
        run = Result(
            id=self.run_id,
            conclusion=self.conclusion,
            comparisons=compared,
            evidence=results.keep_files(research, f"{RUNS}/{self.run_id}", evidence),
            setup="\n".join([self.setup, *self.commands]),
            settings=self._settings,
            chosen_by=self._chosen_by,
            jobs=self.job_ids,
            branch=branch,
            commit=work.head,
            idea=state.idea,
            number=state.counts["experiment"],
        )
        self._write_result(research, run)
        results.refresh(research)
        lines = comparison.of_result(run)
        return Outcome(
            text=f"Recorded {run.id} on {branch}.{work.omissions}\n{lines.en}",
            commit=title,
            stage="decision",
            milestone=join([RECORDED(run=run.id), lines, self.conclusion]),
            chart=run.id,
        )

    def _check(self, research: ResearchFolder, current: str) -> None:
        if current.startswith(NOT_FOR_RUNS):
            raise Refusal(f"{current} is not for main experiments. Activate an idea's branch.")
        if not (self.jobs or (self.metrics and self.evidence_paths)):
            raise Refusal("A main experiment needs jobs, or metrics and their evidence_paths.")
        if others := self._branches_of_jobs(research) - {current, BASELINE}:
            raise Refusal(
                f"These jobs ran the code of {', '.join(sorted(others))}, and you are on "
                f"{current}. Activate the branch where they ran, and record them there."
            )
        if self.run_id == "baseline":
            raise Refusal("That id stands for the confirmed baseline. Use another run_id.")
        # A record beyond those counted was left by this very call, before a crash.
        old, counted = research.run(self.run_id), research.state.counts.get("experiment", 0)
        if old and old.number <= counted:
            raise Refusal(
                f"{self.run_id} is on record. Use a new run_id. If it is wrong, retract it."
            )
        heads, own = research.repository.heads(), f"run/{self.run_id}"
        if own in heads and heads[own] != heads.get(current):
            raise Refusal(f"{own} holds other work. Activate it, or use a new run_id.")

    def _branches_of_jobs(self, research: ResearchFolder) -> set[str]:
        root = research.folder / WORKTREES
        folders = (Path(os.path.normpath(job.workdir or ".")) for job, *_ in self._unread)
        names = {each.relative_to(root).parts[0] for each in folders if root in each.parents}
        return {research.repository.workspace(f"{WORKTREES}/{name}").branch for name in names}

    def _check_comparable(self, research: ResearchFolder, values: dict[str, Measured]) -> None:
        if not (baseline := research.state.baseline):
            return
        if problems := comparison.mismatches(
            baseline, values, self.directions, self.dataset_scope, self.protocol
        ):
            raise Refusal(
                f"Not comparable with the baseline {baseline.id}: {'; '.join(problems)}. "
                "Measure it the same way, or keep it as a pilot with artifact_record."
            )

    def _write_result(self, research: ResearchFolder, run: Result) -> None:
        sections = {
            "Hypothesis": self.hypothesis,
            "Setup": run.setup,
            "Metrics": comparison.as_list(run.comparisons),
            "Settings": comparison.settings(run),
            "Results": self.results,
            "Conclusion": self.conclusion,
            "Evidence": bullets(run.evidence),
            "Code": f"{run.branch} at {run.commit}",
        }
        research.write(f"{RUNS}/{run.id}/RUN.md", page(f"Run {run.id}", sections))
        research.write(f"{RUNS}/{run.id}/RESULT.json", run)


class Retract(ResearchAction):
    """Void a run or slice whose measurement is wrong, never one that is only unwelcome. The best
    run, summary, charts and claims follow, and the user is told."""

    name = "artifact_retract"

    run_id: str = Field(description="Or CAMPAIGN/SLICE")
    reason: Words

    def act(self, research: ResearchFolder) -> Outcome:
        said = results.retract(research, self.run_id, self.reason)
        title = f"Retract {self.run_id}: {self.reason}"
        return Outcome(text=said.en, commit=title, milestone=said)


TOOLS = (RecordMainExperiment, Retract)
