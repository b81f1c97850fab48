"""Starts the jobs that are committed, kills those that are asked, and collects those that end."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from core.cluster import placement
from core.errors import Refusal
from core.jobs import credentials, inputs, jobs, logs, project_shell
from core.jobs.attach.backend import AttachedBackend
from core.jobs.backend import Backend, CannotStart, Outcome
from core.jobs.jobs import Job, JobKind, JobState, Origin
from core.jobs.local import LocalBackend
from core.jobs.slurm import sbatch
from core.jobs.ssh import SshBackend
from core.quests import projects, quests
from core.quests.quests import Quest
from core.store import Tx
from core.store.signals import Lanes, Topic
from core.watch import endings
from core.watch.endings import Ending
from gateway.services import Services

if TYPE_CHECKING:
    from core.jobs.slurm.backend import SlurmBackend
    from core.watch.watcher import Watcher

_UNSTARTED = (JobState.QUEUED, JobState.STARTING)


class JobManager:
    def __init__(self, services: Services) -> None:
        store, home = services.store, services.home
        remotes, shell = services.remotes, services.shell
        self._store, self._home, self._remotes, self._shell = store, home, remotes, shell
        self._settings = services.settings.patrol
        tokens, url, log_limit = services.tokens, services.url, services.settings.disk.log_bytes
        self._makers: dict[JobKind, Callable[[], Backend]] = {
            JobKind.LOCAL: lambda: LocalBackend(store, home, shell, tokens, url, log_limit),
            JobKind.ATTACHED: lambda: AttachedBackend(store, home, remotes),
            JobKind.SSH: lambda: SshBackend(store, home, remotes),
            JobKind.SLURM: lambda: self._slurm,
        }
        self._backends: dict[JobKind, Backend] = {}  # Each is made when a job first needs it.
        self._watcher: Watcher | None = None
        self._has_recovered = asyncio.Event()
        self._lanes = Lanes(store.signals, Topic.JOB, self._attend)

    async def start(self) -> None:
        """Adopt the jobs that are alive, and collect the rest. None is ever started again."""
        if allowed := await self._store.run(projects.credentials):  # Logs may show them.
            await asyncio.to_thread(credentials.variables, allowed)
        live = await self._store.run(_live_here)
        if started := [job for job in live if job.state not in _UNSTARTED]:
            outcomes = await self._outcomes(started)
            for job in started:
                if job.id in outcomes and await self._goes_on_in_slurm(job, outcomes[job.id]):
                    del outcomes[job.id]
            ids = {job.id for job in started}  # Asking may have changed their rows.
            started = [job for job in await self._store.run(_live_here) if job.id in ids]
            outcomes |= await self._outcomes([j for j in started if j.kind == JobKind.SLURM])
            await asyncio.gather(*map(self._expect, started))
            gone = [job for job in started if job.id in outcomes]
            ended = []
            for job in gone:
                quest = await self._store.run(quests.get, job.quest_id)
                ended.append(await self._ending(job, quest, outcomes[job.id]))
            adopted = [job for job in started if job.id not in outcomes]
            await self._store.run(endings.recover, ended, adopted)
            for job in gone:
                self._backend(job).release(job)
        self._has_recovered.set()
        for job in live:
            if job.state != JobState.QUEUED or job.kill_asked:
                self._store.signals.send(Topic.JOB, job.id)

    async def close(self) -> None:
        await self._lanes.close(grace=1)
        for backend in self._backends.values():
            await backend.close()
        if self._watcher:
            await self._watcher.close()

    def _backend(self, job: Job) -> Backend:
        if job.kind not in self._backends:
            self._backends[job.kind] = self._makers[job.kind]()
        return self._backends[job.kind]

    @cached_property
    def _slurm(self) -> "SlurmBackend":
        from core.jobs.slurm.backend import SlurmBackend

        return SlurmBackend(self._store, self._home, self._remotes)

    async def _goes_on_in_slurm(self, job: Job, ended: Outcome) -> bool:
        """If its command has submitted something, the job lasts until that has ended."""
        if not sbatch.may_submit(job):
            return False
        quest = await self._store.run(quests.get, job.quest_id)
        boundary = quest.boundary(self._home)
        ids, cluster = await asyncio.to_thread(sbatch.submitted, job.command, boundary, job.log)
        if ids:
            await self._slurm.take_over(job, quest, ended, ids, cluster)
            self._backend(job).release(job)
        return bool(ids)

    async def _outcomes(self, live: list[Job]) -> dict[int, Outcome]:
        """Each back end is asked once, about all of its jobs."""
        groups, outcomes = defaultdict(list), {}
        for job in live:
            groups[self._backend(job)].append(job)
        for backend, group in groups.items():
            outcomes.update(await backend.outcomes(group))
        return outcomes

    def _watching(self) -> "Watcher":
        if self._watcher is None:
            from core.research.ledger import primary_metric
            from core.watch.watcher import Watcher  # A gateway that only chats never needs it.

            self._watcher = Watcher(
                self._store, self._home, self._remotes, self._settings, primary_metric
            )
        return self._watcher

    async def _expect(self, job: Job) -> None:
        if job.origin != Origin.CALL:
            await self._watching().expect(job, await self._store.run(quests.get, job.quest_id))

    async def _attend(self, job_id: int) -> None:
        await self._has_recovered.wait()  # Or an end that `start` finds would be told twice.
        found = await self._store.run(_live_job, job_id)
        if found is None:
            if self._watcher:  # Its quest may have been deleted.
                self._watcher.forget(job_id)
            return
        job, quest = found
        backend = self._backend(job)
        if job.state in _UNSTARTED:
            await self._launch(job, quest)
        elif outcome := (await backend.outcomes([job])).get(job.id):
            if await self._goes_on_in_slurm(job, outcome):
                return
            await self._store.run(endings.end, await self._ending(job, quest, outcome))
            backend.release(job)
        else:
            if job.kill_asked:
                await backend.kill(job)
            await backend.follow(job)
            if job.origin != Origin.CALL:
                await self._watching().follow(job, quest)

    async def _launch(self, job: Job, quest: Quest) -> None:
        if job.kill_asked:
            state = JobState.CANCELLED if job.state == JobState.QUEUED else JobState.KILLED
            await self._store.run(endings.end, Ending(job.id, Outcome(state)))
            return
        if job.state == JobState.QUEUED or not await self._store.run(inputs.is_ready, job.id):
            return
        if job.kind == JobKind.LOCAL:
            await self._expect(job)
        try:
            await self._backend(job).start(job, quest)
        except CannotStart as error:
            if self._watcher:
                self._watcher.forget(job.id)
            cause, boundary = f"The job could not start: {error}", quest.boundary(self._home)
            with contextlib.suppress(OSError, Refusal):  # Tools and /log look for it there.
                await asyncio.to_thread(boundary.write, boundary.folder / job.log, cause.encode())
            await self._store.run(endings.end, Ending(job.id, Outcome(JobState.EXITED, 127), cause))
            return
        self._store.signals.send(Topic.JOB, job.id)
        self._store.signals.send(Topic.PATROL, quest.id)

    async def _ending(self, job: Job, quest: Quest, outcome: Outcome) -> Ending:
        last_read = None if job.origin == Origin.CALL else await self._watching().finish(job, quest)
        boundary, count = quest.boundary(self._home), endings.LINES_FOR_THE_AGENT
        last_lines = await asyncio.to_thread(logs.last_lines, boundary, job.log, count)
        refused = None
        if job.confined and job.origin != Origin.CALL and outcome.exit_code and not job.kill_asked:
            refused = await project_shell.find_refused(self._store, self._shell, self._home, job)
        return Ending(job.id, outcome, last_lines, last_read, refused)


def _live_here(tx: Tx) -> list[Job]:
    return [job for job in jobs.all_live(tx) if placement.is_ours(tx, Topic.JOB, job.id)]


def _live_job(tx: Tx, job_id: int) -> tuple[Job, Quest] | None:
    job = jobs.get(tx, job_id)
    return (job, quests.get(tx, job.quest_id)) if job and job.is_live else None
