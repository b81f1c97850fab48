"""Checks each connector. For one that the gateway is running, its reported state is used."""

import time
from collections.abc import Mapping
from typing import Any

from connectors.base import Condition, ConnectorSettings
from connectors.setup import Setup
from core.text.language import Phrase, Text, duration, join
from gateway.doctor.database import ConnectorHistory
from gateway.doctor.findings import Finding, Level, outcome, with_timeout
from gateway.platforms.registry import connector_class

NONE = Phrase("No connector is on, so nothing reaches a phone.", "没有启用连接器，消息到不了手机。")
UNTRIED = Phrase("Its settings are well formed.", "设置的格式正确。")
CONNECTED = Phrase("Connected.", "已连接。")
CONNECTING = Phrase("Still connecting.", "仍在连接。")
UNWELL = Phrase("Not connected: {detail}", "未连接：{detail}")
LOG_IN = Phrase("Run `questgate login {name}`.", "请运行 `questgate login {name}`。")
RETRIES = Phrase(
    "The gateway keeps trying. If this lasts, check the network and connectors.{name}.proxy.",
    "网关会继续重试。如果一直如此，请检查网络和 connectors.{name}.proxy。",
)
CORRECT = Phrase(
    "Put that right, as with `questgate setup`, and restart the gateway.",
    "请加以更正（可运行 `questgate setup`），然后重启网关。",
)
UNPAIRED = Phrase("No account of yours is paired here.", "你还没有在这里配对账号。")
PAIR = Phrase(
    "Write to the bot while the gateway runs, and run the `questgate pair` that it answers with.",
    "在网关运行时给机器人发消息，然后执行它回复的 `questgate pair` 命令。",
)
CONTACT = Phrase("Last good contact: {when}, {ago} ago.", "最近一次正常通信：{when}，{ago}前。")
NO_CONTACT = Phrase("The gateway has had no contact yet.", "网关尚未与它通信过。")


async def check(
    name: str,
    settings: ConnectorSettings,
    live: Mapping[str, Any] | None,
    records: ConnectorHistory,
) -> Finding:
    setup = connector_class(name).setup()
    if live is None:
        found = await outcome(name, try_connector(name, setup, settings))
    elif live["condition"] == Condition.CONNECTED:
        found = await outcome(name, _try_from_outside(name, setup, settings))
    else:
        found = _as_reported(name, live)
    is_unpaired = not settings.owner and records.paired is not None and name not in records.paired
    if found.level == Level.OK and is_unpaired:
        found = Finding(name, Level.WARNING, join([found.cause, UNPAIRED]), PAIR)
    last = (live and live["last_contact"]) or records.contacts.get(name)
    return found._replace(cause=join([found.cause, _contact(last)]), last_contact=last or None)


async def try_connector(name: str, setup: Setup[Any] | None, settings: ConnectorSettings) -> Text:
    return await with_timeout(setup.check(settings), f"connectors.{name}") if setup else UNTRIED


async def _try_from_outside(
    name: str, setup: Setup[Any] | None, settings: ConnectorSettings
) -> Text:
    if setup:
        await with_timeout(setup.check_from_outside(settings), f"connectors.{name}")
    return CONNECTED


def _as_reported(name: str, live: Mapping[str, Any]) -> Finding:
    if live["condition"] == Condition.CONNECTING:
        return Finding(name, Level.WARNING, CONNECTING, RETRIES(name=name))
    fixes = {Condition.RETRYING: RETRIES, Condition.LOGIN_NEEDED: LOG_IN}
    fix = fixes.get(live["condition"], CORRECT)
    return Finding(name, Level.FAILED, UNWELL(detail=live["detail"]), fix(name=name))


def _contact(last: float | None) -> Phrase:
    if not last:
        return NO_CONTACT
    when = time.strftime("%F %R", time.localtime(last))
    return CONTACT(when=when, ago=duration(time.time() - last))
