"""Launches the jobs that are committed, kills those that are asked, and collects those that end."""

import asyncio
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from core.errors import Refusal
from core.home import Home
from core.jobs import jobs, logs, processes, reports
from core.jobs.jobs import Job, Origin, State
from core.jobs.shell import Shell
from core.language import join
from core.messaging import outbox
from core.messaging.mailbox import Cause
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.people.tokens import Scope, Tokens
from core.quests import control, quests
from core.quests.quests import Quest
from core.signals import Lanes, Topic
from core.store import Store, Tx
from core.watch.settings import PatrolSettings

LINES_FOR_PEOPLE = 8
LINES_FOR_THE_AGENT = 30


class JobManager:
    def __init__(
        self,
        store: Store,
        home: Home,
        shell: Shell,
        tokens: Tokens,
        url: str,
        settings: PatrolSettings | None = None,
    ) -> None:
        self._store, self._home, self._shell, self._tokens = store, home, shell, tokens
        self._url = url
        self._watches: dict[int, Callable[[], object]] = {}
        self._lanes = Lanes(store.signals, Topic.JOB, self._attend)

    async def start(self) -> None:
        for job in await self._store.run(jobs.all_live):
            self._store.signals.send(Topic.JOB, job.id)

    async def close(self) -> None:
        await self._lanes.close(grace=1)
        for unwatch in self._watches.values():
            unwatch()

    async def _attend(self, job_id: int) -> None:
        found = await self._store.run(_live_job, job_id)
        if found is None:
            return
        job, quest = found
        if job.state == State.STARTING:
            await self._launch(job, quest)
        elif not processes.is_alive(job):
            await self._collect(job, quest)
        else:
            if job.kill_asked:
                processes.terminate(job)
            if job.id not in self._watches:
                self._watches[job.id] = processes.watch(job, partial(self._exited, job.id))

    def _exited(self, job_id: int) -> None:
        self._watches.pop(job_id)()
        self._store.signals.send(Topic.JOB, job_id)

    async def _launch(self, job: Job, quest: Quest) -> None:
        if job.kill_asked:
            await self._store.run(_end, job, {"state": State.KILLED}, "")
            return
        hidden = await self._store.run(quests.workdirs_of_others, quest.person_id)
        try:
            order = await asyncio.to_thread(self._order, job, quest, hidden)
            supervisor = await asyncio.to_thread(processes.Supervisor)
        except (OSError, Refusal) as error:
            failed = {"state": State.EXITED, "exit_code": 127}
            await self._store.run(_end, job, failed, f"The job could not start: {error}")
            return
        try:
            running = {"pid": supervisor.pid, "pid_started": supervisor.started}
            await self._store.run(jobs.change, job.id, state=State.RUNNING, **running)
        except BaseException:
            supervisor.order(None)
            raise
        await asyncio.to_thread(supervisor.order, order)
        self._store.signals.send(Topic.JOB, job.id)
        self._store.signals.send(Topic.PATROL, quest.id)

    def _order(self, job: Job, quest: Quest, hidden: list[Path]) -> dict[str, object]:
        boundary = quest.boundary(self._home)
        for path in (boundary.folder / job.log, self._outcome(job)):
            path.parent.mkdir(parents=True, exist_ok=True)
        cwd = boundary.resolve(job.workdir or ".")
        ours = {
            "QUESTGATE_URL": self._url,
            "QUESTGATE_TOKEN": self._tokens.issue(Scope.JOB, quest.id),
        }
        return {
            "argv": self._shell.argv(job, quest, cwd, hidden),
            "env": self._shell.environment(os.environ) | ours,
            "cwd": str(cwd),
            "logs": [str(boundary.folder / log) for log in (job.log, job.error_log)],
            "timeout": job.timeout,
            "outcome": str(self._outcome(job)),
        }

    async def _collect(self, job: Job, quest: Quest) -> None:
        def read() -> tuple[dict[str, Any], str]:
            path = self._outcome(job)
            outcome = json.loads(path.read_bytes()) if path.exists() else {"state": State.VANISHED}
            return outcome, logs.last_lines(
                quest.boundary(self._home), job.log, LINES_FOR_THE_AGENT
            )

        await self._store.run(_end, job, *await asyncio.to_thread(read))
        self._outcome(job).unlink(missing_ok=True)

    def _outcome(self, job: Job) -> Path:
        return self._home.run / "jobs" / f"{job.id}.json"


def news_key(job_id: int) -> str:
    """Names the mail that tells the agent of a job's end."""
    return f"job:{job_id}"


def _live_job(tx: Tx, job_id: int) -> tuple[Job, Quest] | None:
    job = jobs.get(tx, job_id)
    return (job, quests.get(tx, job.quest_id)) if job and job.is_live else None


def _end(tx: Tx, job: Job, outcome: dict[str, Any], last_lines: str) -> None:
    outcome = {"ended_at": tx.now} | outcome
    jobs.change(tx, job.id, **outcome)
    tx.signal(Topic.JOB_ENDED, job.id)
    if job.origin == Origin.CALL or (quest := quests.find(tx, job.quest_id)) is None:
        return
    job = job._replace(**outcome)
    described = reports.describe(job, tx.now)
    kind = Kind.MILESTONE if job.succeeded or job.state == State.KILLED else Kind.ALERT
    shown = "\n".join(last_lines.split("\n")[-LINES_FOR_PEOPLE:])
    outbox.publish(tx, quest.id, Push(kind, join([described, shown])))
    if job.origin == Origin.AGENT:
        news = f"[{described.en}. The user has been told. Its last lines:]\n{last_lines}"
        control.post(tx, quest, Cause.JOB, news, key=news_key(job.id))
    tx.signal(Topic.PATROL, quest.id)
