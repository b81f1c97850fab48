"""Analysis campaigns: ablations and checks, each a slice on a branch of its own."""

from typing import Literal

from pydantic import Field, PrivateAttr

from core.errors import Refusal
from core.research import comparison, evidence, matching, measuring, results
from core.research.folder import ResearchFolder
from core.research.ledger import CAMPAIGNS
from core.research.records import (
    Campaign,
    Given,
    Name,
    Outcome,
    Result,
    Scope,
    Slice,
    Words,
    bullets,
    page,
)
from core.research.tools.base import ResearchAction, ResearchQuery
from core.research.tools.measured import Jobs, MeasuredAction, find_jobs
from core.text import headline
from core.text.language import Phrase, join
from core.tools.tool import Arguments, ToolContext
from core.watch import loading

OWN_CONTROL = "its own control"

FINISHED = Phrase("Analysis finished: {title}", "分析完成：{title}")
AGAINST = Phrase("Against {control}:", "对照 {control}：")
STATUSES = {
    "retracted": Phrase("(retracted)", "（已撤回）"),
    "failed": Phrase("(failed)", "（失败）"),
    "skipped": Phrase("(skipped)", "（跳过）"),
}


class SlicePlan(Arguments):
    slice_id: Name
    question: Words
    plan: Words = Field(description="What changes and what is held fixed")

    def as_slice(self, stem: str) -> Slice:
        branch = f"{stem}-{self.slice_id}"
        return Slice(id=self.slice_id, question=self.question, plan=self.plan, branch=branch)


class CreateAnalysisCampaign(ResearchAction):
    """Plan ablations or checks of a run. Each slice gets a worktree; you move to the first."""

    name = "artifact_create_analysis_campaign"
    gated = True

    title: Words
    goal: Words
    slices: list[SlicePlan] = Field(min_length=1, max_length=20)
    parent_run_id: str = Field("", description="Default: the current line's latest run")

    def act(self, research: ResearchFolder) -> Outcome:
        state, branch = research.state, research.workspace.branch
        run = research.run(self.parent_run_id) if self.parent_run_id else research.run_of(branch)
        if self.parent_run_id and (not run or run.retracted):
            raise Refusal(f"There is no run {self.parent_run_id}. Recent: {', '.join(state.runs)}")
        if not (run or state.idea or research.contract.profile != "standard"):
            raise Refusal("There is nothing to analyse yet. Submit an idea, or record a run.")
        if len({each.slice_id for each in self.slices}) < len(self.slices):
            raise Refusal("Two slices have the same slice_id.")
        if (active := research.campaign(state.campaign)) and active.next:
            raise Refusal(f"First record or skip the rest of {active.id}: {active.next.id} waits.")
        work, campaign_id = research.save_work(), research.next_id("campaign")
        stem = f"analysis/{(run.idea if run else state.idea) or 'base'}/{campaign_id}"
        campaign = Campaign(
            id=campaign_id,
            title=self.title,
            goal=self.goal,
            run=run.id if run else "",
            parent=work.branch,
            slices=[plan.as_slice(stem) for plan in self.slices],
        )
        start = research.foundation(run.id).head if run else work.head
        for each in campaign.slices:
            research.repository.fork(each.branch, start, f"Analyse {each.id}")
            research.repository.worktree(each.branch)
        _save(research, campaign)
        state.campaign = campaign.id
        return Outcome(
            text=_describe(campaign),
            commit=f"{campaign.id}: {self.title}",
            stage="analysis-campaign",
            worktree=research.repository.worktree(campaign.slices[0].branch),
        )


class GetAnalysisCampaign(ResearchQuery):
    """A campaign's slices, their findings, and the next one to do."""

    name = "artifact_get_analysis_campaign"

    campaign_id: str = Field("", description="Default: the active one")

    def read(self, research: ResearchFolder) -> str:
        return _describe(_find(research, self.campaign_id))


