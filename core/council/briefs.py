"""A brief in words: short for a chat, and in full for a file."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from core.council import reports, run_setup
from core.council.decisions import Ruling
from core.council.graph import TaskGraph
from core.council.handovers import Action, Ballot, Brief
from core.council.personas import Persona
from core.council.runs import Node, RunState
from core.council.templates import DECIDE
from core.council.translations import translated
from core.text import headline
from core.text.language import Phrase, Text, compose, join

TITLE = Phrase("Brief of council {id}", "智囊团 {id} 简报")
NEEDS_YOU = Phrase(
    "{action} (reaches outside or cannot be undone)", "{action}（涉及对外操作或无法撤销）"
)
RECOMMENDED = Phrase("Recommended: {action}", "建议：{action}")
DECIDED = Phrase("Decided: {action}", "结论：{action}")
THEN = Phrase("Then: {action}", "随后：{action}")
MINORITY = Phrase("Minority: {vote}", "少数意见：{vote}")
VOTE = Phrase("{name} chose option {option}: {reason}", "{name} 选择第 {option} 项：{reason}")
ABSENT = Phrase(
    "{name} ({role}) delivered nothing in “{step}”: {error}",
    "{name}（{role}）在“{step}”一步没有产出：{error}",
)
OBJECTS = {
    "revise": Phrase(
        "{name}'s review asks for changes. {finding}", "{name} 审核后认为需要修改。{finding}"
    ),
    "reject": Phrase(
        "{name}'s review rejects the work. {finding}", "{name} 审核后未予通过。{finding}"
    ),
}
NONE_VERIFIED = Phrase("None of its sources was read through a tool.", "所列来源均未用工具核实。")
UNVERIFIED = Phrase("{source} (unverified)", "{source}（未核实）")
VERIFIED = Phrase("{source} (read through a tool)", "{source}（已用工具读取）")
CHOSEN = Phrase("You chose: {action}", "你的选择：{action}")
REJECTED = Phrase("You rejected this brief.", "你没有采纳这份简报。")
OVERRULED = Phrase("The council had chosen: {action}", "智囊团原先的选择：{action}")
YES_NO = {True: Phrase("yes", "是"), False: Phrase("no", "否")}

# The headings of the file, and the fields of the hand-overs.
# fmt: off
_CHINESE = {
    "question": "问题", "summary": "摘要", "recommendation": "建议", "alternatives": "备选方案",
    "decision": "决定", "minority_report": "少数意见", "consensus": "共识", "disagreements": "分歧",
    "risks": "风险", "next_actions": "后续行动", "failures": "未完成的环节", "provenance": "出处",
    "members": "成员", "records": "记录", "tasks": "分工", "acceptance_criteria": "验收标准",
    "topics": "主题", "claims": "论断", "assumptions": "假设", "unknowns": "未知",
    "sources": "来源", "proposal": "提案", "rationale": "理由", "files": "文件", "checks": "检查",
    "unfinished": "未完成", "counter_examples": "反例", "unsupported_claims": "缺乏依据的论断",
    "suggested_tests": "建议的检验", "verdict": "结论", "findings": "发现", "option": "选项",
    "reason": "理由", "member": "成员", "task": "任务", "statement": "陈述", "evidence": "证据",
    "confidence": "把握", "action": "行动", "reaches_outside": "对外", "irreversible": "不可撤销",
    "artifact": "记录", "low": "低", "medium": "中", "high": "高", "approve": "通过",
    "revise": "需修改", "reject": "不通过", "personas": "角色设定", "comment": "意见",
    "invitations": "邀请", "instead_of": "替换",
}
# fmt: on


def action(each: Action) -> Text:
    return NEEDS_YOU(action=each.action) if each.needs_the_person else each.action


def short(graph: TaskGraph, brief: Brief, ruling: Ruling) -> Phrase:
    """The synthesizer's summary, and then what no model may leave out."""
    outcome = _outcome(brief, ruling) if ruling.kind == "decided" else None
    lines = [
        outcome or RECOMMENDED(action=action(brief.recommendation)),
        *(THEN(action=action(each)) for each in brief.next_actions if each.needs_the_person),
        *(MINORITY(vote=vote) for vote in _minority(graph, ruling, 160)),
        *warnings(graph, 160),
    ]
    return join([TITLE(id=graph.run.id), brief.summary, *lines], "\n\n")


def full(graph: TaskGraph, brief: Brief, ruling: Ruling, now: float) -> Phrase:
    run, council = graph.run, graph.setup.council
    spent = reports.spent(sum(n.tokens for n in graph.nodes), sum(n.cost for n in graph.nodes))
    alternatives = enumerate(map(action, brief.alternatives), 2)
    # The brief's own record would only repeat the sections.
    records = [node for node in graph.nodes if node.output and node.output != brief.model_dump()]
    sections: dict[str, Text] = {
        "question": run.question,
        "summary": brief.summary,
        "recommendation": join(["1.", action(brief.recommendation)], " "),
        "alternatives": join(join([f"{number}.", each], " ") for number, each in alternatives),
        "decision": decision(graph, brief, ruling),
        "minority_report": _bullets(_minority(graph, ruling, 4000)),
        "consensus": _bullets(brief.consensus),
        "disagreements": _bullets(brief.disagreements),
        "risks": _bullets(brief.risks),
        "next_actions": _bullets(map(action, brief.next_actions)),
        "failures": _bullets(_failures(graph, graph.nodes, 4000)),
        "provenance": _bullets(f"{each.artifact}: {each.member}" for each in brief.provenance),
        "members": join(
            run_setup.seating(graph.setup, (seat.why for seat in graph.setup.called_seats))
        ),
        "personas": _bullets(map(_character, graph.personas.values())),
        "records": join((_record(node, now) for node in records), "\n\n"),
    }
    parts: list[Text] = [join(["#", TITLE(id=run.id)], " ")]
    parts.append(join([run_setup.template(council, run.version), spent], " · "))
    for key, body in sections.items():
        if join([body]).en:
            parts += [join(["##", _label(key)], " "), body]
    return join(parts, "\n\n")


