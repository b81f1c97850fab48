"""A route is declared once, as a typed function. Its plumbing and its description come from that.

After the `Caller`, a handler's parameters are `body` and `query` (pydantic models) and those named
in its path. One of type `Quest` is given only a quest of the caller's own. The handler's docstring
is the route's summary, and its return type is the response. A handler that is not `async` runs as
a unit of work if it takes a `tx` first, and otherwise in a thread.
"""

import asyncio
import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from typing import Any, Protocol, TypeVar, get_type_hints

from aiohttp import web
from pydantic import BaseModel

from core.bounds import Flooded
from core.errors import Missing, Refusal
from core.messaging import spool_cleanup
from core.people import OWNER
from core.people.tokens import Bearer, Scope
from core.quests import quests
from core.quests.quests import Quest
from core.store import Store, Tx
from core.text.language import Language, Phrase, Text, say
from gateway.actions.actor import Actor
from gateway.http import api
from gateway.http.access import NOT_ALLOWED, TICKET, bearer_of, language_of
from gateway.platforms.connectors import Connectors
from gateway.services import Services

JSON, EVENTS, BYTES = "application/json", "text/event-stream", "application/octet-stream"
LONG_BODY_BYTES = 64 << 10  # A longer body would hold up the event loop.

NO_QUEST = Phrase("You have no quest {id}.", "你没有任务 {id}。")


class Who(Enum):
    """Whose tokens a route takes."""

    OWNER = "Only the gateway's owner."
    PERSON = "Any admitted person, who gets only what is their own."
    ANYONE = "A person, a job or an agent."

    def admits(self, bearer: Bearer) -> bool:
        if bearer.scope != Scope.PERSON:
            return self == Who.ANYONE
        return self != Who.OWNER or bearer.subject == OWNER


class Shared(Protocol):
    """State that outlives a request, such as a login under way."""

    def __init__(self, services: Services) -> None: ...

    async def close(self) -> None: ...


S = TypeVar("S", bound=Shared)
H = TypeVar("H", bound=Callable[..., Any])


@dataclass(frozen=True)
class Caller:
    request: web.Request
    bearer: Bearer
    services: Services
    connectors: Connectors
    _shared: dict[type[Any], Any]

    @property
    def id(self) -> int:
        return self.bearer.subject

    @property
    def store(self) -> Store:
        return self.services.store

    @cached_property
    def language(self) -> Language:
        return language_of(self.request)

    def say(self, text: Text) -> str:
        return say(text, self.language)

    def actor(self, tx: Tx) -> Actor:
        return Actor.of(tx, self.services, self.id)

    def own_quest(self, tx: Tx, quest_id: int) -> Quest:
        quest = quests.find(tx, quest_id)
        if quest is None or quest.person_id != self.id:
            raise Missing(NO_QUEST(id=quest_id))
        return quest

    def shared(self, kind: type[S]) -> S:
        """The gateway's one object of this kind, which is made on first use."""
        if kind not in self._shared:
            self._shared[kind] = kind(self.services)
        found: S = self._shared[kind]
        return found


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    who: Who
    status: int
    media: str
    events: dict[str, type[BaseModel]]
    handler: Callable[..., Any]

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @property
    def in_path(self) -> dict[str, bool]:
        """Each parameter of the path, and whether it is a number."""
        return {n: hint is not str for n, hint in self.hints.items() if f"{{{n}}}" in self.path}

    @property
    def pattern(self) -> str:
        """The path for the router, in which a number must fit a database's integer."""
        path = self.path
        for name, is_number in self.in_path.items():
            if is_number:
                path = path.replace("{" + name + "}", "{" + name + ":[0-9]{1,9}}")
        return path

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    async def answer(self, caller: Caller, in_path: dict[str, str]) -> web.StreamResponse:
        if not self.who.admits(caller.bearer):
            raise web.HTTPForbidden(text=caller.say(NOT_ALLOWED))
        given = {name: await self._resolve(caller, name, text) for name, text in in_path.items()}
        if query := self.hints.get("query"):
            asked = {name: text for name, text in caller.request.query.items() if name != TICKET}
            given["query"] = query.model_validate(asked)
        if body := self.hints.get("body"):
            data, parse = await caller.request.read() or b"{}", body.model_validate_json
            is_long = len(data) > LONG_BODY_BYTES
            given["body"] = await asyncio.to_thread(parse, data) if is_long else parse(data)
        async with spool_cleanup.afterwards(caller.store, caller.services.spool):
            if inspect.iscoroutinefunction(self.handler):
                result = await self.handler(caller, **given)
            elif "tx" in self.hints:
                result = await caller.store.run(self.handler, caller, **given)
            else:
                result = await asyncio.to_thread(self.handler, caller, **given)
        if isinstance(result, web.StreamResponse):
            return result
        return web.Response(text=result.model_dump_json(), status=self.status, content_type=JSON)

    async def _resolve(self, caller: Caller, name: str, text: str) -> object:
        if self.hints[name] is Quest:
            return await caller.store.run(caller.own_quest, int(text))
        return self.hints[name](text)


_DECLARED: list[Route] = []


def route(
    method: str,
    path: str,
    who: Who = Who.PERSON,
    *,
    status: int = 200,
    media: str = JSON,
    events: dict[str, type[BaseModel]] | None = None,
) -> Callable[[H], H]:
    """`events` makes it a stream of server-sent events, and gives the model of each by name."""

    def declare(handler: H) -> H:
        kind = EVENTS if events else media
        _DECLARED.append(Route(method, f"/api{path}", who, status, kind, events or {}, handler))
        return handler

    return declare


@cache
def every_route() -> list[Route]:
    modules = [importlib.import_module(name) for name in api.SUBJECTS]
    return [r for module in modules for r in _DECLARED if r.handler.__module__ == module.__name__]


class Dispatcher:
    def __init__(self, services: Services, connectors: Connectors) -> None:
        self._services, self._connectors = services, connectors
        self._shared: dict[type[Any], Any] = {}
        self._router, self._routes = web.UrlDispatcher(), dict[object, Route]()
        for each in every_route():
            self._routes[self._router.add_route(each.method, each.pattern, self.handle)] = each

    async def handle(self, request: web.Request) -> web.StreamResponse:
        found = await self._router.resolve(request)
        if found.http_exception:
            found.http_exception.text = "There is no such route. /api/openapi.json lists them."
            raise found.http_exception
        caller = Caller(request, bearer_of(request), self._services, self._connectors, self._shared)
        try:
            return await self._routes[found.route].answer(caller, dict(found))
        except Flooded as flood:
            return web.Response(status=429, text=caller.say(flood.text))
        except Refusal as refusal:
            status = 404 if isinstance(refusal, Missing) else 400
            return web.Response(status=status, text=caller.say(refusal.text))

    async def close(self) -> None:
        for each in self._shared.values():
            await each.close()
