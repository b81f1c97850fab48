"""`/healthz`."""

from aiohttp import web

from connectors.base import Condition
from gateway.http.access import SERVICES

routes = web.RouteTableDef()


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    states = {
        name: each.health.condition for name, each in request.app[SERVICES].connectors.items()
    }
    well = all(state == Condition.CONNECTED for state in states.values())
    return web.json_response({"ok": well, "connectors": states})
