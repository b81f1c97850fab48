from collections.abc import AsyncIterator

from aiohttp import web

routes = web.RouteTableDef()


async def lifetime(app: web.Application) -> "AsyncIterator[None]":
    yield
