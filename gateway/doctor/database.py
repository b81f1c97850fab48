"""Checks the database, and the pushes that are stuck in it."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from core.errors import Refusal
from core.files import home_lock
from core.files.home import Home
from core.jobs import reserve
from core.messaging.deliveries import DeliveryState
from core.people import OWNER, accounts
from core.store import Tx
from core.text.language import Phrase, duration
from core.upkeep import checkup
from gateway.doctor.findings import Finding, Level
from gateway.doctor.machine import MAKE_ROOM
from gateway.settings import shared_url

SOUND = Phrase("It is sound and up to date.", "完好，且已是最新格式。")
UNREADABLE = Phrase("It cannot be used: {reason}", "无法使用：{reason}")
RESTORE = Phrase(
    "If it is damaged, stop the gateway and run `questgate restore` on a backup.",
    "如果已损坏，请停止网关，用 `questgate restore` 从备份恢复。",
)
REACH = Phrase(
    "Check that PostgreSQL is running, and that database.url is right.",
    "请确认 PostgreSQL 正在运行，且 database.url 正确。",
)
NONE_STUCK = Phrase("No message is held.", "没有暂缓发送的消息。")
STUCK = Phrase(
    "{connector}: {count} {state}, the oldest from {age} ago: {reason}",
    "{connector}：{count} 条{state}，最早的在 {age}前：{reason}",
)
_STATES = {
    DeliveryState.PENDING: (
        Phrase("being retried", "正在重试"),
        Phrase("They go once the connector works.", "连接器恢复后即会发出。"),
    ),
    DeliveryState.HELD: (
        Phrase("held", "暂缓"),
        Phrase("Write to the bot there, and they follow.", "在该平台给机器人发条消息即可收到。"),
    ),
    DeliveryState.FAILED: (
        Phrase("failed", "发送失败"),
        Phrase("Retry them from the console's outbox.", "可在控制台的发件箱中重试。"),
    ),
    DeliveryState.UNCONFIRMED: (
        Phrase("unconfirmed", "未获确认"),
        Phrase(
            "If they did not arrive, retry them from the console's outbox.",
            "如果没有收到，可在控制台的发件箱中重试。",
        ),
    ),
}


class ConnectorHistory(NamedTuple):
    paired: frozenset[str] | None = None  # Where the owner has an account, if that is known.
    contacts: Mapping[str, float] = {}


def open_database(home: Home, *, verify: bool = False) -> AbstractContextManager[Tx]:
    """Open it for reading. Raises `SchemaOutdated` if there is none yet."""
    if url := shared_url(home):
        return checkup.reading(url)
    if not home.database.exists():
        raise checkup.SchemaOutdated
    home_lock.refuse_if_elsewhere(home.run)
    return checkup.reading(f"sqlite:///{home.database}", verify=verify)


def history(home: Home) -> ConnectorHistory:
    try:
        with open_database(home) as tx:
            return ConnectorHistory(paired(tx), checkup.contacts(tx))
    except Refusal:  # `check` says why.
        return ConnectorHistory()


def check(home: Home) -> list[Finding]:
    try:
        fix = REACH if shared_url(home) else RESTORE
    except Refusal:  # Nobody knows where it is, and the configuration's finding says why.
        return []
    try:
        with open_database(home, verify=True) as tx:
            held = [*map(_stuck, checkup.stuck(tx))] or [Finding("outbox", Level.OK, NONE_STUCK)]
            return [Finding("database", Level.OK, SOUND), *held]
    except home_lock.Elsewhere:  # The gateway's finding says where.
        return []
    except checkup.SchemaOutdated as outdated:
        return [Finding("database", Level.OK, outdated.text)]
    except Refusal as refusal:
        if fix is RESTORE and reserve.is_full(home.database.resolve().parent):
            fix = MAKE_ROOM  # Even reading needs a small new file.
        cause = UNREADABLE(reason=refusal.text)
        return [Finding("database", Level.FAILED, cause, fix)]


def paired(tx: Tx) -> frozenset[str]:
    return frozenset(account.connector for account in accounts.of_person(tx, OWNER))


def _stuck(row: checkup.StuckDeliveries) -> Finding:
    (state, fix), age = _STATES[row.state], duration(time.time() - row.since)
    cause = STUCK(
        connector=row.connector, count=row.pushes, state=state, age=age, reason=row.reason
    )
    return Finding("outbox", Level.WARNING, cause, fix)
