"""What a chat's queue does next. Rows are numbered from 1, and made at that many seconds."""

import pytest

from core.messaging.deliveries import Delivery, DeliveryState
from core.messaging.messages import Kind, Priority
from core.messaging.triage import QUIET, SCARCE, SendConditions, backoff, most_parts, triage

BLANK = Delivery(*[None] * len(Delivery._fields))._replace(
    state=DeliveryState.PENDING, attempts=0, parts_sent=0, quest_id=1
)
REPLY, NOTICE, RECEIPT, MILESTONE, ALERT, QUESTION, DIGEST = (
    BLANK._replace(kind=Kind(name))
    for name in ("reply", "notice", "receipt", "milestone", "alert", "question", "digest")
)
PROGRESS = BLANK._replace(kind=Kind.PROGRESS, supersedes="progress")
OPEN, CLOSED, NIGHT = SendConditions(), SendConditions("closed"), SendConditions(quiet_until=99)


def left(sends, wrote_after=0, budget=10):
    return SendConditions(sends_left=sends, send_budget=budget, heard_at=wrote_after + 0.5)


def paced(news=0, alert=0):
    pauses = {Priority.ANSWER: 0, Priority.ALERT: alert, Priority.NEWS: news}
    return SendConditions(time=50, pause=pauses.get)


def awaited(now):
    return now._replace(awaits_answer=True)


def put_off(row):
    return retried(row)._replace(due_at=99)


def held(row, probe_at=None):
    return row._replace(state=DeliveryState.HELD, reason="closed", due_at=probe_at)


def released(row):
    return row._replace(reason="closed")


def retried(row):
    return row._replace(reason="timeout", attempts=1)


def begun(row):
    return row._replace(rest=[{}], parts_sent=1)


def case(name, queue, now, send=(), fold=(), hold=None):
    return pytest.param(queue, now, (list(send), list(fold), hold or {}), id=name)


