"""Whether what a paper claims, and each number in it, is backed by something on record."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from core.errors import Refusal
from core.files.boundary import Boundary
from core.research import comparison, labels, matching, measuring, prose, reports, result_files
from core.research.ledger import METRIC_CONTRACT, Ledger, note_path, paper_path, result_folder
from core.research.prose import Known, Unit, Written
from core.research.records import Claim, Comparison, Measured, Outline, bullets, page

# Among more numbers than this, as in a training log, nearly any would be found by chance.
_MOST_IN_A_FILE = 300
_INTERVAL = re.compile(r"interval|CI|区间|\[|\d\W{0,3} to \W{0,2}\d|[-+]\d[\d.]*, [-+]?\d")
_CHANGE = re.compile(r"diff|delta|change|gain|gap|drop|Δ|差", re.IGNORECASE)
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
) -> list[Written]:
    """Those of the draft and its claims that no record has, at the precision given."""
    known = set(_on_record(ledger))
    sources = [each[1:] for each in files(ledger).values()]
    quoted = set()
    for cited in {each for claim in outline.claims for each in claim.evidence}:
        if cited.startswith("report-") and (note := ledger.note(cited)):
            sources.append(note.paths)
        elif (path := record_of(ledger, cited) or "").endswith(".md"):
            text = ledger.text(path) + ledger.text(f"{path.removesuffix('.md')}.txt")
            quoted |= {each.text for each in prose.numbers_in(text)}
    for paths in sources:
        known.update(_in_files(boundary, paths))
    ends = {
        each
        for compared in _comparisons(ledger)
        for end in compared.interval or ()
        for each in _in_units(end, _scales(compared), is_change=True)
    }
    flagged: dict[str, Written] = {}
    for each in prose.numbers_in("\n".join([draft, *(each.claim for each in outline.claims)])):
        allowed = chain(known, ends if _INTERVAL.search(each.context) else ())
        if each.text not in quoted and not any(map(each.states, allowed)):
            flagged.setdefault(each.text, each)
    return list(flagged.values())


def _in_files(boundary: Boundary, paths: Sequence[str]) -> Iterator[Known]:
    """The numbers in one result's files, with their means and spreads over seeds."""
    found = []
    for path in (path for path in paths if not path.endswith(_PROSE)):
        with contextlib.suppress(Refusal, OSError):  # It was too large to keep, and is gone.
            some = measuring.read(boundary, [path])
            if len({each.value for each in some}) <= _MOST_IN_A_FILE:
                found += some
    for each in found:
        yield from _of_file(each)
    for name, value in matching.over_seeds(found):
        for number in (value.mean, value.spread or 0):
            yield from _in_units(number, _percent_scales(name, value.mean))


def _comparisons(ledger: Ledger) -> list[Comparison]:
    return [c for each in ledger.results() if record_of(ledger, each.id) for c in each.comparisons]


def _on_record(ledger: Ledger) -> Iterator[Known]:
    """Values, spreads and counts of seeds; differences, margins and ratios; and the setups."""
    measured: list[tuple[str, Measured]] = []
    texts = []
    if baseline := ledger.state.baseline:
        measured += baseline.measurements.items()
        measured += [
            (name, Measured(seeds=[value]))
            for each in baseline.variants.values()
            for name, value in each.items()
        ]
        texts.append(baseline.protocol)
    for result in (each for each in ledger.results() if record_of(ledger, each.id)):
        measured += result.measurements.items()
        measured += [(each.metric, each.control) for each in result.comparisons if each.control]
        measured += [item for each in result.settings.values() for item in each.items()]
        texts += [result.setup, *result.settings]
    for compared in (each for each in _comparisons(ledger) if each.reference is not None):
        for change in (compared.change, compared.margin or 0):
            yield from _in_units(change, _scales(compared), is_change=True)
        yield Known(compared.pairs, Unit.SEEDS)
        if compared.reference and compared.value:
            ratio, gain = (
                compared.value / compared.reference,
                compared.change / abs(compared.reference),
            )
            yield from (Known(ratio, Unit.TIMES), Known(1 / ratio, Unit.TIMES))
            yield Known(gain * 100, Unit.PERCENT, is_change=True)
    for name, value in measured:
        yield Known(len(value.seeds), Unit.SEEDS)
        for number in (value.mean, value.spread or 0, *value.seeds):
            yield from _in_units(number, _percent_scales(name, value.mean))
    setups = _JOB_IDS.sub("", "\n".join(texts))
    yield from (Known(each.value, each.unit) for each in prose.numbers_in(setups))
    for each in result_files.read("", setups):
        yield from _of_file(each)


def _of_file(found: result_files.Found) -> Iterator[Known]:
    """A file or a setup gives no units, so only a label rules one out."""
    name = " ".join(found.labels)
    yield from _in_units(
        found.value, _percent_scales(name, found.value), is_change=bool(_CHANGE.search(name))
    )
    if not labels.is_share(name):
        yield from (Known(found.value, unit) for unit in (Unit.SEEDS, Unit.TIMES))


def _scales(compared: Comparison) -> tuple[int, ...]:
    return _percent_scales(compared.metric, max(compared.value, compared.reference or 0))


def _percent_scales(metric: str, level: float) -> tuple[int, ...]:
    """What may turn a metric's numbers into percentages. A small error rate may be one already."""
    if abs(level) > 1 or labels.is_loss(metric):
        return (1,)
    return (100,) if labels.is_share(metric) else (1, 100)


def _in_units(value: float, scales: tuple[int, ...], *, is_change: bool = False) -> Iterator[Known]:
    yield Known(value, Unit.PLAIN, is_change)
    for scale in scales:
        yield from (Known(value * scale, unit, is_change) for unit in (Unit.PERCENT, Unit.POINTS))
