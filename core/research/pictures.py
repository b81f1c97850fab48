"""Pictures of a quest: its runs against the baseline, and its branches."""

import asyncio
import io
import json
from collections.abc import Sequence
from pathlib import Path

from core.charts import Chart, Node, Points, Tree, draw
from core.errors import Refusal
from core.messaging import outbox
from core.quests import quests
from core.quests.quests import Quest
from core.research import commits, git
from core.research.commits import Log, LogEntry
from core.research.comparison import DIRECTIONS
from core.research.folder import ResearchFolder, with_folder
from core.research.ledger import Ledger
from core.research.records import Measured
from core.research.reports import RUN
from core.text.language import Phrase, Text, join
from core.tools.tool import ToolServices

MOST_PANELS = 6
MOST_COMMITS = 30
EMPTY = Log([], more=False)

BASELINE = Phrase("baseline", "基线")
HISTORY = Phrase("Quest {number}: branches", "任务 {number} 的分支")
NO_HISTORY = Phrase(
    "This quest has no git history yet. A research quest starts one with its first record.",
    "这个任务还没有 git 历史。研究任务会在首次记录时建立。",
)


async def of_run(services: ToolServices, quest: Quest, run_id: str) -> str:
    """Draw a panel for each metric, and return the picture's name in the spool."""
    panels = await asyncio.to_thread(_panels, Ledger(services.home.quest(quest.id)), run_id)
    language = await services.store.run(outbox.language_of, quest.id)
    picture = await draw(Chart(RUN(run=run_id), panels, language))
    return await asyncio.to_thread(
        services.spool.add, f"{run_id.replace('/', '-')}.png", io.BytesIO(picture)
    )


async def of_history(
    services: ToolServices, quest: Quest, forms: Sequence[str] = ("png",)
) -> list[Path]:
    """Draw the commit graph into the quest's folder in each form, and last, write its data."""
    if not (entries := (await with_folder(services, quest, history)).entries):
        raise Refusal(NO_HISTORY)
    language = await services.store.run(outbox.language_of, quest.id)
    chart = Chart(HISTORY(number=quest.id), [Tree("", lay_out(entries))], language)
    data = json.dumps([entry._asdict() for entry in entries], indent=2, ensure_ascii=False)
    ledger = Ledger(services.home.quest(quest.id))
    stem = ledger.folder / "artifacts/graphs/git-graph"
    for form in forms:
        await asyncio.to_thread(ledger.files.write, f"{stem}.{form}", await draw(chart, form))
    await asyncio.to_thread(ledger.write, f"{stem}.json", data)
    return [stem.with_suffix(f".{form}") for form in (*forms, "json")]


def lay_out(entries: list[LogEntry]) -> list[Node]:
    """Give each commit a lane, children first. A lane is kept until its parent is reached."""
    rows = {entry.commit: row for row, entry in enumerate(entries)}
    awaited: list[str | None] = []
    nodes = []
    for entry in entries:
        if entry.commit not in awaited and None not in awaited:
            awaited.append(None)
        lane = awaited.index(entry.commit if entry.commit in awaited else None)
        awaited = [None if each == entry.commit else each for each in awaited]
        parents = [parent for parent in entry.parents if parent in rows]
        awaited[lane] = parents[0] if parents else None
        above = [rows[parent] for parent in parents]
        nodes.append(Node(entry.subject, lane, above, ", ".join(entry.branches)))
    return nodes


def history(research: ResearchFolder, latest: int = MOST_COMMITS) -> Log:
    """Of the quest's own repository."""
    return commits.read(research.repository.git, latest) if research.has_repository else EMPTY


async def project_history(services: ToolServices, quest: Quest, latest: int) -> Log:
    """Of the repository that the quest's `--dir` is in."""
    hidden = await services.store.run(quests.workdirs_of_others, quest.person_id)

    def read() -> Log:
        confined = services.shell.can_confine
        with git.of_project(services.home, quest, confined=confined, hidden=hidden) as found:
            return commits.read(found, latest) if found else EMPTY

    return await asyncio.to_thread(read)


def _panels(ledger: Ledger, run_id: str) -> list[Points]:
    """The control, the best run and the latest ones, on each metric of this result."""
    state, shown = ledger.state, ledger.result(run_id)
    if not shown:
        return []
    older = [name for name in (state.best_run, run_id) if name not in state.runs]
    names = [run_id] if "/" in run_id else dict.fromkeys([*older, *state.runs])
    runs = list(filter(None, map(ledger.result, names)))
    panels = []
    for each in shown.comparisons[:MOST_PANELS]:
        points: dict[Text, Measured | None] = {}
        if each.control:
            points[BASELINE if shown.control == "baseline" else shown.control] = each.control
        points |= {run.id: run.measurements.get(each.metric) for run in runs}
        others = list(shown.settings.items())[1:MOST_PANELS]
        points |= {label: values.get(each.metric) for label, values in others}
        title = join([each.metric, DIRECTIONS.get(each.direction or "")], " · ")
        means = [(label, value.mean if value else None) for label, value in points.items()]
        panels.append(Points(title, means, [v.spread if v else None for v in points.values()]))
    return panels
