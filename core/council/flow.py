"""Moves a run on, in one transaction: takes the person's answers, and starts what is ready."""

from collections import defaultdict

from core.council import invitations, lifecycle, reports, run_setup, runs, verdicts
from core.council.graph import TaskGraph
from core.council.handovers import Ballot
from core.council.metering import StepFailed
from core.council.runs import Node, NodeState, RunState
from core.council.templates import CHOICE, DECIDE
from core.messaging.messages import Kind
from core.quests import questions, quests
from core.quests.questions import About, Question
from core.store import Tx
from core.text import headline
from core.text.language import Phrase, join

MAY_IT_START = Phrase(
    "Council {id}: may {names} start the step “{step}”?",
    "智囊团 {id}：是否允许 {names} 开始“{step}”这一步？",
)
START, SKIP = Phrase("Start it", "开始"), Phrase("Skip it", "跳过")
DECLINED = Phrase("you did not approve it", "你未批准")
NO_BRIEF = Phrase(
    "Council {id} could not write a brief.\n{failures}\n/resume tries the failed steps again.",
    "智囊团 {id} 未能形成简报。\n{failures}\n发送 /resume 重试失败的步骤。",
)
CALLED_OFF = Phrase(
    "Council {id} has ended, since no brief can be written without that step.",
    "缺少这一步无法形成简报，智囊团 {id} 已结束。",
)


def recover(tx: Tx, run_id: int) -> TaskGraph | None:
    """No work is under way in this process, so whatever seems to be was cut short."""
    for node in runs.nodes_of(tx, run_id):
        if node.state in (NodeState.RUNNING, NodeState.PENDING):
            lifecycle.withdraw_question(tx, node.question_id)
        if node.state == NodeState.RUNNING:
            runs.put_back(tx, node)
    if graph := TaskGraph.load(tx, run_id):
        lifecycle.kill_commands(tx, graph.run)
    return graph


def advance(tx: Tx, run_id: int) -> TaskGraph | None:
    """Make every move that needs no model. The running nodes are then the work to be done."""
    graph = TaskGraph.load(tx, run_id)
    while graph and _move(tx, graph):
        graph = TaskGraph.load(tx, run_id, graph.setup)
    if graph:
        runs.update_reason(tx, graph.run.quest_id)
    return graph


def finish(tx: Tx, node: Node, output: runs.Output) -> None:
    if runs.is_current(tx, node):
        runs.change_node(tx, node.id, state=NodeState.DONE, output=output, ended_at=tx.now)
        invitations.apply(tx, node, output)


def fail(tx: Tx, graph: TaskGraph, node: Node, failure: StepFailed) -> None:
    """Record a failure. A member that is unavailable is replaced once, but never in a vote."""
    if not runs.is_current(tx, node):
        return
    error = lifecycle.as_stored(tx, graph.run, failure.text)
    runs.change_node(tx, node.id, state=NodeState.FAILED, error=error, ended_at=tx.now)
    is_vote = node.step == DECIDE and node.role == "decision-maker"
    if not failure.is_unavailable or node.replaces or is_vote:
        return
    nodes = runs.nodes_of(tx, node.run_id)
    tried = {each.member for each in nodes if (each.round, each.step) == (node.round, node.step)}
    for seat in graph.setup.reserves:
        if seat.role == node.role and seat.member not in tried:
            step, persona = graph.setup.steps[node.step], graph.setup.personas[seat.member]
            run_setup.add_node(tx, graph.run, step, persona, replaces=node.name)
            return


def _move(tx: Tx, graph: TaskGraph) -> bool:
    """Make one move, if there is one to make."""
    run = graph.run
    if run.state not in (RunState.RUNNING, RunState.WAITING):
        return False
    asking = graph.in_state(NodeState.ASKING)
    for node in asking:
        question = questions.get(tx, node.question_id or 0)
        if question and question.state != "open":
            runs.change(tx, run.id, state=RunState.RUNNING)
            _apply_answer(tx, graph, node, question)
            return True
    if run.state == RunState.WAITING:
        return False
    quest = quests.get(tx, run.quest_id)
    # An answer ends a stop, as a message does, but no pause.
    if quest.state == quests.QuestState.PAUSED:
        runs.stop(tx, quest)
        return True
    runs.reopen(tx, quest)
    if _start_ready(tx, graph) or _rework(tx, graph):
        return True
    if asking and not graph.in_state(NodeState.RUNNING):
        runs.change(tx, run.id, state=RunState.WAITING)
        return True
    return False


