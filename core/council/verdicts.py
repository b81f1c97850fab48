"""The end of a round: presenting the brief, and acting on what the policy or the person says."""

from core.council import briefs, learning, lifecycle, reports, run_setup, runs
from core.council.graph import Setup, TaskGraph
from core.council.runs import Node, NodeState, RunState
from core.council.templates import CHOICE
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import assent, questions, quests
from core.quests.questions import About, Question
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, Text, join

WHICH = Phrase("Council {id}: {why}", "智囊团 {id}：{why}")
WHAT_NOW = Phrase(
    "Council {id} has kept your comment, and started nothing. Option {number} sends the brief back "
    "with it, and pays for another round; the last took {spent}. Or choose a course, and the agent "
    "gets your comment too.",
    "智囊团 {id} 已记下你的意见，尚未开始重议。选第 {number} 项会带着意见退回重议，"
    "需要再花一轮的费用（上一轮用了 {spent}）。也可以直接选定方案，意见会一并转给智能体。",
)
TAKEN_AS = Phrase("Taken as option 1: {option}", "已按第 1 项处理：{option}")
NEEDS_A_NUMBER = Phrase(
    "Council {id} has decided nothing, since a yes is not enough here. Choose by number.",
    "智囊团 {id} 尚未做出决定：这里只说同意还不够，请用序号选择。",
)
SEND_BACK = Phrase(
    "Send it back for another round (the last took {spent})", "退回重议一轮（上一轮用了 {spent}）"
)
REJECT = Phrase("Reject the brief", "不采纳")
ACCEPT = Phrase("Accept", "采纳")
REWORKING = Phrase("Council {id} is reworking its brief. {why}", "智囊团 {id} 正在重议。{why}")
HOW_TO_JUDGE = Phrase(
    "/council accept or /council reject helps to choose members next time.",
    "发送 /council 采纳 或 /council 不采纳，有助于下次挑选成员。",
)
YOU = Phrase("you", "你")


def agrees(question: Question) -> bool | None:
    """Whether the answer is option 1 or a plain yes. None if it is other words."""
    return question.choice == 1 if question.choice else assent.read(question.answer or "")


def is_due(graph: TaskGraph) -> bool:
    """The members are through, and the person has yet to see the brief."""
    shown = any(node.step == CHOICE for node in graph.current)
    return graph.run.state == RunState.RUNNING and not shown and graph.ruling() is not None


def present(tx: Tx, run_id: int, setup: Setup, files: list[str], trouble: Text | None) -> None:
    graph = TaskGraph.load(tx, run_id, setup)
    if graph is None or not is_due(graph):
        return
    run, brief, ruling = graph.run, graph.brief(), graph.ruling()
    assert brief and ruling
    text = join([briefs.short(graph, brief, ruling), trouble], "\n\n")
    if ruling.kind == "decided" and ruling.option:
        buttons = [(ACCEPT, f"/council accept {run.id}"), (REJECT, f"/council reject {run.id}")]
        kind = Kind.MILESTONE if run.by_agent else Kind.REPLY
        push = Push(kind, join([text, HOW_TO_JUDGE]), markdown=True, files=files, buttons=buttons)
        outbox.publish(tx, run.quest_id, push)
        _close(tx, graph, ruling.option, by_person=False)
        return
    outbox.publish(tx, run.quest_id, Push(Kind.REPLY, text, markdown=True, files=files))
    options = [*map(briefs.action, brief.options), SEND_BACK(spent=_spent(graph)), REJECT]
    question_id, _ = questions.ask(
        tx, run.quest_id, About.COUNCIL, WHICH(id=run.id, why=ruling.why), options
    )
    node_id = runs.add_node(
        tx, run, CHOICE, "decision-maker", "", lifecycle.as_stored(tx, run, YOU)
    )
    runs.change_node(
        tx, node_id, state=NodeState.ASKING, question_id=question_id, started_at=tx.now
    )
    runs.change(tx, run.id, state=RunState.WAITING)


