"""A connector's login, for a page or a script to drive. Only the owner may."""

import asyncio
import contextlib
import io
import logging
from typing import Literal

from aiohttp import web

from connectors.login import Step
from core.errors import Refusal
from core.home import Home
from core.language import Language, say
from core.tools.tool import Arguments
from gateway import login
from gateway.hosting import Connectors
from gateway.http.access import SERVICES, person_of

log = logging.getLogger(__name__)

LONGEST_WAIT = 25

routes = web.RouteTableDef()


class Answer(Arguments):
    text: str


class Attempt:
    """One login, which goes on between requests."""

    def __init__(self, home: Home, connectors: Connectors, name: str) -> None:
        self.steps: list[Step] = []
        self.state: Literal["waiting", "asking", "done", "failed"] = "waiting"
        self.answers: asyncio.Queue[str] = asyncio.Queue()
        self._changed = asyncio.Condition()
        self.task = asyncio.create_task(self._run(home, connectors, name))

    async def past(self, seen: int) -> None:
        """Wait a while for more than `seen` steps, or for the end."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT), self._changed:
                await self._changed.wait_for(
                    lambda: len(self.steps) > seen or self.state in ("done", "failed")
                )

    async def _run(self, home: Home, connectors: Connectors, name: str) -> None:
        try:
            await login.log_in(home, name, self._show)
            await connectors.reload(name, await login.table_of(home, name))
            self.state = "done"
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("The login to %s failed", name)
            why = error.text if isinstance(error, Refusal) else type(error).__name__
            self.steps.append(Step("tell", why))
            self.state = "failed"
        await self._announce()

    async def _show(self, step: Step) -> str:
        self.steps.append(step)
        self.state = "asking" if step.kind == "ask" else "waiting"
        await self._announce()
        return await self.answers.get() if step.kind == "ask" else ""

    async def _announce(self) -> None:
        async with self._changed:
            self._changed.notify_all()


CONNECTORS = web.AppKey("connectors", Connectors)
ATTEMPTS = web.AppKey("logins", dict[str, Attempt])


def attach(app: web.Application, connectors: Connectors) -> None:
    async def abandon(_: web.Application) -> None:
        tasks = [attempt.task for attempt in app[ATTEMPTS].values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    app[CONNECTORS], app[ATTEMPTS] = connectors, {}
    app.on_cleanup.append(abandon)


@routes.post("/api/login/{name}")
async def begin(request: web.Request) -> web.StreamResponse:
    name, app = _name(request), request.app
    if earlier := app[ATTEMPTS].get(name):
        earlier.task.cancel()
    app[ATTEMPTS][name] = Attempt(app[SERVICES].home, app[CONNECTORS], name)
    return await follow(request)


@routes.get("/api/login/{name}")
async def follow(request: web.Request) -> web.Response:
    attempt, seen = _attempt(request), request.query.get("seen", "0")
    if not seen.isdecimal():
        raise Refusal("`seen` is the number of steps that you already have.")
    await attempt.past(int(seen))
    return _described(request, attempt)


@routes.post("/api/login/{name}/answer")
async def answer(request: web.Request) -> web.Response:
    attempt, given = _attempt(request), Answer.model_validate_json(await request.read())
    if attempt.state != "asking":
        raise Refusal("The login is not asking anything.")
    attempt.state = "waiting"
    attempt.answers.put_nowait(given.text)
    return _described(request, attempt)


@routes.get("/api/login/{name}/code.svg")
async def code(request: web.Request) -> web.Response:
    import segno

    if not (codes := [step.code for step in _attempt(request).steps if step.code]):
        raise web.HTTPNotFound(text="This login has no code to scan.")
    segno.make_qr(codes[-1]).save(picture := io.BytesIO(), "svg", scale=6, light="white")
    return web.Response(body=picture.getvalue(), content_type="image/svg+xml")


@routes.post("/api/login/{name}/reload")
async def reload(request: web.Request) -> web.Response:
    """Take up a login that another process has saved."""
    name = _name(request)
    table = await login.table_of(request.app[SERVICES].home, name)
    await asyncio.shield(request.app[CONNECTORS].reload(name, table))
    return web.json_response({"state": "done"})


def _name(request: web.Request) -> str:
    person_of(request, only_owner=True)
    login.login_class(name := request.match_info["name"])
    return name


def _attempt(request: web.Request) -> Attempt:
    if (attempt := request.app[ATTEMPTS].get(_name(request))) is None:
        raise web.HTTPNotFound(text="No login has begun.")
    return attempt


def _described(request: web.Request, attempt: Attempt) -> web.Response:
    language: Language = "zh" if request.query.get("lang") == "zh" else "en"
    steps = [
        {"kind": step.kind, "text": say(step.text, language), "code": step.code}
        for step in attempt.steps
    ]
    return web.json_response({"state": attempt.state, "steps": steps})