def _apply_answer(tx: Tx, graph: TaskGraph, node: Node, question: Question) -> None:
    if question.state == "withdrawn":
        lifecycle.cancel(tx, graph.run)
    elif node.step == CHOICE:
        verdicts.apply_choice(tx, graph, node, question)
    elif (agrees := verdicts.agrees(question)) is False:
        error = lifecycle.as_stored(tx, graph.run, DECLINED)
        runs.change_node(tx, node.id, state=NodeState.SKIPPED, error=error)
    else:  # Words that are neither yes nor no approve nothing, so it asks again.
        runs.change_node(tx, node.id, state=NodeState.PENDING, approved=bool(agrees))


def _start_ready(tx: Tx, graph: TaskGraph) -> bool:
    setup, pending = graph.setup, graph.in_state(NodeState.PENDING)
    ready = [node for node in pending if all(other.is_over for other in graph.inputs(node))]
    if _cannot_write_brief(graph, ready):
        _give_up(tx, graph)
        return True
    free = setup.council.limits.parallel - len(graph.in_state(NodeState.RUNNING))
    unapproved: defaultdict[str, list[Node]] = defaultdict(list)
    starting: list[Node] = []
    for node in ready:
        constraints = setup.personas[node.member].team.constraints
        if (setup.steps[node.step].approval or constraints.approval) and not node.approved:
            unapproved[node.step].append(node)
        elif len(starting) < free:
            starting.append(node)
    for node in starting:
        runs.change_node(
            tx, node.id, state=NodeState.RUNNING, starts=node.starts + 1, started_at=tx.now
        )
    for group in unapproved.values():
        _ask_approval(tx, graph, group)
    return bool(starting or unapproved)


def _cannot_write_brief(graph: TaskGraph, ready: list[Node]) -> bool:
    """The synthesizer has failed, or would have nothing but a plan to write from."""
    writers = graph.brief_writers
    if all(node.is_over for node in writers):
        return not any(node.output for node in writers)
    if not any(node in ready for node in writers):
        return False
    inputs = graph.inputs(writers[0])
    substance = [node for node in inputs if graph.format(node) != "plan"] or inputs
    return not any(node.output for node in substance)


def _give_up(tx: Tx, graph: TaskGraph) -> None:
    run = graph.run
    failed = [node for node in graph.current if node.state == NodeState.FAILED]
    if not failed or any(node.state == NodeState.SKIPPED for node in graph.brief_writers):
        lifecycle.tell(tx, run, Kind.NOTICE, CALLED_OFF(id=run.id))
        lifecycle.cancel(tx, run)
        return
    failures = join(join(["-", reports.describe(node, tx.now)], " ") for node in failed)
    lifecycle.hold(tx, run, RunState.STUCK, NO_BRIEF(id=run.id, failures=failures))
    if run.by_agent:
        lifecycle.inform(tx, run, f"It could not write a brief. The user was told.\n{failures.en}")


def _ask_approval(tx: Tx, graph: TaskGraph, group: list[Node]) -> None:
    names = {node.member: node.name for node in group}
    plans = (node.output or {} for node in graph.inputs(group[0]))
    tasks = [
        f"- {names[task['member']]}: {headline(task['task'], 400)}"
        for plan in plans
        for task in plan.get("tasks", ())
        if task["member"] in names
    ]
    who, step = ", ".join(names.values()), reports.step(group[0])
    asked = MAY_IT_START(id=graph.run.id, names=who, step=step)
    question_id, _ = questions.ask(
        tx, graph.run.quest_id, About.COUNCIL, join([asked, *tasks]), [START, SKIP]
    )
    for node in group:
        runs.change_node(tx, node.id, state=NodeState.ASKING, question_id=question_id)


def _rework(tx: Tx, graph: TaskGraph) -> bool:
    if (ruling := graph.ruling()) is None or ruling.kind != "rework":
        return False
    reasons = (
        f"{node.name} chose option {vote.option}: {vote.reason}"
        for node, vote in graph.votes()
        if isinstance(vote, Ballot)
    )
    verdicts.send_back(tx, graph, ruling.why, "\n".join([ruling.why.en, *reasons]))
    return True