class RecordAnalysisSlice(MeasuredAction):
    """Record a slice of the active campaign, commit it, and move to the next."""

    name = "artifact_record_analysis_slice"

    slice_id: Name
    status: Literal["completed", "failed", "skipped"] = "completed"
    results: Words = Field(description="The finding first")
    metrics: dict[str, Given] = Field({}, description="A list gives a value for each seed")
    control: str = Field(
        "",
        description="Compare with: 'baseline', a run, a slice or 'none'. Default: the parent run",
    )
    control_jobs: Jobs = Field([], description="Or the jobs of this slice's own control")
    control_metrics: dict[str, Given] = Field({}, description="Or its values, in evidence_paths")
    dataset_scope: Scope = "full"
    subset_approval_ref: str = Field("", description="For a subset: an approval record's id")

    _controls: list[loading.Unread] = PrivateAttr([])

    async def run(self, context: ToolContext) -> str:
        self._controls = await find_jobs(context, self.control_jobs)
        return await super().run(context)

    def act(self, research: ResearchFolder) -> Outcome:
        campaign = _find(research, "")
        if not (piece := next((s for s in campaign.slices if s.id == self.slice_id), None)):
            raise Refusal(f"There is no slice {self.slice_id}.\n{_describe(campaign)}")
        self._check(research)
        paths, directions = research.evidence(self.evidence_paths), research.state.directions
        result_id, control = f"{campaign.id}/{piece.id}", self._control(research, campaign)
        names = [*research.measurements("baseline"), *directions]
        reference = research.measurements(control)
        if self._controls:
            reference, table = measuring.from_jobs(self._controls, names, directions, {})
            if measuring.settings(table)[1:]:
                raise Refusal(f"Name the control_jobs of one setting only.\n{table.table().en}")
        elif self.control_metrics:
            found = measuring.read(research.boundary, paths)
            reference = matching.check(self.control_metrics, found, {}, "control")
        arm: matching.Arm = "run" if reference else "any"
        values = self.measure(research, self.metrics, names, directions, paths, reference, arm)
        checkout = research.repository.workspace(research.repository.worktree(piece.branch))
        work = research.repository.commit(checkout, f"Slice {piece.id}: {self.status}")
        compared = comparison.compare(values, reference, directions)
        controls = [f"Control #{job.id}: {job.command}" for job, *_ in self._controls]
        result = Result(
            id=result_id,
            conclusion=self.results,
            comparisons=compared,
            evidence=results.keep_files(research, f"{CAMPAIGNS}/{result_id}", paths),
            control=control,
            setup="\n".join([piece.plan, *self.commands, *controls]),
            settings=self._settings,
            chosen_by=self._chosen_by,
            jobs=self.job_ids,
            control_jobs=[job.id for job, *_ in self._controls],
            branch=piece.branch,
            commit=work.head,
        )
        self._write_result(research, piece, result)
        piece.status, piece.finding = self.status, headline(self.results, 300)
        _save(research, campaign)
        results.rejudge(research, result.id)
        results.refresh(research)
        outcome = Outcome(
            text=join([f"Recorded {result.id}.", _against(result)]).en,
            commit=f"{result.id} {self.status}: {piece.finding}",
            worktree=research.repository.worktree((campaign.next or piece).branch),
        )
        if following := campaign.next:
            outcome.text += f"\nNext, {following.id}: {following.question} {following.plan}"
        else:
            _conclude(research, campaign, outcome)
        return outcome

    def _control(self, research: ResearchFolder, campaign: Campaign) -> str:
        if self.control_jobs or self.control_metrics:
            return OWN_CONTROL
        if self.control == "none":
            return ""
        if not self.control:
            return campaign.run if evidence.record_of(research, campaign.run) else ""
        for name in (f"{campaign.id}/{self.control}", self.control):
            is_other = name != f"{campaign.id}/{self.slice_id}"
            if is_other and research.measurements(name) and evidence.record_of(research, name):
                return name
        raise Refusal(
            f"The control {self.control} has no standing result. Record it first, or give "
            "control_jobs."
        )

    def _check(self, research: ResearchFolder) -> None:
        if self.status == "completed" and not (self.evidence_paths or self.jobs):
            raise Refusal("A completed slice needs evidence_paths or jobs.")
        baseline, reference = research.state.baseline, self.subset_approval_ref
        usual_scope = baseline.dataset_scope if baseline else "full"
        is_narrower = self.dataset_scope == "subset" and usual_scope == "full"
        if is_narrower and not (reference.startswith("approval-") and research.note(reference)):
            raise Refusal(
                "A subset needs the user's approval. Ask, keep their answer with artifact_record "
                "(kind approval), and give that id as subset_approval_ref."
            )

    def _write_result(self, research: ResearchFolder, piece: Slice, result: Result) -> None:
        sections = {
            "Question": piece.question,
            "Status": f"{self.status}; {self.dataset_scope} data {self.subset_approval_ref}",
            "Results": self.results,
            "Control": result.control,
            "Metrics": comparison.as_list(result.comparisons) or "None.",
            "Settings": comparison.settings(result),
            "Evidence": bullets(result.evidence),
            "Code": f"{result.branch} at {result.commit}",
        }
        research.write(f"{CAMPAIGNS}/{result.id}/RESULT.md", page(result.id, sections))
        research.write(f"{CAMPAIGNS}/{result.id}/RESULT.json", result)


