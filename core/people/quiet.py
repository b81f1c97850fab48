"""Quiet hours, in a person's own time zone."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

AWAKE_FOR = 30 * 60  # Someone who has just written is not asleep, whatever the hour.


def zone_of(quiet: dict[str, Any] | None) -> tzinfo | None:
    """None is this machine's zone."""
    return ZoneInfo(name) if quiet and (name := quiet.get("zone")) else None


def quiet_until(quiet: dict[str, Any] | None, now: float, last_heard: float) -> float | None:
    """When the present quiet hours end, or None outside them."""
    if not quiet or now - last_heard < AWAKE_FOR:
        return None
    local = datetime.fromtimestamp(now, zone_of(quiet))
    start, end = time.fromisoformat(quiet["from"]), time.fromisoformat(quiet["to"])
    clock = local.time()
    is_quiet = start <= clock < end if start < end else not end <= clock < start
    if not is_quiet:
        return None
    morning = datetime.combine(local.date(), end, local.tzinfo)
    return (morning + timedelta(days=clock >= end)).timestamp()
