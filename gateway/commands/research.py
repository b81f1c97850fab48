"""/research and /contract, and the commands that show a quest's records."""

import asyncio
import re
import unicodedata

from core.errors import Refusal
from core.jobs import jobs
from core.jobs import reports as job_reports
from core.jobs.progress import Progress
from core.language import Phrase, Text, join
from core.messaging.markdown import plain
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import spine
from core.quests.quests import Mode, Quest
from core.research import contract
from core.research.contract import Contract
from core.text import abridge, headline
from gateway.commands import starting
from gateway.commands.call import About, Call, Command, Reply, Slow, notice, quest_number
from gateway.commands.status import heading

JOBS_SEARCHED, MOST_METRICS = 10, 12

_SWITCHES = {
    "paper": ("paper", True),
    "no-paper": ("paper", False),
    "plan-first": ("plan_first", True),
    "no-plan-first": ("plan_first", False),
}
_VALUED = {
    "decisions": "decision_policy",
    "intensity": "intensity",
    "profile": "profile",
    "language": "language",
    "lang": "language",
    "baseline": "baseline",
    "notes": "notes",
}
# Phones turn "--" into a dash and straight quotes into curly ones.
_OPTION = re.compile(
    rf"(?:^|\s)(?:--|[—–－]{{1,2}})(?:({'|'.join(_SWITCHES)})|({'|'.join(_VALUED)})"
    r"""(?:[=\s]+(?:["“]([^"“”]*)["”]|['‘]([^'‘’]*)['’]|(?![-—–－])(\S+)))?)(?=\s|$)""",
    re.IGNORECASE,
)

NEEDS_VALUE = Phrase("--{name} needs a value after it.", "--{name} 后面需要写一个值。")
STARTED = Phrase(
    "Research started: {terms}\n/contract changes these terms, /summary shows progress, and /stop "
    "interrupts.",
    "研究已开始：{terms}\n/contract 可修改这些约定，/summary 查看进展，/stop 可中断。",
)
OPTIONS = Phrase(
    "To change them, add any of these to /contract or /research:",
    "如需修改，可在 /contract 或 /research 后加上：",
)
_CHOICES = """--paper, --no-paper, --plan-first
--decisions ask|auto
--intensity light|balanced|sprint
--profile standard|continue|review|rebuttal|freeform
--language en|zh
--baseline ID
--notes "…\""""
UNKNOWN_TERM = Phrase("“{text}” is not a term. {options}", "“{text}”不是可设置的约定。{options}")
CHANGED = Phrase("From the next turn: {terms}", "从下一轮起：{terms}")
NOT_RESEARCH = Phrase(
    "This is not a research quest. /research GOAL starts one.",
    "这不是研究任务。/research 目标 可以新建一个。",
)
NO_SUMMARY = Phrase(
    "There is no SUMMARY.md yet. Ask the agent for one, or see /status.",
    "还没有 SUMMARY.md。可以让智能体写一份，或查看 /status。",
)
LAST_REPORT = Phrase("Its last report:\n{text}", "最近一次汇报：\n{text}")


def take_terms(text: str) -> tuple[str, dict[str, object]]:
    """Split the contract's options from the rest, which may have options of its own."""
    terms: dict[str, object] = {}
    for match in _OPTION.finditer(text):
        switch, name, *values = match.groups()
        if switch:
            terms.update([_SWITCHES[switch.lower()]])
        elif given := [value for value in values if value is not None]:
            terms[_VALUED[name.lower()]] = given[0]
        else:
            raise Refusal(NEEDS_VALUE(name=name))
    return _OPTION.sub("", text).strip(), terms


def research(call: Call) -> Reply:
    call.argument, terms = take_terms(call.argument)
    quest = starting.start(call, Mode.AUTONOMOUS, needs_goal="research")
    return notice(quest, STARTED(terms=contract.amend(call.tx, quest, terms).describe()))


