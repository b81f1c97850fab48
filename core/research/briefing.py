"""What a research quest's prompt says of its records. Size and cost do not grow with them."""

from typing import NamedTuple

from core.errors import Refusal
from core.files.boundary import Boundary
from core.quests.quests import Mode, Quest
from core.research import comparison, evidence, reports
from core.research.contract import Contract
from core.research.ledger import Ledger
from core.research.records import bullets
from core.text import headline

_MODES = {
    Mode.AUTONOMOUS: "Go from stage to stage without waiting to be told.",
    Mode.COPILOT: "Do the step that was asked for, propose the next, and wait.",
}


class Snapshot(NamedTuple):
    """Prompt text, each part empty where there is nothing to say."""

    recent_state: str = ""
    delivery_policy: str = ""
    paper: str = ""
    last_run: str = ""


def snapshot(quest: Quest, boundary: Boundary) -> Snapshot:
    """Blocks, so it is called in a thread."""
    if quest.stage is None:
        return Snapshot()
    policy = f"{_MODES[quest.mode]}\n{Contract.of(quest).instructions()}"
    ledger = Ledger(boundary.folder)
    try:
        lines = standing(ledger)
        if ledger.state.uncopied:
            lines.append(
                f"Only in the user's project, which you must not change: {ledger.state.uncopied}\n"
                "Link the inputs among them with `ln -s` and a whole path, and later branches get "
                "the links too. Never link what a run writes to."
            )
        if ledger.state.outward_links:
            lines.append(
                f"Links that lead out of the project: {ledger.state.outward_links}\n"
                "One that you need and that seems to be missing is hidden by the sandbox, so ask "
                "for it with `request_access`."
            )
        if recent := ledger.state.recent[-5:]:
            events = (headline(event, 110) for event in recent)  # The agent can edit the state.
            lines.append(f"Latest records:\n{bullets(events)}")
        return Snapshot("\n".join(lines), policy, "\n".join(paper(ledger)), _last_run(ledger))
    except (Refusal, OSError) as error:  # The agent can repair it, but only if its turn runs.
        return Snapshot(headline(f"The records cannot be read: {error}", 400), policy)


def standing(ledger: Ledger) -> list[str]:
    state = ledger.state
    lines = [f"Baseline gate: {state.gate}"]
    if baseline := state.baseline:
        metrics = (
            f"{each.name} {comparison.figure(baseline.measurements[each.name])} ({each.direction})"
            for each in baseline.metrics
        )
        lines.append(f"Baseline in {baseline.folder}: {', '.join(metrics)}; {baseline.protocol}")
    if idea := ledger.idea(state.idea):
        lines.append(f"Idea: {idea.id}, {idea.title}")
    if state.runs:
        lines.append(f"Runs: best {state.best_run or 'unknown'}; latest {', '.join(state.runs)}")
    lines += [each.en for each in reports.retractions(ledger)[-4:]]
    if campaign := ledger.campaign(state.campaign):
        left = f"next {campaign.next.id}: {campaign.next.plan}" if campaign.next else "finished"
        lines.append(f"Campaign: {campaign.id}, {left}")
    return [headline(line, 240) for line in lines]


def paper(ledger: Ledger) -> list[str]:
    state = ledger.state
    if not (outline := ledger.outline(state.outline)):
        return []
    claims = outline.claims[:40]
    gaps = evidence.unsupported(ledger, claims)
    lines = [
        f"Outline: {outline.id} on {state.paper_branch}, {outline.title}",
        f"Claims with evidence: {len(claims) - len(gaps)} of {len(claims)}",
        *(f"Unsupported: {gap}" for gap in gaps[:3]),
        f"Bundle: {state.bundle or 'none yet'}",
    ]
    return [headline(line, 160) for line in lines]


def _last_run(ledger: Ledger) -> str:
    if not (run := ledger.last_run()):
        return ""
    results = comparison.on_one_line(run.comparisons[:4])
    return headline(f"{run.id}: {results.rstrip('.')}. {run.conclusion}", 600)
