"""Runs retention soon after the start, and then once a day."""

import logging
import time

from core.messaging import spool_cleanup
from core.store.signals import Topic
from gateway.worker import Worker

log = logging.getLogger(__name__)

FIRST_AFTER = 300  # Seconds. What waited for the restart matters more.
EVERY = 86400


class Retention(Worker):
    async def start(self) -> None:
        self._on(Topic.RETENTION, self._sweep)
        self._store.signals.send(Topic.RETENTION, 0, time.time() + FIRST_AFTER)

    async def _sweep(self, key: int) -> None:
        from core.upkeep.retention import sweep

        self._store.signals.send(Topic.RETENTION, key, time.time() + EVERY)
        settings = self._services.settings.retention
        try:
            await spool_cleanup.sweep(self._store, self._services.spool)
            if not settings.enabled:
                return
            removed = await sweep(self._store, self._home, settings.days, settings.media_days)
        except OSError as error:  # Trying again at once would only fill the log.
            log.warning("Retention stopped short, and will try again tomorrow: %s", error)
            return
        if removed:
            log.info("Retention removed %s", ", ".join(f"{n} of {k}" for k, n in removed.items()))