def change_contract(call: Call) -> Reply:
    which, terms = take_terms(call.argument)
    options = join([OPTIONS, _CHOICES])
    if which and not quest_number(which) and which not in ("latest", "newest", "最新"):
        raise Refusal(UNKNOWN_TERM(text=headline(which, 40), options=options))
    quest = call.quest(which, to_view=not terms)
    if quest.stage is None:
        raise Refusal(NOT_RESEARCH)
    if terms:
        return notice(quest, CHANGED(terms=contract.amend(call.tx, quest, terms).describe()))
    return notice(quest, join([Contract.of(quest).describe(), options], "\n\n"))


def summary(call: Call) -> Slow:
    quest = call.quest(call.argument, to_view=True)
    title, said = heading(quest, call.tx.now), spine.gather(call.tx, quest.id).last_checkpoint

    def read() -> Reply:
        from core.research import ledger, reports

        records = ledger.Ledger(call.services.home.quest(quest.id))
        lines = [title, reports.progress(records, quest) if quest.stage else None]
        written, files = plain(reports.overview(records)), []
        if len(written) > reports.ONE_SCREEN:
            written = written[: reports.ONE_SCREEN].rstrip() + "…"
            files = [_spool(call, quest, "SUMMARY.md")]
        latest = said and LAST_REPORT(text=abridge(plain(said), reports.ONE_SCREEN))
        body = [written] if written else [latest, NO_SUMMARY]
        return _show(quest, join([join(lines), *body], "\n\n"), files)

    return Slow(lambda: asyncio.to_thread(read))


def metrics(call: Call) -> Reply | Slow:
    words = unicodedata.normalize("NFKC", call.argument).split()
    which = words.pop(0) if words and quest_number(words[0]) else ""
    quest = call.quest(which, to_view=True)
    if quest.stage is None and not words:  # Outside research, the figures are in its jobs' logs.
        for job in jobs.recent(call.tx, quest.id, JOBS_SEARCHED, only_detached=True):
            if Progress.of(job).metrics:
                return notice(quest, job_reports.with_progress(job, call.tx.now, MOST_METRICS))

    async def make() -> Reply:
        from core.research import ledger, pictures, reports

        records = ledger.Ledger(call.services.home.quest(quest.id))
        text, run = await asyncio.to_thread(reports.metrics, records, " ".join(words))
        try:
            files = [await pictures.of_run(call.services, quest, run.id)] if run else []
        except Refusal as refusal:
            return _show(quest, join([text, refusal.text]), [])
        return _show(quest, text, files)

    return Slow(make)


def graph(call: Call) -> Slow:
    quest = call.quest(call.argument, to_view=True)

    async def make() -> Reply:
        from core.research import pictures

        picture, *_ = await pictures.of_history(call.services, quest)
        return _show(quest, "", [await asyncio.to_thread(_spool, call, quest, str(picture))])

    return Slow(make)


def _spool(call: Call, quest: Quest, path: str) -> str:
    boundary = quest.boundary(call.services.home)
    with boundary.open(boundary.folder / path) as file:
        return call.services.spool.add(path, file)


def _show(quest: Quest, text: Text, files: list[str]) -> About:
    return About(quest.id, Push(Kind.NOTICE, text, files=files))


STARTING = [
    Command(
        "research",
        "GOAL [--dir FOLDER] [--on HOST] [TERMS]",
        Phrase("Take a question through experiments to a paper", "新建研究任务：从问题到论文"),
        research,
        ("研究",),
    ),
    Command(
        "contract",
        "[N] [TERMS]",
        Phrase("Show or change a research quest's terms", "查看或修改研究任务的约定"),
        change_contract,
        ("约定",),
    ),
]
LOOKING = [
    Command("summary", "[N]", Phrase("What a quest has found", "任务总结"), summary, ("总结",)),
    Command(
        "metrics",
        "[N] [RUN]",
        Phrase("A run against the baseline", "实验指标与基线的对比"),
        metrics,
        ("指标",),
    ),
    Command("graph", "[N]", Phrase("A picture of the branches", "分支图谱"), graph, ("图谱",)),
]
