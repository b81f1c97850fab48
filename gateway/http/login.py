from aiohttp import web

from gateway.hosting import Connectors

routes = web.RouteTableDef()
CONNECTORS = web.AppKey("connectors", Connectors)


def attach(app: web.Application, connectors: Connectors) -> None:
    app[CONNECTORS] = connectors
