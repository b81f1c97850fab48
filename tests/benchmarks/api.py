"""What reading each route costs the gateway, on a small home and on a large one."""

import contextlib
import re
import sqlite3
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from tests.console.client import Client
from tests.console.scene import furnish
from tests.simulators.telegram import Telegram
from tests.world import World

QUESTS, MESSAGES, RECORDS, LOG_BYTES = 10_000, 1_000_000, 100_000, 1 << 30
FULL_PAGE = 60  # Even the small home fills a page, so that both homes send as much.
SECONDS, MOST_CALLS = 0.25, 100
QUERIES = {
    "text": "?path=plan.md&own=true",
    "download": "?path=plan.md&own=true",
    "card": "?name=Reading mixup's curves",
    "outbox": "?state=all",
}
LEFT_OUT = re.compile("events|login|pushes")


async def measure() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            telegram = await world.add(Telegram())
            await world.spawn()
            gateway = psutil.Process(world.process.pid)
            await telegram.phone(telegram.account(0)).asks("/list")
            memory, spent = gateway.memory_info().rss, _cpu(gateway)
            await world.http("GET", "/api/me")
            grown = (gateway.memory_info().rss - memory) / 2**20
            figures = {
                "The API's first call": f"{_cpu(gateway) - spent:.0f} ms CPU, {grown:.1f} MB"
            }
            await furnish(world, telegram, api := Client(world))
            read = [path for method, path, _ in await api.operations() if method == "GET"]
            routes = [path for path in read if not LEFT_OUT.search(path)]
            _grow(world, FULL_PAGE, 2 * FULL_PAGE, FULL_PAGE, 1 << 20)
            small = await _costs(world, gateway, routes)
            await world.stop()
            _grow(world, QUESTS, MESSAGES, RECORDS, LOG_BYTES)
            await world.spawn()
            large = await _costs(world, psutil.Process(world.process.pid), routes)
    return figures | {
        f"{route}, small → large": f"{small[route]:.1f} → {large[route]:.1f} ms CPU"
        for route in routes
    }


async def _costs(world, gateway, routes):
    costs, headers = {}, {"Authorization": f"Bearer {world.token()}"}
    async with aiohttp.ClientSession(world.url, headers=headers, raise_for_status=True) as session:
        for route in routes:
            id = "default" if "/councils" in route else "scholar" if "persona" in route else "1"
            path = re.sub(r"{\w+}", "1", route.replace("{id}", id))
            path += QUERIES.get(route.rpartition("/")[2], "")
            await (await session.get(path)).read()
            calls, spent, deadline = 0, _cpu(gateway), time.monotonic() + SECONDS
            while calls < 3 or (calls < MOST_CALLS and time.monotonic() < deadline):
                await (await session.get(path)).read()
                calls += 1
            costs[route] = (_cpu(gateway) - spent) / calls
    return costs


def _cpu(process):
    return sum(process.cpu_times()[:2]) * 1000


def _grow(world, quests, messages, records, log_bytes):
    """Copy some rows many times over. All the history goes to the quest that is then read."""
    chat = "(SELECT id FROM chats WHERE connector = '{}' ORDER BY id LIMIT 1)".format
    copies = [
        ("quests", "id = 2", quests, {"updated_at": "n"}),
        ("mail", "kind = 'message'", messages // 2, {"key": f"'{messages}-' || n"}),
        ("pushes", "kind = 'reply'", messages // 2, {}),
        ("jobs", "id = 1", records, {"state": "'exited'", "exit_code": "0", "pid": "NULL"}),
        ("turns", "id = 1", records, {}),
        ("usage", "id = 1", records, {}),
        ("council_runs", "id = 1", records // 10, {"state": "'done'", "ended_at": "1"}),
    ]
    with contextlib.closing(sqlite3.connect(world.home.database)) as database, database:
        (last_push,) = database.execute("SELECT max(id) FROM pushes").fetchone()
        for table, which, count, changes in copies:
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
            database.execute(
                f"WITH RECURSIVE ns(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns LIMIT {count}) "
                f"INSERT INTO {table} ({', '.join(names)}) "
                f"SELECT {', '.join(changes.get(name, name) for name in names)} "
                f"FROM ns, (SELECT * FROM {table} WHERE {which} ORDER BY id LIMIT 1)"
            )
        for connector in ("web", "telegram"):
            database.execute(
                "INSERT INTO deliveries (push_id, chat_id, state, attempts, parts_sent) "
                f"SELECT id, {chat(connector)}, 'sent', 0, 1 FROM pushes WHERE id > {last_push}"
            )
    with (world.home.quest(1) / "logs/1.log").open("r+b") as log:
        log.seek(log_bytes)  # The gap takes no room on disk.
        log.write(b"a line of an ordinary length, as a training script might print it\n" * 2000)