SCARCELY, UNTIL_THEY_WRITE = (SCARCE, None), ("closed", None)
CASES = [
    case("an open chat gets one at a time", [MILESTONE, REPLY], OPEN, send=[1]),
    case("newer progress folds older", [PROGRESS, ALERT, PROGRESS], OPEN, send=[2], fold=[1]),
    case("another quest's progress does not", [PROGRESS, PROGRESS._replace(quest_id=2)], OPEN, [1]),
    case("progress with a file is kept", [PROGRESS._replace(supersedes=None)] * 2, OPEN, [1]),
    case("half-sent progress is finished", [begun(PROGRESS), PROGRESS], OPEN, send=[1]),
    case("a receipt goes while it is news", [RECEIPT], left(3), send=[1]),
    case("a receipt is retried", [retried(RECEIPT)], OPEN, send=[1]),
    case("an answer makes its receipt pointless", [RECEIPT, REPLY], OPEN, send=[2], fold=[1]),
    case("a receipt never takes the last sends", [RECEIPT], left(2), fold=[1]),
    case("a receipt does not wait for a closed chat", [RECEIPT], CLOSED, fold=[1]),
    case("a refused receipt keeps the probe's time", [held(RECEIPT, 50)], CLOSED),
    case("and is stale afterwards", [released(RECEIPT)], OPEN, fold=[1]),
    case(
        "a closed chat holds the rest",
        [held(MILESTONE), ALERT, PROGRESS],
        CLOSED,
        hold={2: UNTIL_THEY_WRITE, 3: UNTIL_THEY_WRITE},
    ),
    case(
        "folding does not lose the probe",
        [held(PROGRESS, 50), PROGRESS],
        CLOSED,
        fold=[1],
        hold={2: ("closed", 50)},
    ),
    case(
        "what was held goes as one digest",
        [*map(released, [MILESTONE, PROGRESS, ALERT, QUESTION, PROGRESS]), NOTICE],
        left(10, wrote_after=5),
        send=[1, 3, 4, 5],
        fold=[2],
    ),
    case(
        "the answer stays out of a backlog, however long",
        [*[released(MILESTONE)] * 12, REPLY],
        left(10, wrote_after=12),
        send=range(1, 13),
    ),
    case("a few go singly if they fit", [MILESTONE] * 4, left(6, 4), send=[1]),
    case("and as a digest if not", [MILESTONE] * 4, left(5, 4), send=[1, 2, 3, 4]),
    case("a backlog is one digest", [MILESTONE, ALERT] * 5, OPEN, send=[1, 3, 5, 7, 9]),
    case("but not in the console", [MILESTONE] * 5, SendConditions(rings=False), send=[1]),
    case("answers are never a backlog", [NOTICE, QUESTION, REPLY] * 2, paced(), send=[1]),
    case("what the rate has kept waiting goes as one", [ALERT] * 2, paced(), send=[1, 2]),
    case("an alert passes waiting news", [MILESTONE, ALERT, REPLY], paced(news=1), send=[2]),
    case("also when the rate frees both at once", [MILESTONE, ALERT], paced(), send=[2]),
    case("an answer passes both", [MILESTONE, ALERT, QUESTION], paced(news=1, alert=1), send=[3]),
    case("and news that is retried", [put_off(MILESTONE), REPLY], OPEN, send=[2]),
    case("unless it has failed too", [put_off(MILESTONE), retried(REPLY)], OPEN),
    case("which no later answer passes", [put_off(MILESTONE), retried(REPLY), REPLY], OPEN),
    case("it passes the rest of a long push", [begun(ALERT), REPLY], OPEN, send=[2]),
    case("nothing passes an answer", [put_off(REPLY), NOTICE, ALERT, MILESTONE], OPEN),
    case(
        "news leaves the last send for an answer or an alert",
        [MILESTONE],
        left(1)._replace(expects_more=True),
        hold={1: SCARCELY},
    ),
    case("what may have arrived keeps its words", [retried(REPLY), REPLY], left(1), send=[1]),
    case(
        "a backlog's files give way to the answer",
        [begun(DIGEST), REPLY],
        left(2, wrote_after=1),
        send=[2],
        hold={1: SCARCELY},
    ),
    case("with no sends to keep, a backlog is tried", [DIGEST], left(0, wrote_after=1), send=[1]),
    case(
        "progress never takes the last sends", [PROGRESS, ALERT], left(2), [2], hold={1: SCARCELY}
    ),
    case("the last send carries all that is new", [NOTICE, REPLY, ALERT], left(1), [1, 2, 3]),
    case("and is not kept back from that digest", [DIGEST], left(1), send=[1]),
    case("a preview's answer joins no digest", [NOTICE, REPLY, ALERT], awaited(left(1)), [2]),
    case("and is not held", [held(MILESTONE), REPLY], awaited(CLOSED), send=[2]),
    case("but otherwise keeps its place", [MILESTONE, REPLY], awaited(OPEN), send=[1]),
    case("a spent budget is for the platform to judge", [MILESTONE], left(0), send=[1]),
    case("a budget of one keeps nothing back", [PROGRESS], left(1, budget=1), send=[1]),
    case(
        "quiet hours hold only what can wait",
        [MILESTONE, PROGRESS, ALERT],
        NIGHT,
        send=[3],
        hold={1: (QUIET, 99), 2: (QUIET, 99)},
    ),
    case("quiet hours do not cut a push in two", [begun(MILESTONE)], NIGHT, send=[1]),
]


@pytest.mark.parametrize(("queue", "now", "expected"), CASES)
def test_triage(queue, now, expected):
    plan = triage([row._replace(id=n, created_at=n) for n, row in enumerate(queue, 1)], now)
    holds = {row.id: (reason, until) for row, reason, until in plan.hold}
    assert ([row.id for row in plan.send], [row.id for row in plan.fold], holds) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        pytest.param(OPEN, 8, id="without a budget, the platform's own limit"),
        pytest.param(left(6), 5, id="an answer leaves one send"),
        pytest.param(left(6, wrote_after=1), 4, id="a backlog leaves two"),
        pytest.param(left(0), 2, id="never fewer than a first part and a file would take"),
    ],
)
def test_most_parts(now, expected):
    assert most_parts(REPLY._replace(created_at=1), now, 8) == expected


def test_backoff_grows_to_a_ceiling():
    assert backoff(0) < backoff(1) < backoff(5) < backoff(50) == backoff(10**6) == 15