def apply_choice(tx: Tx, graph: TaskGraph, node: Node, question: Question) -> None:
    """Act on the person's choice."""
    run, is_yes = graph.run, agrees(question)
    send_it_back, reject = len(question.options) - 1, len(question.options)
    comment = (node.output or {}).get("comment", "")
    if is_yes is None:  # Words never pay for a round, since they may be praise or a question.
        text = WHAT_NOW(id=run.id, number=send_it_back, spent=_spent(graph))
        _ask_again(tx, node, question, text, f"{comment}\n{question.answer}".strip())
        return
    if is_yes and not question.choice and not _is_a_yes_enough(graph):
        _ask_again(tx, node, question, NEEDS_A_NUMBER(id=run.id), comment)
        return
    choice = question.choice or (1 if is_yes else reject)
    output = runs.Output(option=choice, reason=question.answer)
    if comment:
        output["comment"] = comment
    runs.change_node(tx, node.id, state=NodeState.DONE, output=output, ended_at=tx.now)
    if choice == send_it_back:
        send_back(tx, graph, None, f"The person sent it back. {comment}".strip())
        return
    if choice == 1 and not question.choice:
        waits = not run.wakes_agent(quests.get(tx, run.quest_id))
        taken = join(
            [TAKEN_AS(option=question.options[0]), reports.WHEN_YOU_SAY if waits else None]
        )
        lifecycle.tell(tx, run, Kind.NOTICE, taken)
    _close(tx, graph, None if choice == reject else choice, by_person=True, comment=comment)


def judge(tx: Tx, run: runs.Run, accepts: bool) -> None:
    """Take the person's word on a brief that a policy decided."""
    learning.judge(tx, run, accepts)
    if not accepts:
        lifecycle.inform(tx, run, "The user has now rejected the brief, so act on none of it.")
        tx.signal(Topic.COUNCIL, run.id)  # Its file still says what was decided.


def _is_a_yes_enough(graph: TaskGraph) -> bool:
    """It may be mere praise, or be meant for another option that the vote favours."""
    brief, ruling = graph.brief(), graph.ruling()
    assert brief and ruling
    return ruling.option in (None, 1) and not brief.recommendation.needs_the_person


def _spent(graph: TaskGraph) -> Phrase:
    work = graph.current
    return reports.spent(sum(node.tokens for node in work), sum(node.cost for node in work))


def _ask_again(tx: Tx, node: Node, question: Question, text: Phrase, comment: str) -> None:
    question_id, _ = questions.ask(tx, question.quest_id, About.COUNCIL, text, question.options)
    output = runs.Output(comment=comment) if comment else None
    runs.change_node(tx, node.id, question_id=question_id, output=output)
    runs.change(tx, node.run_id, state=RunState.WAITING)


def send_back(tx: Tx, graph: TaskGraph, why: Phrase | None, feedback: str) -> None:
    run_setup.open_round(tx, graph.run, graph.setup, feedback)
    lifecycle.tell(tx, graph.run, Kind.PROGRESS, REWORKING(id=graph.run.id, why=why or ""))


def _close(
    tx: Tx, graph: TaskGraph, option: int | None, *, by_person: bool, comment: str = ""
) -> None:
    run, brief = graph.run, graph.brief()
    assert brief
    decision = brief.options[option - 1].action if option else None
    lines = [f"The question was: {run.question}", f"Summary: {brief.summary}"]
    if decision is None:
        lines.append("The user rejected the brief, so act on none of it.")
    else:
        lines.append(f"{'The user' if by_person else 'The council'} decided: {decision}")
    if comment:
        lines.append(f"The user's comment: {comment}")
    if option == 1 and brief.next_actions:
        lines.append(f"Next actions: {'; '.join(each.action for each in brief.next_actions)}")
    lines.append("Ask the user before any other action that reaches outside or cannot be undone.")
    lines.append(f"The user has the full brief, which is {graph.file} in the quest's folder.")
    runs.change(tx, run.id, decision=decision)
    lifecycle.end(tx, run, RunState.DONE, "\n".join(lines))
    learning.record(tx, run)
    if by_person:
        learning.judge(tx, run._replace(state=RunState.DONE), decision is not None)
