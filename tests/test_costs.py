"""What the common paths cost, in counts that no load on the machine can change."""

import contextlib
import importlib
import os
import subprocess
import sys
import time
import warnings

import psutil
import pytest

from core.agents.models.settings import ModelSettings
from core.agents.models.transport import Endpoint
from core.files.home import Home
from core.people import accounts
from core.store import Store
from core.store.prepared import Prepared
from core.store.signals import Signals
from core.watch.files import writers
from core.watch.files.ownership import Writer
from prompts.store import PromptStore


def calls_of(monkeypatch, owner, name):
    """A list that gains the first argument of each call."""
    calls, method = [], getattr(owner, name)

    def counted(first, *args, **kwargs):
        calls.append(first)
        return method(first, *args, **kwargs)

    monkeypatch.setattr(owner, name, counted)
    return calls


async def test_a_round_trip_takes_few_units_and_statements(world, ann, monkeypatch):
    world.model.will("One.", "Two.")
    await ann.asks("Hi", "One.")
    await world.settle()
    units = calls_of(monkeypatch, world.services.store, "run")
    statements = calls_of(monkeypatch, Prepared, "run")
    await ann.asks("Again", "Two.")
    await world.settle()
    units = [work for work in units if not work.__module__.startswith("tests.")]
    assert 0 < len(units) <= 5 and 0 < len(statements) <= 42


def test_a_turn_looks_only_at_its_own_connectors_contracts(tmp_path):
    (page := tmp_path / "prompts/connectors/slack.md").parent.mkdir(parents=True)
    page.write_text("Be brief.")
    prompts = PromptStore(Home(tmp_path))
    before = prompts.current()
    page.write_text("Be very brief.")
    assert prompts.unchanged(["telegram"]) == before
    assert prompts.unchanged(["telegram", "slack"]) is None
    assert "very" in prompts.current().page("connectors/slack.md")


@pytest.mark.skipif(sys.platform != "linux", reason="it counts writes in /proc")
async def test_a_savepoint_writes_nothing(tmp_path):
    def writes_in_renaming(tx, people):
        before = psutil.Process().io_counters().write_count
        for person in people:
            with tx.attempt():
                accounts.change(tx, person, name="b" * 3000)
        return psutil.Process().io_counters().write_count - before

    store = Store(f"sqlite:///{tmp_path}/test.db", Signals())
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(store.close)
        people = await store.run(
            lambda tx: [accounts.add_person(tx, "a" * 3000) for _ in range(99)]
        )
        assert await store.run(writes_in_renaming, people) < 10


def test_listing_processes_again_asks_only_about_new_ones(monkeypatch):
    monkeypatch.setattr(writers, "FRESH_SECONDS", 0)
    everyone, writer = writers.Writers(), Writer("pytest", time.time(), root_pid=os.getpid())
    everyone.inspect(writer)
    asked = calls_of(monkeypatch, psutil.Process, "ppid")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        everyone.inspect(writer)
    assert child.pid in writer.pids
    assert os.getpid() not in {process.pid for process in asked}


@pytest.mark.parametrize("format", ["anthropic", "responses"])
async def test_warming_up_reads_its_sample_without_a_warning(format):
    settings = ModelSettings(name="sim", base_url="http://127.0.0.1:9/v1")
    library = importlib.import_module(f"core.agents.models.library.{format}")
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback((endpoint := Endpoint(settings)).close)
        with warnings.catch_warnings(record=True, action="always") as warned:
            await library.Client(settings, endpoint).warm_up()
    assert [str(each.message) for each in warned] == []
