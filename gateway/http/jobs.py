"""The route behind `questgate run`."""

import asyncio
import contextlib

from aiohttp import web
from pydantic import Field

from core.errors import Refusal
from core.jobs import jobs, processes
from core.jobs.jobs import Job, Origin, State
from core.jobs.manager import our_part_of_order
from core.people import OWNER, chats
from core.quests import quests, workspace
from core.quests.quests import Mode, Quest
from core.signals import Topic
from core.store import Tx
from core.tools.tool import Arguments
from core.watch import rules
from gateway.http.access import SERVICES, person_of

routes = web.RouteTableDef()

ELSEWHERE = (
    "The gateway cannot see this shell's processes. Use `questgate run` on the gateway's own "
    "machine, and in its container if it has one."
)


class Adoption(Arguments):
    """A supervisor that the caller has started, so that the job has the caller's environment."""

    command: str = Field(min_length=1)
    folder: str
    pid: int = Field(gt=0, lt=2**31)
    pid_started: float
    quest: int | None = Field(None, gt=0, lt=2**31)
    watches: tuple[str, ...] = Field((), max_length=rules.MOST_RULES)


@routes.post("/api/jobs")
async def adopt(request: web.Request) -> web.Response:
    person_of(request, only_owner=True)
    services, asked = request.app[SERVICES], Adoption.model_validate_json(await request.read())
    if not processes.is_supervisor(asked.pid, asked.pid_started):
        raise Refusal(ELSEWHERE)
    watches = {rules.parse(text).text: False for text in asked.watches}
    workdir = None
    with contextlib.suppress(Refusal):  # The job may run where an agent may not, such as in ~.
        workdir = await asyncio.to_thread(
            workspace.choose_workdir, asked.folder, services.home, None
        )

    def record(tx: Tx) -> tuple[Job, Quest]:
        if asked.quest is None:
            quest = quests.create(tx, OWNER, asked.command, Mode.COPILOT, services.host, workdir)
        elif (named := quests.find(tx, asked.quest)) and named.person_id == OWNER:
            quest = named
        else:
            raise Refusal(f"You have no quest {asked.quest}.")
        for chat in chats.direct(tx, OWNER):
            chats.follow(tx, chat.id, quest.id, steers=True)
        job_id = jobs.start(
            tx,
            quest.id,
            asked.command,
            Origin.PERSON,
            confined=False,
            state=State.RUNNING,
            workdir=asked.folder,
            pid=asked.pid,
            pid_started=asked.pid_started,
            watches=watches or None,
        )
        tx.signal(Topic.PATROL, quest.id)
        job = jobs.get(tx, job_id)
        assert job
        return job, quest

    job, quest = await services.store.run(record)
    order = await asyncio.to_thread(
        our_part_of_order, services.home, services.tokens, services.url, job, quest
    )
    return web.json_response({"job": job.id, "quest": quest.id, "order": order}, status=201)
