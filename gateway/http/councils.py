"""The routes of councils. Each names a method of `gateway.councils.api.Api`, which loads late.

That method's signature is the route's description: the path's fields, the query's, a `body` model,
and the model that it returns.
"""

from functools import partial

from aiohttp import web

ENDPOINTS = [
    ("GET", "/api/councils", "councils"),
    ("GET", "/api/councils/{id}", "council"),
    ("PUT", "/api/councils/{id}", "save_council"),
    ("DELETE", "/api/councils/{id}", "delete_council"),
    ("GET", "/api/councils/{id}/members", "members"),
    ("GET", "/api/councils/{id}/versions", "versions"),
    ("GET", "/api/personas", "personas"),
    ("GET", "/api/personas/{id}", "persona"),
    ("PUT", "/api/personas/{id}", "save_persona"),
    ("DELETE", "/api/personas/{id}", "delete_persona"),
    ("POST", "/api/personas/{id}/confirm", "confirm"),
    ("GET", "/api/council-runs", "runs"),
    ("POST", "/api/council-runs", "ask"),
    ("GET", "/api/council-runs/{id}", "run"),
]


async def _handle(name: str, request: web.Request) -> web.Response:
    from gateway.councils import api

    return await api.serve(name, request)


routes = [web.route(method, path, partial(_handle, name)) for method, path, name in ENDPOINTS]
