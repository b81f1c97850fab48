"""Runs every check that the settings allow, side by side."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from connectors.base import ConnectorSettings
from core.errors import Refusal
from core.files.home import Home
from core.text.language import Phrase
from gateway import settings
from gateway.doctor import database, machine, models, platforms, proxies, remotes, running
from gateway.doctor.findings import Finding, Level
from gateway.platforms.registry import checked_connector

VALID = Phrase("{path} is valid.", "{path} 有效。")
NO_FILE = Phrase(
    "There is no {path}, so variables and defaults apply.", "没有 {path}，使用环境变量和默认值。"
)
EDIT = Phrase("Edit {path}, or run `questgate setup`.", "请编辑 {path}，或运行 `questgate setup`。")
EXPOSED = Phrase("Other users may read the keys in {path}.", "其他用户可能读到 {path} 中的密钥。")
HIDE = Phrase("Run: chmod 600 {path}", "请运行：chmod 600 {path}")


async def run_all(
    home: Home, meanwhile: Callable[[list[Finding]], None] = lambda _: None
) -> list[Finding]:
    """The database's come last, since all of it is read. `meanwhile` gets the others first."""
    of_database = asyncio.create_task(asyncio.to_thread(database.check, home))
    meanwhile(found := await _all_but_the_database(home))
    return [*found, *await of_database]


async def _all_but_the_database(home: Home) -> list[Finding]:
    configuration, chosen, connectors = _configuration(home)
    fonts = asyncio.create_task(asyncio.to_thread(machine.fonts))
    (gateway, live), stored, linger = await asyncio.gather(
        asyncio.to_thread(running.check, home, chosen.server if chosen else None),
        asyncio.to_thread(database.history, home),
        asyncio.to_thread(machine.linger),
    )
    found = [*configuration, gateway]
    if chosen:
        checks = (platforms.check(k, v, live.get(k), stored) for k, v in connectors.items())
        of_models, of_connectors, routes, of_remotes, confinement = await asyncio.gather(
            models.check(chosen),
            asyncio.gather(*checks),
            proxies.check(chosen.every_model, connectors),
            remotes.check(home, chosen),
            asyncio.to_thread(machine.confinement, chosen.shell),
        )
        if not chosen.connectors:
            of_connectors = [Finding("connectors", Level.WARNING, platforms.NONE, models.RUN_SETUP)]
        found += [*of_models, *of_connectors, *routes, *of_remotes, confinement]
        found += machine.proxy_login(chosen.shell)
    return [*found, *linger, await fonts, machine.disk(home), *machine.privacy(home)]


def _configuration(
    home: Home,
) -> tuple[list[Finding], settings.Settings | None, dict[str, ConnectorSettings]]:
    """What is wrong with it, and the parts that are sound."""
    path, found, connectors = home.config, [], {}
    try:
        chosen = settings.load(home)
    except Refusal as refusal:
        return [Finding("configuration", Level.FAILED, refusal.text, EDIT(path=path))], None, {}
    for name, table in chosen.connectors.items():
        try:
            connectors[name] = checked_connector(name, table)
        except Refusal as refusal:
            found.append(Finding("configuration", Level.FAILED, refusal.text, EDIT(path=path)))
    if path.exists() and _others_can_read(path):
        found.append(Finding("configuration", Level.WARNING, EXPOSED(path=path), HIDE(path=path)))
    well = Finding("configuration", Level.OK, (VALID if path.exists() else NO_FILE)(path=path))
    return found or [well], chosen, connectors


def _others_can_read(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o044 and path.resolve().parent.stat().st_mode & 0o011)
