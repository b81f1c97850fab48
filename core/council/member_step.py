"""One member taking one step: the agent loop, its retries, and one chance to repair."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple, cast

from core.agents import loop
from core.agents.loop import Stuck
from core.agents.models import Rejected, Transient
from core.agents.models.registry import DEFAULT, ModelChain, Models, Outages
from core.council import flow, handovers, lifecycle, member_tools, runs, verdicts
from core.council.graph import TaskGraph
from core.council.handovers import BadHandover
from core.council.metering import Halted, MeteredHistory, StepFailed
from core.council.runs import Node
from core.errors import Refusal
from core.files.boundary import Boundary
from core.messaging.messages import Kind
from core.quests import model_choice, policy, questions
from core.quests.questions import About, Question
from core.quests.quests import Quest
from core.quests.spending import Limits
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Phrase, duration
from core.tools.tool import ToolServices
from core.tools.toolbox import Toolbox

log = logging.getLogger(__name__)

LONGEST_PAUSE = 120
REPAIR = "[Your hand-over was refused: {problem}\nSend the whole JSON object again, corrected.]"

MALFORMED = Phrase(
    "its hand-over was still malformed after a repair ({problem})",
    "修正一次后交接内容仍不合格式（{problem}）",
)
TIMED_OUT = Phrase("it timed out after {wait}", "超过 {wait}仍未完成")
NOT_ANSWERING = Phrase("the model did not answer ({cause})", "模型没有响应（{cause}）")
REFUSED = Phrase("{problem} {cause}", "{problem}{cause}")
CRASHED = Phrase("the gateway hit an error ({error})", "网关内部出错（{error}）")
MAY_IT_RUN = Phrase(
    "Council {id}: {name} wants to run this command.\n{command}",
    "智囊团 {id}：{name} 想运行这条命令。\n{command}",
)
NOT_RUN = Phrase(
    "Council {id}: that was no plain yes, so the command was not run. {name} gets your words.",
    "智囊团 {id}：这不是明确的同意，因此没有运行该命令。你的话已转给 {name}。",
)
RUN, DO_NOT = Phrase("Run it", "运行"), Phrase("Do not run it", "不运行")


class RunContext(NamedTuple):
    """What every member of a run works with."""

    services: ToolServices
    models: Models
    limits: Limits
    quest: Quest
    instruct: Callable[
        [TaskGraph, Node, Boundary | None], tuple[str, str]
    ]  # The system text and task.


class MemberStep:
    def __init__(self, run_context: RunContext, graph: TaskGraph, node: Node) -> None:
        self._run_context, self._graph, self._node = run_context, graph, node
        self._store = run_context.services.store
        self._step = graph.setup.steps[node.step]
        self._persona = graph.setup.personas[node.member]
        tools = member_tools.tools_for(self._persona, self._step)
        folder = graph.folder_of(node) if member_tools.needs_a_folder(tools) else None
        self._context = member_tools.MemberContext(
            run_context.services, run_context.quest, node.run_id, folder, self._approval
        )
        self._tools = Toolbox(self._context, lambda: tools)
        self._system, task = run_context.instruct(
            graph, node, self._context.boundary if tools else None
        )
        self._models = ModelChain(run_context.models, self._wanted_models, self._on_answer)
        self._history = MeteredHistory(self._store, graph, node, run_context.limits, task)
        self._has_repaired = False

    async def run(self) -> None:
        try:
            output = await self._persist()
        except Halted:
            return
        except Exception as error:
            await self._store.run(flow.fail, self._graph, self._node, _as_failure(error))
        else:
            await self._store.run(flow.finish, self._node, output)

    async def _system_message(self) -> str:
        return self._system

    def _wanted_models(self) -> list[str]:
        """A persona's own model may be a table's name, or a model of the default's provider."""
        models, own = self._run_context.models, self._persona.model
        if own and own.lower() in models.names:
            return [own.lower()]
        if own:
            return [DEFAULT if own == models.settings(DEFAULT).name else own]
        return [model_choice.chosen(self._run_context.quest, models)]

    async def _on_answer(self, name: str, outages: Outages) -> None:
        await self._store.run(
            model_choice.tell_of_outages, self._run_context.quest.id, name, outages
        )

    async def _persist(self) -> runs.Output:
        """A retry keeps the history, so the tools that have run do not run again."""
        for failures in range(self._step.retries + 1):
            try:
                async with asyncio.timeout(self._step.timeout_seconds) as self._deadline:
                    return await self._hand_over()
            except TimeoutError:
                why = TIMED_OUT(wait=duration(self._step.timeout_seconds))
            except Transient as error:
                why = NOT_ANSWERING(cause=error)
                if failures < self._step.retries:
                    pause = policy.retry_delay(failures, error.after) or 0
                    await asyncio.sleep(min(pause, LONGEST_PAUSE))
        raise StepFailed(why, is_unavailable=True)

    async def _hand_over(self) -> runs.Output:
        assert self._step.output
        facts = self._graph.facts(self._node)
        while True:
            try:
                response = await loop.run(
                    self._models, self._system_message, self._tools, self._history
                )
            except Stuck:  # What it has found so far is still worth having.
                self._history.wind_up()
                continue
            message = response.message
            message.text = message.text or "(empty)"  # Providers refuse an empty message.
            await self._history.add([message], response.usage)
            try:
                output = handovers.parse(self._step.output, message.text, facts)
            except BadHandover as error:
                problem = loop.problem_of(response) or str(error)
                if self._has_repaired:
                    raise StepFailed(MALFORMED(problem=problem)) from None
                self._has_repaired = True
                self._history.ask_for_repair(REPAIR.format(problem=problem))
                continue
            if sources := output.get("sources"):
                output["sources"] = await asyncio.to_thread(self._marked, sources)
            return cast(runs.Output, output)

    def _marked(self, sources: list[str]) -> list[runs.Source]:
        return [{"source": each, "verified": self._context.has_read(each)} for each in sources]

    @contextlib.asynccontextmanager
    async def _approval(self, command: str) -> AsyncIterator[bool]:
        """The step's time stands still until the command ends, or a retry would run it again."""
        clock = asyncio.get_running_loop()
        left = (self._deadline.when() or 0) - clock.time()
        self._deadline.reschedule(None)
        try:
            yield await self._may_run(command)
        finally:
            self._deadline.reschedule(clock.time() + left)

    async def _may_run(self, command: str) -> bool:
        run, node = self._graph.run, self._node

        def ask(tx: Tx) -> int:
            if not runs.is_current(tx, node):
                raise Halted
            text = MAY_IT_RUN(id=run.id, name=node.name, command=command)
            question_id, _ = questions.ask(tx, run.quest_id, About.COUNCIL, text, [RUN, DO_NOT])
            runs.change_node(tx, node.id, question_id=question_id)
            return question_id

        def closed(tx: Tx) -> Question | None:
            question = questions.get(tx, question_id)
            return question if question and question.state != "open" else None

        question_id = await self._store.run(ask)
        try:
            subject = (Topic.QUESTION, question_id)
            await self._store.signals.until(lambda: self._store.run(closed), subject)
        finally:
            await self._store.run(lifecycle.withdraw_question, question_id)
        question = await self._store.run(closed)
        if question and question.answer and verdicts.agrees(question) is None:
            told = NOT_RUN(id=run.id, name=node.name)
            await self._store.run(lifecycle.tell, run, Kind.NOTICE, told)
            raise Refusal(f"Not run. The person answered: {question.answer}")
        return bool(question and verdicts.agrees(question))


def _as_failure(error: Exception) -> StepFailed:
    if isinstance(error, StepFailed):
        return error
    if isinstance(error, Rejected):
        return StepFailed(REFUSED(problem=error.problem, cause=error.cause), is_unavailable=True)
    log.error("A council's step failed", exc_info=error)
    return StepFailed(CRASHED(error=repr(error)))
