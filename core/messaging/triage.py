"""What a chat's queue does next: what folds away, what waits, and what is sent. Pure functions."""

from collections.abc import Callable
from itertools import accumulate, takewhile
from typing import NamedTuple

from core.messaging.deliveries import Delivery, DeliveryState
from core.messaging.messages import Kind, Priority
from core.messaging.outbox import MOST_BUTTONS
from core.text.language import Phrase, Text

SPARE_SENDS = 2  # Receipts, typing, progress and a backlog never use these.
LONGEST_BACKOFF = 15
BACKLOG = 5  # This many alerts, or pieces of news, always go as one digest.
NOTICEABLE_WAIT = 0.9

QUIET = Phrase("quiet hours", "免打扰时段")
SCARCE = Phrase(
    "the last sends are kept for answers; write to get the rest",
    "剩余的发送次数留给回答，发任意消息即可收到其余内容",
)

CAN_WAIT_FOR_MORNING = (Kind.PROGRESS, Kind.MILESTONE)
NEWS = (*CAN_WAIT_FOR_MORNING, Kind.DIGEST)


class SendConditions(NamedTuple):
    closed: str | None = None
    sends_left: int | None = None
    send_budget: int | None = None
    quiet_until: float | None = None
    heard_at: float = 0  # When the chat last wrote.
    expects_more: bool = False  # An answer is owed, or a job is running and may fail.
    rings: bool = True
    awaits_answer: bool = False  # As `Connector.awaits_answer`.
    time: float = 0
    pause: Callable[[Priority], float | None] = lambda _: None  # As `Connector.pause`.

    def ready_at(self, delivery: Delivery) -> float:
        return max(delivery.due_at or 0, self.time + (self.pause(priority(delivery)) or 0))

    def keeps_last_send_from(self, delivery: Delivery) -> bool:
        return self.expects_more and priority(delivery) == Priority.NEWS

    def is_backlog(self, delivery: Delivery) -> bool:
        """Queued before the chat's last message, so it must leave sends for the answer."""
        return delivery.created_at < self.heard_at


class Hold(NamedTuple):
    delivery: Delivery
    reason: Text
    until: float | None = None


class Triage(NamedTuple):
    fold: list[Delivery]
    hold: list[Hold]
    send: list[Delivery]  # The next message. Several make a digest.
    again_at: float | None = None  # When one that must wait can go.


def triage(queue: list[Delivery], now: SendConditions) -> Triage:
    plan = _plan(queue, now)
    if not now.awaits_answer:
        return plan
    # The preview has had its send, and only the reply in its own words can complete it.
    reply = next((delivery for delivery in reversed(queue) if delivery.kind == Kind.REPLY), None)
    is_held = any(hold.delivery is reply for hold in plan.hold)
    if reply and reply.is_untouched and (is_held or reply in plan.send):
        return Triage(plan.fold, [], [reply])
    return plan


def _plan(queue: list[Delivery], now: SendConditions) -> Triage:
    fold, hold, free = [], [], []
    newest = {(d.quest_id, d.supersedes): d.id for d in queue}
    answered = {d.quest_id: d.id for d in queue if d.kind == Kind.REPLY}
    # Every row that a closed chat holds has the time of its probe, so that folding loses none.
    waiting = (d for d in queue if d.state == DeliveryState.HELD and d.reason == now.closed)
    probe_at = next((d.due_at for d in waiting if d.due_at), None)
    for delivery in queue:
        quest, key = delivery.quest_id, delivery.supersedes
        superseded = delivery.kind == Kind.PROGRESS and key and newest[quest, key] > delivery.id
        overtaken = answered.get(quest, 0) > delivery.id
        if (superseded and delivery.rest is None) or _is_pointless(delivery, now, overtaken):
            fold.append(delivery)
        elif delivery.state == DeliveryState.PENDING:
            if now.closed:
                hold.append(Hold(delivery, now.closed, probe_at))
            elif reason := _reason_to_hold(delivery, now):
                hold.append(reason)
            else:
                free.append(delivery)
    waits = [(now.ready_at(delivery), delivery) for delivery in _contenders(free)]
    if not (ready := [delivery for at, delivery in waits if at <= now.time]):
        return Triage(fold, hold, [], min(waits)[0] if waits else None)
    first = next((delivery for delivery in ready if not _gives_way(delivery, now)), ready[-1])
    return Triage(fold, hold, _next_message(free[free.index(first) :], now))


