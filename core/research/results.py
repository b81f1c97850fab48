"""Keeps results with their files, retracts them, and brings all that rests on them up to date."""

import contextlib
import filecmp
import re
import shutil
from pathlib import Path

from core.errors import Refusal
from core.research import comparison, evidence, reports
from core.research.exclusions import reason_to_exclude
from core.research.folder import ResearchFolder
from core.research.ledger import CAMPAIGNS, STATE, result_folder
from core.research.records import Campaign, Result, bullets, page
from core.secrets import scrub
from core.text import headline
from core.text.language import Phrase, join
from core.watch import retractions

RUNS_CHARTED = 8
FOR_WRITER, CLAIMS = "paper/results", "paper/claim-evidence-map.md"

NO_RESULT = Phrase("There is no run {run}. On record: {runs}", "没有实验 {run}。已记录的有：{runs}")
NEEDS_REASON = Phrase(
    "Name the run and say why, as in /retract run-2 the test set leaked. On record: {runs}",
    "请写明实验和原因，例如 /retract run-2 测试集泄漏。已记录的有：{runs}",
)
NO_BEST = Phrase("No run stands now.", "目前没有有效的实验。")
VOID = Phrase("Compared with it, and so void too: {slices}", "以它为对照，因此一并作废：{slices}")
CLAIMS_FALL = Phrase(
    "These claims of the paper lose evidence:\n{claims}", "论文中的这些论断失去了证据：\n{claims}"
)
NUMBERS_FALL = Phrase(
    "The paper that was sent rests on it for these numbers: {numbers}",
    "已发送的论文中，这些数字来自该结果：{numbers}",
)


def keep_files(research: ResearchFolder, folder: str, paths: list[str]) -> list[str]:
    """Copy evidence beside its record, where no later run overwrites it. Bulk stays where it is."""
    kept: list[str] = []
    for path in dict.fromkeys(paths):
        source, copy = research.folder / path, f"{folder}/files/{Path(path).name}"
        if reason_to_exclude(research.boundary, str(source), research.largest_file):
            kept.append(path)
            continue
        if copy in kept:
            copy = f"{folder}/files/{len(kept) + 1}-{source.name}"
        with research.boundary.open(source) as old, research.files.replace(copy) as new:
            shutil.copyfileobj(old, new)
        kept.append(copy)
    return kept


def save(research: ResearchFolder, result: Result) -> None:
    """Write the record, and those parts of its page that can change afterwards."""
    folder = result_folder(result.id)
    research.write(f"{folder}/RESULT.json", result)
    path = f"{folder}/{'RESULT' if '/' in result.id else 'RUN'}.md"
    body = comparison.as_list(result.comparisons)
    if result.retracted:
        body = f"**Retracted: {result.retracted}**\n\n{body}"
    section = re.compile(r"(?<=\n## Metrics\n\n).*?(?=\n\n## )", re.DOTALL)
    research.write(path, section.sub(lambda _: body, research.text(path).rstrip(), 1))


def save_findings(research: ResearchFolder, campaign: Campaign) -> None:
    findings = {f"{each.id} ({each.status})": each.finding for each in campaign.slices}
    research.write(f"{CAMPAIGNS}/{campaign.id}/SUMMARY.md", page(campaign.title, findings))


def rejudge(research: ResearchFolder, control: str) -> None:
    """Compare again whatever was compared with a control that has been measured anew."""
    reference = research.measurements(control)
    for result in research.results():
        if result.control == control:
            directions = research.state.directions
            result.comparisons = comparison.compare(result.measurements, reference, directions)
            save(research, result)


def retract(research: ResearchFolder, result_id: str, reason: str) -> Phrase:
    """Void a run or a slice. Doing so again changes only the reason."""
    every = research.results()
    known = ", ".join([each.id for each in every if not each.retracted][-12:]) or "—"
    if not (reason := headline(scrub(reason), 300)):
        raise Refusal(NEEDS_REASON(runs=known))
    if not (result := research.result(result_id)):
        raise Refusal(NO_RESULT(run=headline(result_id, 100), runs=known))
    dependents, flagged = _dependents(result, every), _unsupported_in_paper(research)
    for each in [*dependents, result]:
        each.retracted = (
            reason if each is result else f"it rests on {result.id}, which was retracted"
        )
        save(research, each)
        _mark_slice(research, each)
    state = research.state
    state.retracted = list(dict.fromkeys([*state.retracted, result.id]))[-RUNS_CHARTED:]
    state.is_overview_stale = bool(reports.overview(research))
    outline = research.outline(state.outline)
    gaps = evidence.unsupported(research, outline.claims) if outline else []
    numbers = [each for each in _unsupported_in_paper(research) if each not in flagged]
    if gaps or numbers:
        state.bundle, state.delivered = "", []
    refresh(research)
    best = research.run(state.best_run)
    return join(
        [
            reports.RETRACTED(run=result.id, reason=reason),
            VOID(slices=", ".join(each.id for each in dependents)) if dependents else None,
            reports.best_lines(best) if best else None if state.runs else NO_BEST,
            CLAIMS_FALL(claims=bullets(gaps)) if gaps else None,
            NUMBERS_FALL(numbers=headline(", ".join(numbers), 200)) if numbers else None,
        ]
    )


