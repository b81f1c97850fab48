"""A connector's login, for a page or a script to drive. Only the owner may."""

import asyncio
import contextlib
import io
import logging
from typing import Literal

import segno
from aiohttp import web
from pydantic import Field

from connectors.login import Step
from core.errors import Missing, Refusal
from core.files.home import Home
from core.store.signals import cancel_all
from core.text.language import Phrase
from core.tools.tool import Arguments
from gateway.http.routing import Caller, Who, route
from gateway.http.shapes import View
from gateway.platforms import login
from gateway.platforms.connectors import Connectors
from gateway.services import Services

log = logging.getLogger(__name__)

LONGEST_WAIT = 25
SVG = "image/svg+xml"
Stage = Literal["waiting", "asking", "done", "failed"]

NOT_BEGUN = Phrase("No login has begun.", "尚未开始登录。")
NOT_ASKING = Phrase("The login is not asking anything.", "登录流程当前不需要输入。")
NO_CODE = Phrase("This login has no code to scan.", "这次登录没有可扫描的二维码。")


class Typed(Arguments):
    text: str


class Seen(Arguments):
    seen: int = Field(0, ge=0, description="The number of steps that you already have")


class StepView(View):
    kind: Literal["scan", "tell", "ask"]
    text: str
    code: str = Field(description="What the QR code of a `scan` step holds")


class LoginView(View):
    state: Stage
    steps: list[StepView]


class Attempt:
    """One login, which goes on between requests."""

    def __init__(self, home: Home, connectors: Connectors, name: str) -> None:
        self.steps: list[Step] = []
        self.state: Stage = "waiting"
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


class Attempts(dict[str, Attempt]):
    def __init__(self, services: Services) -> None:
        super().__init__()

    async def close(self) -> None:
        await cancel_all(attempt.task for attempt in self.values())


@route("POST", "/login/{name}", Who.OWNER)
async def begin(caller: Caller, name: str) -> LoginView:
    """Begin a connector's login, in place of any that is under way."""
    login.login_class(name)
    attempts = caller.shared(Attempts)
    if earlier := attempts.get(name):
        earlier.task.cancel()
    attempts[name] = Attempt(caller.services.home, caller.connectors, name)
    return await follow(caller, name, Seen())


@route("GET", "/login/{name}", Who.OWNER)
async def follow(caller: Caller, name: str, query: Seen) -> LoginView:
    """Wait up to 25 seconds for a login's next step."""
    attempt = _attempt(caller, name)
    await attempt.past(query.seen)
    return _view(caller, attempt)


@route("POST", "/login/{name}/answer", Who.OWNER)
async def answer(caller: Caller, name: str, body: Typed) -> LoginView:
    """Answer what a login is asking."""
    attempt = _attempt(caller, name)
    if attempt.state != "asking":
        raise Refusal(NOT_ASKING)
    attempt.state = "waiting"
    attempt.answers.put_nowait(body.text)
    return _view(caller, attempt)


@route("GET", "/login/{name}/code.svg", Who.OWNER, media=SVG)
async def code(caller: Caller, name: str) -> web.Response:
    """Draw a login's current QR code."""
    if not (codes := [step.code for step in _attempt(caller, name).steps if step.code]):
        raise Missing(NO_CODE)
    segno.make_qr(codes[-1]).save(picture := io.BytesIO(), "svg", scale=6, light="white")
    return web.Response(body=picture.getvalue(), content_type=SVG)


@route("POST", "/login/{name}/reload", Who.OWNER)
async def reload(caller: Caller, name: str) -> LoginView:
    """Take up a login that another process has saved."""
    login.login_class(name)
    table = await login.table_of(caller.services.home, name)
    await asyncio.shield(caller.connectors.reload(name, table))
    return LoginView(state="done", steps=[])


def _attempt(caller: Caller, name: str) -> Attempt:
    if (attempt := caller.shared(Attempts).get(name)) is None:
        raise Missing(NOT_BEGUN)
    return attempt


def _view(caller: Caller, attempt: Attempt) -> LoginView:
    steps = [StepView(kind=s.kind, text=caller.say(s.text), code=s.code) for s in attempt.steps]
    return LoginView(state=attempt.state, steps=steps)