def priority(delivery: Delivery) -> Priority:
    if delivery.kind in (Kind.ALERT, Kind.ALERT_DIGEST):  # Its first part has told the person.
        return Priority.NEWS if delivery.parts_sent else Priority.ALERT
    return Priority.NEWS if delivery.kind in NEWS else Priority.ANSWER


def most_parts(delivery: Delivery, now: SendConditions, limit: int) -> int:
    """How many messages a text may take. A longer one goes as its first part and a file."""
    if now.sends_left is None:
        return limit
    kept = SPARE_SENDS if now.is_backlog(delivery) else 1
    return min(limit, max(2, now.sends_left - kept))


def can_spare(sends_left: int | None) -> bool:
    return sends_left is None or sends_left > SPARE_SENDS


def backoff(attempts: int) -> float:
    return float(min(LONGEST_BACKOFF, 0.25 * 1.6 ** min(attempts, 20)))


def _is_pointless(delivery: Delivery, now: SendConditions, overtaken: bool) -> bool:
    """A receipt is worth a send only at once, before the answer, and with sends to spare."""
    # A held receipt stays, because its row has the time of the closed chat's next probe.
    if delivery.kind != Kind.RECEIPT or delivery.state == DeliveryState.HELD:
        return False
    was_held = delivery.reason is not None and not delivery.attempts
    return bool(now.closed) or was_held or overtaken or not can_spare(now.sends_left)


def _reason_to_hold(delivery: Delivery, now: SendConditions) -> Hold | None:
    if now.quiet_until and delivery.kind in CAN_WAIT_FOR_MORNING and delivery.is_untouched:
        return Hold(delivery, QUIET, now.quiet_until)
    if can_spare(now.sends_left) or (now.send_budget or 0) <= SPARE_SENDS:  # Or none to keep back.
        return None
    if delivery.kind == Kind.PROGRESS or (now.sends_left and now.is_backlog(delivery)):
        return Hold(delivery, SCARCE)
    if now.sends_left == 1 and now.keeps_last_send_from(delivery):
        return Hold(delivery, SCARCE)
    return None


def _contenders(free: list[Delivery]) -> list[Delivery]:
    """The oldest, and each one that is more urgent than all before it."""
    found, most_urgent = free[:1], accumulate(map(priority, free), min)
    for delivery, before in zip(free[1:], most_urgent, strict=False):
        is_outage = delivery.attempts and found[-1].attempts  # Passing would only lose the order.
        if priority(delivery) < before and not is_outage:
            found.append(delivery)
    return found


def _gives_way(delivery: Delivery, now: SendConditions) -> bool:
    """The oldest goes first, unless it is a long push's rest, or news that the rate holds up."""
    is_late_news = priority(delivery) == Priority.NEWS and _was_paced(delivery, now)
    return delivery.rest is not None or (is_late_news and delivery.reason is None)


def _was_paced(delivery: Delivery, now: SendConditions) -> bool:
    has_rate = now.pause(priority(delivery)) is not None
    return has_rate and now.time - delivery.created_at > NOTICEABLE_WAIT


def _next_message(free: list[Delivery], now: SendConditions) -> list[Delivery]:
    """A backlog and what came after it are never one message, in which the answer would be lost."""
    is_backlog = now.is_backlog(free[0])
    needed = len(free) + (SPARE_SENDS if is_backlog else 1)
    short_of_sends = now.sends_left is not None and needed > now.sends_left

    def joins(delivery: Delivery) -> bool:
        has_cause = short_of_sends or delivery.reason is not None  # It was held.
        return has_cause and delivery.is_untouched and now.is_backlog(delivery) == is_backlog

    batch = list(takewhile(joins, free))
    # A question whose buttons would not fit waits for the next digest.
    counts = accumulate(len(row.buttons or ()) if row.question_id else 0 for row in batch)
    return batch[: sum(count <= MOST_BUTTONS for count in counts)] or _with_its_like(free, now)


def _with_its_like(free: list[Delivery], now: SendConditions) -> list[Delivery]:
    """The first push, and with it all of its priority if one by one they would fall behind."""
    first, rank = free[0], priority(free[0])
    if rank == Priority.ANSWER or not first.is_untouched or not now.rings:
        return [first]
    alike = [row for row in free if row.is_untouched and priority(row) == rank]
    return alike if _was_paced(first, now) or len(alike) >= BACKLOG else [first]
