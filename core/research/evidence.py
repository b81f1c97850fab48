"""Whether what a paper claims is backed by something on record."""

import re
from collections.abc import Sequence

from core.research import comparison, reports
from core.research.ledger import CAMPAIGNS, METRIC_CONTRACT, RUNS, Ledger, note_path, paper_path
from core.research.records import Claim


def record_of(ledger: Ledger, reference: str) -> str | None:
    """The file that holds the evidence with this id, if there is any."""
    campaign_id, _, slice_id = reference.partition("/")
    baseline = ledger.state.baseline
    if ledger.run(reference):
        return f"{RUNS}/{reference}/RESULT.json"
    if baseline and reference in ("baseline", baseline.id):
        return f"{baseline.folder}/{METRIC_CONTRACT}"
    if campaign := ledger.campaign(campaign_id):
        done = any(each.id == slice_id and each.status == "completed" for each in campaign.slices)
        return f"{CAMPAIGNS}/{reference}/RESULT.json" if done else None
    if reference.startswith("report-") and (note := ledger.note(reference)):
        return note_path(reference) if note.paths else None
    paper = paper_path(re.sub(r"(?i)^arxiv:\s*", "", reference))
    return paper if len(reference) < 40 and ledger.has(paper) else None


def describe(ledger: Ledger, reference: str) -> str:
    """Where a piece of evidence is, and what it says."""
    campaign_id, _, slice_id = reference.partition("/")
    path, baseline, says = record_of(ledger, reference), ledger.state.baseline, ""
    if result := ledger.run(reference) or ledger.slice(campaign_id, slice_id):
        says = f"{result.conclusion} {comparison.on_one_line(result.comparisons)}"
    elif baseline and reference in ("baseline", baseline.id):
        says = reports.baseline_lines(baseline).en.replace("\n", "; ")
    elif note := ledger.note(reference):
        says = note.summary
    return " ".join([f"{reference} ({path})", *says.split()])


def unsupported(ledger: Ledger, claims: Sequence[Claim]) -> list[str]:
    """Each claim that lacks evidence or cites some that does not exist, with the reason."""
    found = []
    for claim in claims:
        if unknown := [each for each in claim.evidence if not record_of(ledger, each)]:
            found.append(f"{claim.claim} (not on record: {', '.join(unknown)})")
        elif not claim.evidence:
            found.append(f"{claim.claim} (no evidence)")
    return found
