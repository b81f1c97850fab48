"""The records as people read them: on the phone, and in SUMMARY.md."""

from pathlib import Path

from core.errors import Refusal
from core.quests.quests import Quest
from core.research import comparison
from core.research.contract import Contract
from core.research.ledger import Ledger
from core.research.records import Baseline, Result, bullets, page
from core.text import headline
from core.text.language import Phrase, Text, join

ONE_SCREEN = 1200
_RECORDS = "\n## Terms\n"  # In SUMMARY.md, what is made from the records starts here.

STAGES = {
    "scout": Phrase("scouting", "调研"),
    "baseline": Phrase("baseline", "基线"),
    "idea": Phrase("ideas", "构思"),
    "experiment": Phrase("experiment", "实验"),
    "analysis-campaign": Phrase("analysis", "分析"),
    "write": Phrase("writing", "写作"),
    "finalize": Phrase("closing", "收尾"),
    "decision": Phrase("decision", "决策"),
}
GATES = {
    "pending": Phrase("Baseline: not confirmed yet", "基线：尚未确认"),
    "waived": Phrase("Baseline: waived", "基线：已豁免"),
}
STAGE = Phrase("Stage: {stage}", "阶段：{stage}")
BASELINE = Phrase("Baseline: {name}", "基线：{name}")
METRIC = Phrase("{name} {value} ({direction})", "{name} {value}（{direction}）")
IDEA = Phrase("Idea: {title}", "想法：{title}")
BEST = Phrase("Best run: {run}", "最佳实验：{run}")
NO_GAIN = Phrase("It does not beat the baseline.", "它并未胜过基线。")
RETRACTED = Phrase("Retracted {run}: {reason}", "已撤回 {run}：{reason}")
STALE = Phrase(
    "The conclusions were written before a retraction, and may no longer hold.",
    "结论写于撤回之前，可能已不成立。",
)
LATEST = Phrase("Latest run: {run}", "最近实验：{run}")
RUN = Phrase("Run {run}", "实验 {run}")
OTHERS = Phrase("Others: {runs}", "其他实验：{runs}")
ANALYSIS = Phrase("Analysis: {done} of {all} slices", "分析：{done}/{all} 项")
PAPER = Phrase("Paper: {title}", "论文：{title}")
DECISION = Phrase("Last decision: {text}", "最近决策：{text}")
NO_METRICS = Phrase(
    "No metrics are on record yet. /plot draws those in a job's log.",
    "还没有记录任何指标。/plot 可绘制作业日志中的指标。",
)
NO_RUN = Phrase("There is no run {run}. The latest: {runs}", "没有实验 {run}。最近的有：{runs}")


def baseline_lines(baseline: Baseline) -> Phrase:
    lines: list[Text] = []
    for each, value in zip(baseline.metrics, baseline.measurements.values(), strict=False):
        direction = comparison.DIRECTIONS[each.direction]
        lines.append(METRIC(name=each.name, value=comparison.figure(value), direction=direction))
        lines.append(each.unchecked and comparison.DERIVED(metric=each.name, how=each.unchecked))
    if (count := len(baseline.metrics[0].seeds)) > 1:
        lines.append(comparison.SPREAD(n=count))
    lines.append(comparison.lost(baseline.measurements.values()) or "")
    for variant, values in baseline.variants.items():
        lines.append(f"{variant}: {', '.join(f'{k} {v:.6g}' for k, v in values.items())}")
    return join(lines)


def best_lines(run: Result) -> Phrase:
    verdict = run.comparisons[0].verdict
    no_gain = NO_GAIN if verdict and verdict != "better" else None
    return join([BEST(run=run.id), comparison.of_result(run, 3), no_gain])


def retractions(ledger: Ledger) -> list[Phrase]:
    results = filter(None, map(ledger.result, ledger.state.retracted))
    found = [RETRACTED(run=each.id, reason=each.retracted) for each in results if each.retracted]
    return [*found, STALE] if ledger.state.is_overview_stale else found