def _against(result: Result | None, most: int | None = None) -> Phrase | None:
    if not (result and result.comparisons) or result.retracted:
        return None
    control = AGAINST(control=result.control) if result.control else None
    return join([control, comparison.of_result(result, most)], " ")


def _conclude(research: ResearchFolder, campaign: Campaign, outcome: Outcome) -> None:
    results.save_findings(research, campaign)
    sound = all(each.status != "failed" for each in campaign.slices)
    outcome.stage = "write" if sound and research.contract.wants_paper else "decision"
    outcome.skill = "rebuttal" if research.contract.profile == "revision_rebuttal" else None
    outcome.worktree = research.worktree_for(outcome.stage) or research.enter(campaign.parent)
    outcome.text += (
        f"\nThat was the last slice. First write {research.folder}/{CAMPAIGNS}/{campaign.id}/"
        "synthesis.md, and keep it with artifact_record as a report."
    )
    lines = (
        join(
            [
                join([f"• {each.id}:", STATUSES.get(each.status), each.finding], " "),
                _against(research.slice(campaign.id, each.id), 1),
            ]
        )
        for each in campaign.slices
    )
    outcome.milestone = join([FINISHED(title=campaign.title), *lines])


def _find(research: ResearchFolder, campaign_id: str) -> Campaign:
    if not (campaign := research.campaign(campaign_id or research.state.campaign)):
        known = ", ".join(research.names(CAMPAIGNS)[-20:]) or "none yet"
        raise Refusal(f"There is no such campaign. The campaigns are: {known}.")
    return campaign


def _save(research: ResearchFolder, campaign: Campaign) -> None:
    slices = {
        f"{each.id} ({each.status})": f"{each.question}\n\n{each.plan}\n\nBranch: {each.branch}"
        for each in campaign.slices
    }
    folder = f"{CAMPAIGNS}/{campaign.id}"
    research.write(f"{folder}/campaign.md", page(campaign.title, {"Goal": campaign.goal} | slices))
    research.write(f"{folder}/campaign.json", campaign)


def _describe(campaign: Campaign) -> str:
    slices = (f"{s.id} ({s.status}): {s.finding or s.question}" for s in campaign.slices)
    following = campaign.next
    end = f"Next, {following.id}: {following.plan}" if following else "Every slice is recorded."
    return f"{campaign.id}: {campaign.title}\n{bullets(slices)}\n{end}"


TOOLS = (CreateAnalysisCampaign, GetAnalysisCampaign, RecordAnalysisSlice)
