"""What a chat's queue does next: what folds away, what waits, and what is sent. Pure functions."""

from typing import NamedTuple

from core.messaging.deliveries import Delivery, State
from core.messaging.messages import Kind

SPARE_SENDS = 2  # Receipts, typing and progress never use these.
LONGEST_BACKOFF = 15

QUIET = "quiet hours"
SCARCE = "the last sends are kept for answers; write to get the rest"

CAN_WAIT_FOR_MORNING = (Kind.PROGRESS, Kind.MILESTONE)


class Circumstances(NamedTuple):
    closed: str | None = None
    sends_left: int | None = None
    send_budget: int | None = None
    quiet_until: float | None = None


class Hold(NamedTuple):
    delivery: Delivery
    reason: str
    until: float | None = None


class Triage(NamedTuple):
    fold: list[Delivery]
    hold: list[Hold]
    send: list[Delivery]  # The next message. Several make a digest.


def triage(queue: list[Delivery], now: Circumstances) -> Triage:
    fold, hold, free = [], [], []
    newest = {(d.quest_id, d.supersedes): d.id for d in queue}
    answered = {d.quest_id: d.id for d in queue if d.kind == Kind.REPLY}
    for delivery in queue:
        quest, key = delivery.quest_id, delivery.supersedes
        superseded = delivery.kind == Kind.PROGRESS and key and newest[quest, key] > delivery.id
        pointless = delivery.kind == Kind.RECEIPT and (
            now.closed or not can_spare(now.sends_left) or answered.get(quest, 0) > delivery.id
        )
        if (superseded and delivery.rest is None) or pointless:
            fold.append(delivery)
        elif delivery.state == State.PENDING:
            if reason := _reason_to_hold(delivery, now):
                hold.append(reason)
            else:
                free.append(delivery)
    return Triage(fold, hold, _next_message(free, now.sends_left))


def can_spare(sends_left: int | None) -> bool:
    return sends_left is None or sends_left > SPARE_SENDS


def backoff(attempts: int) -> float:
    return float(min(LONGEST_BACKOFF, 0.25 * 1.6 ** min(attempts, 20)))


def _reason_to_hold(delivery: Delivery, now: Circumstances) -> Hold | None:
    if now.closed:
        return Hold(delivery, now.closed)
    if now.quiet_until and delivery.kind in CAN_WAIT_FOR_MORNING and delivery.is_untouched:
        return Hold(delivery, QUIET, now.quiet_until)
    if (now.send_budget or 0) <= SPARE_SENDS:  # Too few to keep any back.
        return None
    if delivery.kind == Kind.PROGRESS and not can_spare(now.sends_left):
        return Hold(delivery, SCARCE)
    if delivery.kind == Kind.DIGEST and now.sends_left == 1:
        return Hold(delivery, SCARCE)
    return None


def _next_message(free: list[Delivery], sends_left: int | None) -> list[Delivery]:
    short_of_sends = sends_left is not None and len(free) >= sends_left
    batch = []
    for delivery in free:
        was_held = delivery.reason is not None
        if not delivery.is_untouched or not (was_held or short_of_sends):
            break
        batch.append(delivery)
    return batch or free[:1]