def progress(ledger: Ledger, quest: Quest) -> Phrase:
    """Where the research stands, read from the records and so never out of date."""
    state = ledger.state
    lines: list[Text] = [STAGE(stage=STAGES.get(quest.stage or "", quest.stage))]
    lines.append(BASELINE(name=state.baseline.id) if state.baseline else GATES.get(state.gate, ""))
    if idea := ledger.idea(state.idea):
        lines.append(IDEA(title=headline(idea.title, 80)))
    if run := ledger.run(state.best_run):
        lines.append(best_lines(run))
    elif run := ledger.last_run():
        lines += [LATEST(run=run.id), comparison.of_result(run, 3)]
    lines += retractions(ledger)
    if campaign := ledger.campaign(state.campaign):
        done = sum(each.status != "pending" for each in campaign.slices)
        lines.append(ANALYSIS(done=done, all=len(campaign.slices)))
    if outline := ledger.outline(state.outline):
        lines.append(PAPER(title=headline(outline.title, 80)))
    return join([*lines, *(DECISION(text=text) for text in state.decisions[-1:])])


def closing(folder: Path) -> tuple[Phrase | None, list[str]]:
    """What the records say at the end, whatever the agent does, and the paper's files."""
    try:
        ledger = Ledger(folder)
        best = ledger.run(ledger.state.best_run)
        lines = [*([best_lines(best)] if best else []), *retractions(ledger)]
        return join(lines) if lines else None, ledger.state.delivered
    except (Refusal, OSError):
        return None, []


def is_generated(ledger: Ledger) -> bool:
    return _RECORDS in ledger.text("SUMMARY.md")


def overview(ledger: Ledger) -> str:
    """The part of SUMMARY.md that someone wrote, without its title."""
    text = ledger.text("SUMMARY.md").replace("\r\n", "\n").partition(_RECORDS)[0].strip()
    return text.partition("\n")[2].strip() if text.startswith("# ") else text


def metrics(ledger: Ledger, run_id: str) -> tuple[Text, Result | None]:
    """One run against the baseline: by default the latest, or else the baseline alone."""
    state = ledger.state
    run = ledger.result(run_id) if run_id else ledger.last_run()
    if run_id and not run:
        raise Refusal(NO_RUN(run=headline(run_id, 48), runs=", ".join(state.runs) or "—"))
    if run and run.retracted:
        return RETRACTED(run=run.id, reason=run.retracted), None
    if run:
        others = ", ".join(each for each in state.runs if each != run.id)
        lines: list[Text] = [RUN(run=run.id), comparison.of_result(run)]
        lines.append(headline(run.conclusion, 300))
        lines.append(BEST(run=state.best_run) if others and state.best_run else "")
        return join([*lines, others and OTHERS(runs=others)]), run
    if state.baseline:
        return join([BASELINE(name=state.baseline.id), baseline_lines(state.baseline)]), None
    return NO_METRICS, None


def document(ledger: Ledger, quest: Quest, opening: str) -> str:
    """SUMMARY.md. Without a new opening it keeps the one that it has."""
    state = ledger.state
    runs = filter(None, map(ledger.run, state.runs[-5:]))
    results = (f"{run.id}: {comparison.on_one_line(run.comparisons)}" for run in runs)
    baseline = baseline_lines(state.baseline).en if state.baseline else ""
    standing = progress(ledger, quest).en.splitlines()
    if best := ledger.run(state.best_run):
        standing.append(f"The best run's code: {best.branch} at {best.commit:.8}")
    sections = {
        "Terms": Contract.of(quest).describe().en,
        "Standing": bullets(standing),
        "Baseline": bullets(baseline.splitlines()),
        "Runs": bullets(results),
        "Decisions": bullets(state.decisions),
    }
    title = f"{headline(quest.goal, 120)}\n\n{opening.strip() or overview(ledger)}"
    return page(title.strip(), sections)