def of_run(graph: TaskGraph, now: float) -> Phrase:
    """What a run works with, how each step has gone, and what it has come to."""
    run, setup = graph.run, graph.setup
    steps = (join([node.artifact, reports.describe(node, now)], " · ") for node in graph.nodes)
    return join(
        [
            run_setup.template(setup.council, run.version),
            *run_setup.seating(setup, (seat.why for seat in setup.called_seats)),
            *map(_character, graph.personas.values()),
            *steps,
            run.decision and DECIDED(action=run.decision),
        ]
    )


def decision(graph: TaskGraph, brief: Brief, ruling: Ruling) -> Phrase:
    """How it stands, in which the person's word outweighs the policy's."""
    run = graph.run
    if run.accepted is False:
        chosen = ruling.option if ruling.kind == "decided" else None
        return join(
            [REJECTED, OVERRULED(action=brief.options[chosen - 1].action) if chosen else None]
        )
    if run.state == RunState.DONE and ruling.kind != "decided":
        return CHOSEN(action=run.decision)
    return _outcome(brief, ruling)


def warnings(graph: TaskGraph, width: int) -> list[Phrase]:
    """What a reader of the brief must know, whatever the synthesizer wrote."""
    return [*_doubts(graph), *_failures(graph, graph.current, width)]


def _name(graph: TaskGraph, node: Node) -> Phrase:
    return translated(graph.setup.personas[node.member].name)


def _character(persona: Persona) -> Phrase:
    name = join([translated(persona.name), f"(@{persona.id})"], " ")
    text = translated(persona.text)
    return join([name, compose(lambda said: " ".join(said(text).split()))], ": ")


def _outcome(brief: Brief, ruling: Ruling) -> Phrase:
    if ruling.kind != "decided" or not ruling.option:
        return ruling.why
    return join([DECIDED(action=brief.options[ruling.option - 1].action), ruling.why])


def _minority(graph: TaskGraph, ruling: Ruling, width: int) -> Iterator[Phrase]:
    """The ballots against the favoured option, or all of them where none is favoured."""
    for node, vote in graph.votes():
        if isinstance(vote, Ballot) and vote.option != ruling.option:
            yield VOTE(name=node.name, option=vote.option, reason=headline(vote.reason, width))


def _doubts(graph: TaskGraph) -> Iterator[Phrase]:
    """The gate's own review is left to the ruling."""
    records = [(node, node.output) for node in graph.current if node.output and node.step != DECIDE]
    for node, output in records:
        if graph.format(node) == "review" and (phrase := OBJECTS.get(output["verdict"])):
            yield phrase(
                name=_name(graph, node), finding=headline(" ".join(output["findings"]), 200)
            )
    sources = [source for _, output in records for source in output.get("sources", ())]
    if sources and not any(source["verified"] for source in sources):
        yield NONE_VERIFIED


def _failures(graph: TaskGraph, nodes: list[Node], width: int) -> Iterator[Phrase]:
    for node in nodes:
        if node.error:
            role, error = reports.ROLES[node.role], headline(node.error, width)
            yield ABSENT(name=_name(graph, node), role=role, step=reports.step(node), error=error)


def _record(node: Node, now: float) -> Phrase:
    round = reports.ROUND(number=node.round)
    heading = join([f"### {node.artifact}", round, reports.describe(node, now)], " · ")
    lines = []
    for key, value in (node.output or {}).items():
        if not isinstance(value, list):
            lines.append(join(["-", _pairs({key: value})], " "))
        elif value:
            lines.append(join(["- ", _label(key), ":"], ""))
            lines += [join(["  -", _value(item)], " ") for item in value]
    return join([heading, join(lines)], "\n\n")


def _value(value: Any) -> Text:
    if isinstance(value, dict) and "verified" in value:
        return (VERIFIED if value["verified"] else UNVERIFIED)(source=value["source"])
    if isinstance(value, dict):
        return _pairs(value)
    return YES_NO[value] if isinstance(value, bool) else " ".join(str(value).split())


def _pairs(fields: Mapping[str, Any]) -> Phrase:
    def shown(key: str, value: Any) -> Text:
        return Phrase(value, _CHINESE[value]) if key in ("confidence", "verdict") else _value(value)

    return join((join([_label(key), shown(key, v)], ": ") for key, v in fields.items()), " · ")


def _label(key: str) -> Phrase:
    return Phrase(key.replace("_", " ").capitalize(), _CHINESE.get(key, key))


def _bullets(items: Iterable[Text]) -> Phrase:
    return join(join(["-", item], " ") for item in items)
