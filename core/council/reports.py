"""How a run stands, in words."""

from core.council import runs
from core.council.runs import Node, NodeState, RunState
from core.store import Tx
from core.text import headline
from core.text.language import Phrase, duration, join

SHOWN_AFTER_ITS_END = 3600

ROLES = {
    "coordinator": Phrase("coordinator", "协调者"),
    "researcher": Phrase("researcher", "研究员"),
    "proposer": Phrase("proposer", "提案人"),
    "critic": Phrase("critic", "质疑者"),
    "builder": Phrase("builder", "执行者"),
    "reviewer": Phrase("reviewer", "审核人"),
    "synthesizer": Phrase("synthesizer", "汇总人"),
    "decision-maker": Phrase("decision-maker", "决策人"),
}
STATES = {
    RunState.RUNNING: Phrase("at work", "进行中"),
    RunState.WAITING: Phrase("waiting for your answer", "等你回答"),
    RunState.STOPPED: Phrase("stopped; /resume carries on", "已停止，/resume 可继续"),
    RunState.OVER_BUDGET: Phrase("budget used up; /resume carries on", "预算用尽，/resume 可继续"),
    RunState.STUCK: Phrase("no brief; /resume tries again", "未能形成简报，/resume 可重试"),
    RunState.DONE: Phrase("done", "已完成"),
    RunState.CANCELLED: Phrase("cancelled", "已取消"),
    RunState.FAILED: Phrase("not convened", "未能召集"),
}
BRIEF_REJECTED = Phrase("you rejected its brief", "你没有采纳它的简报")
POLICIES = {
    "human-final": Phrase("you decide", "由你决定"),
    "coordinator-final": Phrase("the coordinator decides", "由协调者决定"),
    "reviewer-gate": Phrase("a reviewer must approve", "须审核通过"),
    "consensus": Phrase("decided by consensus", "以共识决定"),
    "majority": Phrase("decided by majority", "多数表决"),
}
NODE_STATES = {
    NodeState.PENDING: Phrase("to do", "待开始"),
    NodeState.ASKING: Phrase("waiting for you", "等你回答"),
    NodeState.RUNNING: Phrase("working", "进行中"),
    NodeState.DONE: Phrase("done", "已完成"),
    NodeState.FAILED: Phrase("failed", "失败"),
    NodeState.SKIPPED: Phrase("skipped", "已跳过"),
}
# fmt: off
_USUAL_STEPS = {
    "plan": "分工", "research": "研究", "build": "搭建", "propose": "提案", "critique": "质疑",
    "review": "审核", "brief": "简报", "decide": "表决", "choice": "选择",
}
# fmt: on
HEADING = Phrase("Council {id}: {state}", "智囊团 {id}：{state}")
WHEN_YOU_SAY = Phrase("Tell me when to act on it.", "需要动手时，告诉我一声。")
ROUND = Phrase("round {number}", "第 {number} 轮")
TOKENS = Phrase("{tokens:,} tokens", "{tokens:,} token")
COST = Phrase("cost {cost:.3g}", "费用 {cost:.3g}")
REPLACING = Phrase("{name} (for {other})", "{name}（顶替 {other}）")


def status(tx: Tx, quest_id: int) -> list[Phrase]:
    """Lines for /status."""
    run = runs.latest(tx, quest_id)
    if run is None or tx.now - (run.ended_at or tx.now) > SHOWN_AFTER_ITS_END:
        return []
    nodes = [] if run.state == RunState.DONE else runs.nodes_of(tx, run.id)  # Its brief has them.
    graph = [node for node in nodes if node.round == run.round and node.member]
    steps = [node.step for node in graph]
    graph.sort(key=lambda node: steps.index(node.step))  # A replacement is added last.
    cause = run.error if run.state == RunState.FAILED else None
    return [
        join([standing(run), cause and headline(cause, 160)], " · "),
        *(join(["-", describe(node, tx.now)], " ") for node in graph),
    ]


def standing(run: runs.Run) -> Phrase:
    state = BRIEF_REJECTED if run.accepted is False else STATES[run.state]
    again = ROUND(number=run.round) if run.round > 1 else None
    return join([HEADING(id=run.id, state=state), again], " · ")


def step(node: Node) -> Phrase:
    return Phrase(node.step, _USUAL_STEPS.get(node.step, node.step))


def describe(node: Node, now: float) -> Phrase:
    name = REPLACING(name=node.name, other=node.replaces) if node.replaces else node.name
    return join(
        [
            join([step(node), name], ": "),
            NODE_STATES[node.state],
            duration(node.seconds(now)) if node.started_at else None,
            spent(node.tokens, node.cost) if node.tokens else None,
            node.error and headline(node.error, 160),
        ],
        " · ",
    )


def spent(tokens: int, cost: float) -> Phrase:
    return join([TOKENS(tokens=tokens), COST(cost=cost) if cost else None], ", ")
