"""`/mcp`. The server behind it is loaded by its first caller."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from aiohttp import web

from core.errors import Refusal
from core.people import accounts
from core.people.tokens import Scope
from gateway.http.access import SERVICES, bearer_of, person_of

if TYPE_CHECKING:
    from gateway.mcp.transport import Endpoint

routes = web.RouteTableDef()
_LOADED: web.AppKey[list["Endpoint"]] = web.AppKey("mcp")


async def lifetime(app: web.Application) -> AsyncIterator[None]:
    app[_LOADED] = []
    yield
    for endpoint in app[_LOADED]:
        await endpoint.close()


@routes.route("*", "/mcp")
async def serve(request: web.Request) -> web.StreamResponse:
    bearer, loaded = bearer_of(request), request.app[_LOADED]
    if bearer.scope not in (Scope.PERSON, Scope.AGENT):
        raise web.HTTPForbidden(text="A job's token can only notify. Use `questgate token`.")
    if not loaded:
        module = await asyncio.to_thread(importlib.import_module, "gateway.mcp.transport")
        if not loaded:
            loaded.append(module.Endpoint(request.app[SERVICES]))
    return await loaded[0].handle(request, bearer)


@routes.get("/api/token")
async def token(request: web.Request) -> web.Response:
    """The owner fetches another person's token, to hand it to them."""
    person_of(request, only_owner=True)
    services, name = request.app[SERVICES], request.query.get("person", "")
    if (person := await services.store.run(accounts.named, name)) is None:
        raise Refusal(
            f"There is nobody named {name!r}. A person has the name given to `questgate pair`, or "
            "if an `allow` list admitted them, one like telegram:5002."
        )
    return web.json_response({"token": services.tokens.issue(Scope.PERSON, person.id)})
