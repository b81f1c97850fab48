"""Carries one run as far as it can go, with a task for each member that is at work."""

import asyncio
import io
import time
from collections.abc import Callable
from functools import partial

from core.council import briefs, flow, lifecycle, run_setup, runs, selection, verdicts
from core.council.graph import TaskGraph
from core.council.member_step import MemberStep, RunContext
from core.council.runs import NodeState, Run, RunState
from core.errors import Refusal
from core.messaging import chats, mailbox, outbox, spool_cleanup
from core.messaging.messages import Capabilities
from core.quests import quests
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Topic
from core.text.language import Language, Phrase, Text, say
from gateway.councils.libraries import library_of
from gateway.services import Services
from prompts import council as prompts

NOT_SAVED = Phrase(
    "The brief could not be saved in the quest's folder: {cause}", "简报未能保存到任务目录：{cause}"
)
FILE_IS_AT = Phrase("The full brief is {path}.", "完整简报见 {path}。")


async def drive(services: Services, run_id: int) -> None:
    run = await services.store.run(runs.get, run_id)
    if run and run.accepted is False:
        if graph := await services.store.run(TaskGraph.load, run_id):
            destination = await services.store.run(_destination, run)
            await asyncio.to_thread(CouncilRunner(services, graph, *destination).save, graph)
        return
    if run is None or run.state not in (RunState.RUNNING, RunState.WAITING):
        return
    if not run.round:
        await _convene(services, run)
    if graph := await services.store.run(flow.recover, run_id):
        quest, connector, language = await services.store.run(_destination, run)
        await CouncilRunner(services, graph, quest, connector, language).drive()


async def _convene(services: Services, run: Run) -> None:
    def files_are_here(tx: Tx) -> bool:
        return mailbox.ready(tx, run.quest_id) == mailbox.unread(tx, run.quest_id)

    library, store = library_of(services, run.person_id), services.store
    subjects = (Topic.QUEST, run.quest_id), (Topic.COUNCIL, run.id)
    await store.signals.until(lambda: store.run(files_are_here), *subjects)
    try:
        council, personas = await asyncio.to_thread(
            lambda: (library.councils.get(run.council), library.personas.read())
        )
        matches = await asyncio.to_thread(selection.matching, personas.usable, run.question)
        await store.run(run_setup.convene, run.id, council, personas, matches)
    except Refusal as refusal:
        await store.run(run_setup.refuse, run.id, refusal.text)


def _destination(tx: Tx, run: Run) -> tuple[Quest, str, Language]:
    """The run's quest, and the connector and language in which its brief will be read."""
    quest = quests.get(tx, run.quest_id)
    chat_id = quest.chat_id or next(iter(chats.following(tx, quest.id)), None)
    connector = chats.get(tx, chat_id).connector if chat_id else ""
    return quest, connector, outbox.language_of(tx, quest.id)


class CouncilRunner:
    def __init__(
        self, services: Services, graph: TaskGraph, quest: Quest, connector: str, language: Language
    ) -> None:
        self._services, self._store = services, services.store
        self._run_id, self._quest = graph.run.id, quest
        self._connector, self._language = connector, language
        self._tasks: dict[tuple[int, int], asyncio.Task[None]] = {}  # By node and start.

    async def drive(self) -> None:
        run_context = await asyncio.to_thread(self._run_context)
        with self._store.signals.watch((Topic.COUNCIL, self._run_id)) as changed:
            try:
                while graph := await self._store.run(flow.advance, self._run_id):
                    if verdicts.is_due(graph):
                        await self._present(graph)
                        continue
                    if run_context is None and graph.in_state(NodeState.RUNNING):
                        await self._store.run(_hold_for_a_model, graph)
                        return
                    if not (run_context and self._sync_tasks(run_context, graph, changed.set)):
                        if graph.run.state == RunState.DONE:  # The file gets the decision.
                            await asyncio.to_thread(self.save, graph)
                        return
                    await changed.wait()
                    changed.clear()
            finally:
                for task in self._tasks.values():
                    task.cancel()
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _sync_tasks(
        self, run_context: RunContext, graph: TaskGraph, wake: Callable[[], None]
    ) -> bool:
        """Make the tasks match the running nodes, and say whether there are any."""
        wanted = {(node.id, node.starts): node for node in graph.in_state(NodeState.RUNNING)}
        for key, task in self._tasks.items():
            if key not in wanted and not task.cancelling():
                task.cancel()
            elif task.done() and not task.cancelled():
                task.result()  # Raises if its result was not stored, which restarts the run.
        for key, node in wanted.items():
            if key not in self._tasks:
                self._tasks[key] = asyncio.create_task(MemberStep(run_context, graph, node).run())
                self._tasks[key].add_done_callback(lambda _: wake())
        return bool(wanted)

    @property
    def _surface(self) -> Capabilities | None:
        connector = self._services.connectors.get(self._connector)
        return connector.capabilities if connector else None

    def _run_context(self) -> RunContext | None:
        services = self._services
        if not services.models:
            return None
        contract = services.prompts.current().page(f"connectors/{self._connector}.md")
        reader = prompts.Reader(contract, self._surface, self._language)
        instruct = partial(prompts.instruct, prompts.pages(), reader)
        return RunContext(
            services, services.models, services.settings.limits, self._quest, instruct
        )

    async def _present(self, graph: TaskGraph) -> None:
        def prepare() -> tuple[list[str], Text | None]:
            content, trouble = self.save(graph)
            if self._surface and not self._surface.max_file_bytes:
                return [], trouble or FILE_IS_AT(path=graph.file)
            name = f"council-{self._run_id}-brief.md"
            return [self._services.spool.add(name, io.BytesIO(content))], trouble

        async with spool_cleanup.afterwards(self._store, self._services.spool):
            files, note = await asyncio.to_thread(prepare)
            await self._store.run(verdicts.present, self._run_id, graph.setup, files, note)

    def save(self, graph: TaskGraph) -> tuple[bytes, Phrase | None]:
        """Write the full brief. Returns it, and why it could not be written if it could not."""
        brief, ruling = graph.brief(), graph.ruling()
        assert brief and ruling
        text = say(briefs.full(graph, brief, ruling, time.time()), self._language)
        content = f"{text}\n".encode()
        boundary = self._quest.boundary(self._services.home)
        try:
            boundary.write(boundary.folder / graph.file, content)
        except (Refusal, OSError) as error:
            return content, NOT_SAVED(cause=error)
        return content, None


def _hold_for_a_model(tx: Tx, graph: TaskGraph) -> None:
    flow.recover(tx, graph.run.id)
    lifecycle.hold(tx, graph.run, RunState.STOPPED, lifecycle.NO_MODEL)
    if graph.run.by_agent:
        lifecycle.inform(tx, graph.run, "It cannot work, since the gateway has no model.")
