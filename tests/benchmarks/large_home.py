"""Gives a home a long past, in the unluckiest shape.

One person has every quest, one chat every message, and quest 1 all the history and the files.
The copies are newer than the rows that they copy, so whatever looks for those must pass them all.
"""

import contextlib
import random
import sqlite3
from typing import NamedTuple


class Size(NamedTuple):
    quests: int
    messages: int
    records: int  # Each of jobs, turns, steps and model calls.
    log_bytes: int
    files: int = 0
    cards: int = 0


SMALL = Size(60, 120, 60, 1 << 20, 60, 60)  # It fills a page, so that both homes send as much.
LARGE = Size(10_000, 1_000_000, 100_000, 1 << 30, 100_000, 10_000)

_CHAT = "(SELECT min(id) FROM chats WHERE connector = '{}')".format
_WORDS = ("loss", "learning", "rate", "warmup", "diverged", "seed", "学习率", "预热", "基线")


def grow(world, size, job=1):
    """The home must have been furnished as in `tests.console.scene`. `job` gets the long log."""
    with database_of(world) as database:
        _grow_tables(database, size)
    folder = world.home.quest(1)
    line = "step {}/9000 loss=0.4321 lr=3e-04 grad_norm=1.25 tokens_per_second=81234\n"
    block = "".join(map(line.format, range(9000))).encode()
    with (folder / f"logs/{job}.log").open("ab") as log:
        log.writelines(block for _ in range(size.log_bytes // len(block) + 1))
    (folder / "samples").mkdir(exist_ok=True)
    for number in range(size.files):
        (folder / f"samples/{number}.png").touch()
    write_cards(folder, size.cards)


def write_cards(folder, count):
    chance = random.Random(0)
    (folder := folder / "memory/papers").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        body = [
            *chance.choices(_WORDS, k=20),
            *(f"term{chance.randrange(9999)}" for _ in range(60)),
        ]
        head = f"id: paper-{number:08x}\ntitle: {' '.join(body[17:22])}\ntags: [{body[0]}]"
        (folder / f"card-{number}.md").write_text(f"---\n{head}\n---\n{' '.join(body)}\n")


def hold(world, account, count):
    """Close this account's chat, with so many pushes of a quest that it follows waiting there."""
    chat = f"(SELECT id FROM chats WHERE key = '{account}')"
    with database_of(world) as database:
        last = _last(database, "pushes")
        quest = f"(SELECT max(quest_id) FROM follows WHERE chat_id = {chat})"
        news = {"quest_id": quest, "kind": "'milestone'", "text": "'Run ' || n || ' is done.'"}
        _copy(database, "pushes", "kind = 'reply'", count, **news)
        _deliver(database, last, chat, "'held', 'it is blocked', 0")
        database.execute(f"UPDATE chats SET closed = 'it is blocked' WHERE id = {chat}")


@contextlib.contextmanager
def database_of(world):
    with contextlib.closing(sqlite3.connect(world.home.database)) as database, database:
        database.execute("PRAGMA cache_size = -500000")
        yield database


def _grow_tables(database, size):
    last = {table: _last(database, table) for table in ("quests", "pushes", "deliveries", "mail")}
    said = {
        "key": f"'past-' || (n + {last['mail']})",
        "chat_id": _CHAT("telegram"),
        "quest_id": "1",
    }
    month_ago = "created_at - 30 * 86400"
    ended = {"state": "'exited'", "exit_code": "0", "pid": "NULL", "ended_at": "started_at"}
    _copy(database, "quests", "id = 2", size.quests, updated_at="n", reason="'finished'")
    _copy(database, "mail", "kind = 'message'", size.messages // 2, **said)
    _copy(database, "pushes", "kind = 'reply'", size.messages // 2, created_at=month_ago)
    _copy(database, "jobs", "id = 1", size.records, origin="'call'", **ended)
    for table in ("turns", "usage", "steps", "turn_prompts"):
        _copy(database, table, "id = 1", size.records)
    _copy(database, "questions", "id = 1", size.records // 10, quest_id="1", state="'answered'")
    unanswered = {"quest_id": f"n + {last['quests']}", "remind_at": "NULL"}
    _copy(database, "questions", "id = 1", size.quests // 2, **unanswered)
    done = {"quest_id": "1", "state": "'done'", "ended_at": "1"}
    _copy(database, "council_runs", "id = 1", size.records // 10, **done)
    for connector in ("web", "telegram"):
        _deliver(database, last["pushes"], _CHAT(connector), "'sent', NULL, 1")
    for statement in (
        "INSERT INTO parts (delivery_id, state, detail) "
        f"SELECT id, 'sent', -id FROM deliveries WHERE id > {last['deliveries']}",
        "UPDATE deliveries SET state = 'unconfirmed', reason = 'it has no id' "
        f"WHERE id > {last['deliveries']} AND id % 5 = 0",
        "INSERT INTO follows (chat_id, quest_id, person_id, steers, chosen_at) "
        f"SELECT {_CHAT('telegram')}, id, 1, 1, id FROM quests WHERE id > {last['quests']}",
        "UPDATE quests SET history_from = (SELECT max(id) + 1 FROM steps) WHERE id = 1",
    ):
        database.execute(statement)


def _last(database, table):
    return database.execute(f"SELECT max(id) FROM {table}").fetchone()[0]


def _copy(database, table, which, count, /, **changes):
    names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    database.execute(
        f"WITH RECURSIVE ns(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns LIMIT {count}) "
        f"INSERT INTO {table} ({columns}) SELECT {values} "
        f"FROM (SELECT * FROM {table} WHERE {which} ORDER BY id LIMIT 1), ns"
    )


def _deliver(database, after_push, chat, fate):
    database.execute(
        "INSERT INTO deliveries (push_id, chat_id, attempts, state, reason, parts_sent) "
        f"SELECT id, {chat}, 0, {fate} FROM pushes WHERE id > {after_push}"
    )
