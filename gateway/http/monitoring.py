"""What monitors call: `/healthz` and `/metrics`."""

import contextlib
import time
from typing import TYPE_CHECKING

from aiohttp import web

from connectors.base import Condition, Health
from core import imports
from gateway.http.access import SERVICES, authenticate, person_of

if TYPE_CHECKING:
    from gateway.operations.metrics import Metrics

PATIENCE = 120  # Seconds that a connector may spend connecting, or connecting again.


def is_dead(health: Health, now: float) -> bool:
    if health.condition in (Condition.CONNECTING, Condition.RETRYING):
        return now - health.lost_at > PATIENCE
    return health.condition not in (Condition.CONNECTED, Condition.STANDING_BY)


class Monitoring:
    def __init__(self) -> None:
        self._metrics: Metrics | None = None

    async def scrape(self, request: web.Request) -> web.Response:
        person_of(request, only_owner=True)
        if self._metrics is None:
            module = await imports.import_module("gateway.operations.metrics")
            self._metrics = self._metrics or module.Metrics(request.app[SERVICES])
        return web.Response(text=await self._metrics.scrape())


async def health_check(request: web.Request) -> web.Response:
    healths = {name: each.health for name, each in request.app[SERVICES].connectors.items()}
    dead = [name for name, health in healths.items() if is_dead(health, time.time())]
    answer: dict[str, object] = {"ok": not dead}
    with contextlib.suppress(web.HTTPClientError):  # Only the owner learns which platforms.
        await authenticate(request)
        person_of(request, only_owner=True)
        answer |= {
            "dead": dead,
            "connectors": {n: each.overall.condition for n, each in healths.items()},
        }
    return web.json_response(answer, status=503 if dead else 200)
