"""Whether what a paper claims, and each number in it, is backed by something on record."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from core.errors import Refusal
from core.files.boundary import Boundary
from core.research import comparison, measuring, numbers, reports
from core.research.ledger import METRIC_CONTRACT, Ledger, note_path, paper_path, result_folder
from core.research.records import Claim, Measured, Outline, bullets, page

# Among more numbers than this, as in a training log, nearly any would be found by chance.
_MOST_IN_A_FILE = 300
_INTERVAL = re.compile(r"interval|CI|区间|\[")
_JOB_IDS = re.compile(r"#\d[\d, -]*")
_PROSE = (".md", ".tex")  # What the agent wrote is no evidence for what it writes next.


def record_of(ledger: Ledger, reference: str) -> str | None:
    """The file that holds the evidence with this id, if there is any."""
    campaign_id, _, slice_id = reference.partition("/")
    baseline = ledger.state.baseline
    if result := ledger.result(reference):
        campaign = ledger.campaign(campaign_id) if slice_id else None
        done = (
            [each.id for each in campaign.slices if each.status == "completed"] if campaign else []
        )
        stands = not result.retracted and (not slice_id or slice_id in done)
        return f"{result_folder(reference)}/RESULT.json" if stands else None
    if baseline and reference in ("baseline", baseline.id):
        return f"{baseline.folder}/{METRIC_CONTRACT}"
    if reference.startswith("report-") and (note := ledger.note(reference)):
        return note_path(reference) if note.paths else None
    paper = paper_path(re.sub(r"(?i)^arxiv:\s*", "", reference))
    return paper if len(reference) < 40 and ledger.has(paper) else None


def describe(ledger: Ledger, reference: str) -> str:
    """Where a piece of evidence is, and what it says."""
    path, baseline, says = record_of(ledger, reference), ledger.state.baseline, ""
    if result := ledger.result(reference):
        if result.retracted:
            return f"{reference} is retracted: {result.retracted}"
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
            void = [each for each in unknown if (r := ledger.result(each)) and r.retracted]
            why = (
                f"retracted: {', '.join(void)}" if void else f"not on record: {', '.join(unknown)}"
            )
            found.append(f"{claim.claim} ({why})")
        elif not claim.evidence:
            found.append(f"{claim.claim} (no evidence)")
    return found


def claim_map(ledger: Ledger, outline: Outline) -> str:
    """Each claim beside what its evidence says, for a reviewer to hold against the draft."""
    claims = {
        f"{number}. {each.claim}": bullets(describe(ledger, cited) for cited in each.evidence)
        for number, each in enumerate(outline.claims, 1)
    }
    return page(f"Claims and evidence: {outline.title}", claims)


def files(ledger: Ledger) -> dict[str, list[str]]:
    """The record and the evidence of the baseline, and of each result that stands."""
    cited = {each.id: each.evidence for each in ledger.results()}
    if baseline := ledger.state.baseline:
        cited["baseline"] = baseline.evidence
    records = {name: record_of(ledger, name) for name in cited}
    return {name: [record, *cited[name]] for name, record in records.items() if record}


def unsupported_numbers(
    ledger: Ledger, boundary: Boundary, outline: Outline, draft: str
) -> list[numbers.Written]:
    """Those of the draft and its claims that no record has, at the precision given."""
    known = set(_on_record(ledger))
    paths = [path for each in files(ledger).values() for path in each[1:]]
    quoted = set()
    for cited in {each for claim in outline.claims for each in claim.evidence}:
        if cited.startswith("report-") and (note := ledger.note(cited)):
            paths += note.paths
        elif (path := record_of(ledger, cited) or "").endswith(".md"):
            text = ledger.text(path) + ledger.text(f"{path.removesuffix('.md')}.txt")
            quoted |= {each.text for each in numbers.in_prose(text)}
    for path in (path for path in paths if not path.endswith(_PROSE)):
        with contextlib.suppress(Refusal, OSError):  # It was too large to keep, and is gone.
            values = {each.value for each in measuring.read(boundary, [path])}
            known |= values if len(values) <= _MOST_IN_A_FILE else set()
    written = numbers.in_prose("\n".join([draft, *(each.claim for each in outline.claims)]))
    compared = (c for r in ledger.results() if not r.retracted for c in r.comparisons)
    ends = [
        each.value - each.reference + side * each.margin
        for each in compared
        if each.margin and each.reference is not None
        for side in (-1, 1)
    ]
    flagged: dict[str, numbers.Written] = {}
    for each in (each for each in written if each.text not in quoted):
        if not any(map(each.rounds, [*known, *(ends if _INTERVAL.search(each.context) else ())])):
            flagged.setdefault(each.text, each)
    return list(flagged.values())


def _on_record(ledger: Ledger) -> Iterator[float]:
    """Values, spreads and counts of seeds; differences, margins and ratios; and the setups."""
    measured: list[Measured] = []
    texts = []
    if baseline := ledger.state.baseline:
        measured += baseline.measurements.values()
        texts.append(baseline.protocol)
        yield from (value for each in baseline.variants.values() for value in each.values())
    for result in (each for each in ledger.results() if record_of(ledger, each.id)):
        measured += result.measurements.values()
        measured += [each.control for each in result.comparisons if each.control]
        measured += [value for each in result.settings.values() for value in each.values()]
        texts += [result.setup, *result.settings]
        for each in result.comparisons:
            if each.reference is not None:
                yield from (each.value - each.reference, each.margin or 0)
            if each.reference and each.value:
                ratio = each.value / each.reference
                yield from (ratio, 1 / ratio, (ratio - 1) * 100)
    for value in measured:
        yield from (value.mean, value.spread or 0, len(value.seeds), *value.seeds)
    yield from (each.value for each in numbers.in_file("", _JOB_IDS.sub("", "\n".join(texts))))
