"""No statement may cost more as history grows. SQLite's plan for each one says whether it can."""

import contextlib
import importlib
import inspect
import pkgutil
import re
import sqlite3
from collections import defaultdict

import pytest
from sqlalchemy import CompoundSelect, Delete, Select, Update

import core
from core.store import migrations
from core.store.engines import open_engine
from core.store.schema import metadata
from core.upkeep import erasure, monitoring

# The tables that gain rows for as long as a gateway is used.
HISTORY = {
    *("quests", "follows", "mail", "turns", "turn_prompts", "steps", "usage", "questions"),
    *("pushes", "deliveries", "parts", "jobs", "council_runs", "council_nodes"),
}
BROAD_KEYS = {None, "quest_id=?", "chat_id=?", "person_id=?"}
FEW = ("follows", "quest_id=?")

EXCUSED = {
    "views.quests._TOTALS": "one quest's calls, and only while its Spend tab is open",
    "upkeep.monitoring._LEVELS": "counts the quests, in an index",
    "quests.quests._COUNT": "counts a person's quests, in an index",
    "quests.quests._FOLLOWED": "sorts the quests that one group follows",
    "quests.quests._OTHERS_WORKDIRS": "runs only for a labmate's --dir",
    "quests.quests._OTHERS_OPEN_WORKDIRS": "reads one row for each quest, to start a job",
    "jobs.jobs._OWN": "reads only background jobs, newest first, until it has a page",
    "upkeep.erasure._DELETE": "comes after the batches, so its cascades find nothing",
    "upkeep.retention.RULES": "deletes only chats that have no rows",
    "upkeep.revocations._SHARES": "runs only in a restore",
    "messaging.chats._CUT_OFF": "runs once, when someone is sent away",
    "people.accounts._HAND_OVER": "runs once, when two accounts are linked",
    "cascades of people": "likewise, and an index on mail's person would slow every message",
    "cascades of chats": "see retention.RULES",
    "cascades of quests": "see upkeep.erasure._DELETE",
}

_STEP = re.compile(r"(SCAN|SEARCH) (\w+?)(?:_\d+)?\b[^(]*(?:\((.*)\))?")
_EXTENDED = r"\s*(=|\.(where|join|order_by|limit|select_from|with_only))"


def statements(value):
    if isinstance(value, Select | CompoundSelect | Update | Delete):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from statements(each)
    elif type(value).__module__.startswith("core.") and not isinstance(value, str):
        yield from statements(getattr(value, "__dict__", None))


def declared():
    """Every constant of `core` by name, apart from those that are only ever extended."""
    for found in pkgutil.walk_packages(core.__path__, "core."):
        if not re.search("migrations|charts|supervisor", found.name):
            source = inspect.getsource(module := importlib.import_module(found.name))
            source = re.sub(r"finder\(.*", "", source)  # It too extends one, by the primary key.
            for name, value in vars(module).items():
                is_own = name.isupper() and re.search(rf"^(\w+, )*{name}\b.* = ", source, re.M)
                if is_own and re.search(rf"(?<![\w.\n]){name}\b(?!{_EXTENDED})", source):
                    yield f"{found.name.removeprefix('core.')}.{name}", value


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    """By name, each statement's SQL and the steps of its plan."""
    path = tmp_path_factory.mktemp("plans") / "questgate.db"
    migrations.upgrade(engine := open_engine(f"sqlite:///{path}"))
    engine.dispose()
    named = dict(declared()) | {"upkeep.monitoring._COUNTS": monitoring.counts()}
    for table in metadata.tables.values():
        named[f"cascades of {table}"] = table.delete().where(*(k == 1 for k in table.primary_key))
    found = defaultdict(list)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        for function in ("clock_timestamp", "pg_notify"):  # PostgreSQL's, for several hosts.
            database.create_function(function, -1, float)
        for name, value in named.items():
            for statement in statements(value):
                # An update learns its columns when it runs. Setting every one would set the key.
                is_update = isinstance(statement, Update)
                columns = statement.table.columns.keys()[-1:] if is_update else None
                sql = statement.compile(dialect=engine.dialect, column_keys=columns)
                values = dict.fromkeys(sql.bind_names.values(), 1)
                rows = database.execute(f"EXPLAIN QUERY PLAN {sql}", values)
                found[name].append((sql.string, [row[3] for row in rows]))
    assert sum(map(len, found.values())) > 200
    return found


def broad_steps(sql, plan):
    """A search by an owner's id alone is as bad as a scan, unless it stops after a few rows."""
    stops_early = re.search(r"LIMIT|max\(", sql) and "TEMP B-TREE" not in str(plan)
    for step in filter(None, map(_STEP.match, plan)):
        how, table, key = step.groups()
        is_broad = table in HISTORY and key in BROAD_KEYS and (table, key) != FEW
        if is_broad and (how == "SCAN" or not stops_early):
            yield step[0]


def test_no_statement_goes_through_history_without_an_excuse(plans):
    broad = {name: [s for each in plans[name] for s in broad_steps(*each)] for name in plans}
    assert {name: steps for name, steps in broad.items() if steps and name not in EXCUSED} == {}
    assert [name for name in EXCUSED if not broad.get(name)] == []


def test_a_search_for_background_jobs_passes_no_call_of_an_agent(plans):
    found = [plan for each in plans.values() for sql, plan in each if "origin != " in sql]
    assert found and [plan for plan in found if not re.search("detached|state=", plan[0])] == []


def test_deleting_a_quest_leaves_no_history_to_its_cascades(plans):
    ((_, cascades),) = plans["cascades of quests"]
    reached = {_STEP.match(step)[2] for step in cascades} & HISTORY
    assert reached == {"quests", *(statement.table.name for statement in erasure._BATCHES)}