def retract_now(research: ResearchFolder, result_id: str, reason: str) -> Phrase:
    """For a person, whose word is not one of the agent's calls."""
    said = retract(research, result_id, reason)
    research.remember(title := f"Retract {result_id}: {reason}")
    research.write(STATE, research.state)
    research.repository.commit(research.repository.records(), title)
    return said


def refresh(research: ResearchFolder) -> None:
    """Work out again the best run, the summary, the claims' map and the writer's copies."""
    state, every = research.state, research.results()
    runs = [each for each in every if "/" not in each.id and not each.retracted]
    state.runs = [run.id for run in runs][-RUNS_CHARTED:]
    primary = state.baseline.metrics[0].name if state.baseline else ""
    state.best_run = comparison.best(runs, primary, state.directions)
    _list_retracted_jobs(research, every)
    if reports.is_generated(research):
        research.write("SUMMARY.md", reports.document(research, research.quest, ""))
    if state.paper_branch:
        with contextlib.suppress(Refusal):  # A muddled worktree must not hold up a retraction.
            _update_paper(research, every)


def _dependents(result: Result, every: list[Result]) -> list[Result]:
    """The slices that were compared with it, with its jobs or with another of these."""
    void = [result]
    for control in void:
        void += [
            each
            for each in every
            if each.control == control.id or set(each.control_jobs) & set(control.jobs)
            if not each.retracted and each not in void
        ]
    return void[1:]


def _unsupported_in_paper(research: ResearchFolder) -> list[str]:
    """The numbers of the draft that was last sent. It may quote a result that no claim cites."""
    state = research.state
    if state.delivered and (outline := research.outline(state.outline)):
        with contextlib.suppress(Refusal, OSError):  # A lost draft must not hold up a retraction.
            draft = research.text(state.delivered[-1])
            found = evidence.unsupported_numbers(research, research.boundary, outline, draft)
            return [each.text for each in found]
    return []


def _list_retracted_jobs(research: ResearchFolder, every: list[Result]) -> None:
    """For comparisons of jobs. One that the baseline or a standing result rests on still counts."""
    void = {job for each in every if each.retracted for job in each.jobs}
    void -= {job for each in every if not each.retracted for job in each.jobs}
    if baseline := research.state.baseline:
        void -= set(baseline.jobs)
    if void or research.has(retractions.JOBS_FILE):
        research.write(retractions.JOBS_FILE, "\n".join(map(str, sorted(void))))


def _update_paper(research: ResearchFolder, every: list[Result]) -> None:
    state = research.state
    paper = research.repository.worktree(state.paper_branch)
    if research.has(CLAIMS) and (outline := research.outline(state.outline)):
        for path in (CLAIMS, f"{paper}/{CLAIMS}"):
            research.write(path, evidence.claim_map(research, outline))
    for name, files in evidence.files(research).items():
        for path in files:
            if path.startswith(("experiments/", "baselines/")):
                _copy_if_changed(research, path, f"{paper}/{FOR_WRITER}/{name}/{Path(path).name}")
    for result in (each for each in every if each.retracted):
        folder = research.files.resolve(f"{paper}/{FOR_WRITER}") / result.id
        shutil.rmtree(folder, ignore_errors=True)


def _copy_if_changed(research: ResearchFolder, path: str, copy: str) -> None:
    """Each copy that is written is synced to disk, and a long quest has hundreds."""
    if not (source := research.files.resolve(path)).is_file():
        return
    with contextlib.suppress(OSError):
        if filecmp.cmp(source, research.files.resolve(copy), shallow=False):
            return
    with research.files.open(path) as old, research.files.replace(copy) as new:
        shutil.copyfileobj(old, new)


def _mark_slice(research: ResearchFolder, result: Result) -> None:
    campaign_id, _, slice_id = result.id.partition("/")
    if slice_id and (campaign := research.campaign(campaign_id)):
        for piece in (each for each in campaign.slices if each.id == slice_id):
            piece.status, piece.finding = "retracted", result.retracted
        research.write(f"{CAMPAIGNS}/{campaign.id}/campaign.json", campaign)
        save_findings(research, campaign)
