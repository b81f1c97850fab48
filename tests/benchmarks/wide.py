"""Every command, tool and verb from a cold start, on a small home and a large one. Worst first."""

import asyncio
import contextlib
import os
import resource
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import typer

from gateway import cli, commands
from gateway.turns import catalogue
from tests.agents.clients import over_http, use
from tests.benchmarks import large_home, uses
from tests.benchmarks.probe import Probed
from tests.console.client import Client
from tests.console.scene import prepare_mounts
from tests.research.bench import fill
from tests.simulators.model import call
from tests.simulators.server import until
from tests.simulators.telegram import Telegram

ROWS = int(os.getenv("BENCH_ROWS", "4"))  # Of each kind. Raise it to see every use.
LONGEST_WAIT, LONGEST_STALL = 0.1, 0.05
PATIENCE = 180
UNLOCKING = """---
description: Offers every tool at every stage.
triggers: {{connectors: [telegram]}}
tools: [{tools}]
---
Use them.
"""


class Span(NamedTuple):
    label: str
    wait: float
    cpu: float  # The gateway's until the answer, and a verb's own. Not that of git or a chart.
    began: float
    ended: float  # Once the gateway was idle again.


async def measure() -> dict[str, str]:
    _check_that_none_is_left_out()
    small, _ = await _visit(large_home.SMALL, held=50)
    large, stalls = await _visit(large_home.LARGE, held=5000)
    figures = {"Each figure": "CPU on the small home → on the large one (time waited there)"}
    for kind in ("start", "chat", "tool", "verb", "first"):
        pairs = [pair for pair in zip(small, large, strict=True) if pair[1].label.startswith(kind)]
        pairs.sort(key=lambda pair: -pair[1].cpu)
        for before, span in pairs[:ROWS]:
            figures[span.label] = f"{_ms(before.cpu)} → {_ms(span.cpu)} ({_ms(span.wait)})"
        if len(pairs) > ROWS:
            over = sum(span.cpu > LONGEST_WAIT for _, span in pairs)
            middle = _ms(pairs[len(pairs) // 2][1].cpu)
            figures[f"{kind}: all {len(pairs)}"] = f"median {middle}; {over} over 100 ms"
    for where in ("loop", "lag", "store"):
        found = sorted((s for s in stalls if s.where == where), key=lambda stall: -stall.seconds)
        for stall in found[: ROWS // 2]:
            during = next((s.label for s in large if s.ended >= stall.ended_at), "the end")
            figures.setdefault(f"{where}: in {during}", f"{_ms(stall.seconds)} {stall.what}")
        over = sum(stall.seconds > LONGEST_STALL for stall in found)
        figures[f"{where}: over 50 ms"] = str(over)
    return figures


def _check_that_none_is_left_out():
    typed = (commands.parse(text) for text, _ in uses.COMMANDS + uses.LAST_COMMANDS)
    missing = {command.name for command in commands.COMMANDS} - {t[0] for t in typed if t}
    missing |= set(catalogue.by_name()) - {c.calls[0][0] for c in uses.TOOLS + uses.OPENING_TOOLS}
    for name, verb in typer.main.get_command(cli.program()).commands.items():
        for words in [f"{name} {sub}" for sub in getattr(verb, "commands", ())] or [name]:
            if not any(
                f"{use} ".startswith(f"{words} ") for use in (*uses.VERBS, *uses.UNTIMED_VERBS)
            ):
                missing.add(words)
    assert not missing, f"tests/benchmarks/uses.py has no use of: {', '.join(sorted(missing))}"


async def _visit(size, held):
    with tempfile.TemporaryDirectory() as folder:
        async with Probed(Path(folder)) as world:
            visit = Visit(world, await world.add(Telegram()))
            await visit.prepare(size, held)
            await visit.start()
            await visit.types(uses.COMMANDS)
            await visit.calls(uses.TOOLS)
            await visit.knocks()
            await visit.runs(uses.VERBS)
            await visit.owner.asks("/research Is it new?", "Fine.")
            await visit.owner.asks("/mode copilot")
            await visit.calls(uses.OPENING_TOOLS)
            await visit.catches_up()
            await visit.owner.asks("/use 1", "#1")
            await visit.types(uses.LAST_COMMANDS)
            assert not visit.failures, "\n".join(visit.failures)
            assert "Traceback" not in world.log.read_text(), world.log.read_text()
            # Until it is listening, nobody waits on the gateway's loop.
            return visit.spans, [s for s in world.stalls() if s.ended_at > visit.listening_at]


class Visit:
    def __init__(self, world, telegram):
        self.world, self.telegram, self.spans = world, telegram, []
        self.owner, self.labmate = (telegram.phone(telegram.account(n)) for n in (0, 1))
        self.listening_at, self.failures = 0, []
        self.usual_answer = world.model.otherwise

    async def prepare(self, size, held):
        world = self.world
        await world.spawn()
        await self.owner.asks("/list")
        await prepare_mounts(world, self.telegram, Client(world))
        world.model.otherwise = "Fine."
        await self.labmate.asks("Hello", "Fine.")
        await self.owner.asks("/use 1")
        await self.owner.asks("/run echo step 0/9000 loss=1", "finished")
        for kind, name in (("council", "default"), ("persona", "scholar")):
            text = (await world.cli(kind, "show", name))[1]
            fill(world.folder, {f"{kind}.toml": text.replace(f'id = "{name}"', 'id = "mine"')})
        await world.stop()
        tools = ", ".join(catalogue.by_name())
        fill(world.home.path, {"skills/everything/SKILL.md": UNLOCKING.format(tools=tools)})
        large_home.grow(world, size, job=2)
        large_home.hold(world, self.labmate.account, held)

    async def start(self):
        began, asked = time.time(), asyncio.create_task(self.owner.asks("/lang"))
        await self.world.spawn()
        self.listening_at = self.world.home.address.stat().st_mtime
        await asked
        await self._record("start to first answer", began, 0)

    async def types(self, script):
        for text, expected in script:
            async with self._timing(f"chat {text}"):
                await _ask(self.owner, text, expected)

    async def calls(self, script):
        """A tool's time runs from the model's call to the next request, which has the result."""
        model, folder = self.world.model, self.world.home.quest(1)
        requests, answers, cue = asyncio.Queue(), asyncio.Queue(), f"Use {len(script)} tools"

        async def think(request):
            if "skill" not in request.tools or cue not in request.text:
                return "Fine."
            requests.put_nowait(request)
            return await answers.get()

        await self._idle()
        model.otherwise = think
        self.owner.says(cue)
        await requests.get()
        for step in script:
            ((name, given),) = step.calls
            detail = given.get("mode") or Path(given.get("path", "")).name
            path = {"path": given["path"].format(folder=folder)} if "path" in given else {}
            async with self._timing(f"tool {name} {detail}"):
                answers.put_nowait(call(name, **given | path))
                if name == "artifact_complete_quest":  # A question ends the turn.
                    await self.owner.sees("May I close", PATIENCE)
                    break
                request = await asyncio.wait_for(requests.get(), PATIENCE)
            assert not request.results[-1].startswith("Error"), request.results[-1]
        answers.put_nowait("Fine.")
        model.otherwise = "Fine."
        await self._idle()

    async def knocks(self):
        """The ways in whose code is loaded by their first caller."""
        for path in ("/healthz", "/", "/api/me", "/api/openapi.json", "/metrics"):
            async with self._timing(f"first GET {path}"):
                assert (await self.world.http("GET", path))[0] == 200
        async with self._timing("first call over MCP"), over_http(self.world, quest=2) as client:
            await client.list_tools()
            await use(client, "bash_exec", mode="list")
        async with self._timing("first file from a phone"):
            self.owner.sends_file("data.csv", b"1,2\n" * 250_000, caption="Here")
            await self.owner.asks("Is it there?", "Fine.")

    async def runs(self, script):
        ((code,),) = self.world.sql("SELECT code FROM codes WHERE purpose = 'pair'")
        self.world.sql("INSERT INTO codes VALUES ('DECLXNED', 'pair', 'telegram:1', 'en', 1e10)")
        for verb in script:
            # The doctor wants a tool called.
            self.world.model.otherwise = self.usual_answer if verb == "doctor" else "Fine."
            async with self._timing(f"verb {verb}", _children_cpu):
                status, output = await self.world.cli(
                    *verb.replace("{code}", code).split(), patience=PATIENCE
                )
            if status:  # The run is long, so it goes on and names every verb that failed.
                self.failures.append(f"{verb}: {output}")
        self.world.model.otherwise = "Fine."

    async def catches_up(self):
        """The labmate's chat is closed, with thousands of pushes held."""
        async with self._timing("chat with pushes held: one more"):
            await self.world.http(
                "POST", "/api/notify", self.world.token(subject=2), json={"text": "More"}
            )
            await self._idle()
        async with self._timing("chat with pushes held: /status"):
            await _ask(self.labmate, "/status", "parked")

    @contextlib.asynccontextmanager
    async def _timing(self, label, other_cpu=float):
        began, spent, other = time.time(), self.world.cpu(), other_cpu()
        yield
        await self._record(label, began, spent - (other_cpu() - other))

    async def _record(self, label, began, spent):
        wait, cpu = time.time() - began, self.world.cpu() - spent
        await self._idle()
        self.spans.append(Span(label.strip(), wait, cpu, began, time.time()))

    async def _idle(self):
        spent = -1
        while self.world.cpu() - spent > 0.002:
            spent = self.world.cpu()
            await asyncio.sleep(0.06)


async def _ask(phone, text, expected):
    """Some answers take minutes if something is wrong, and a picture's name is not known."""
    earlier = len(phone.messages)
    phone.says(text)
    await until(
        lambda: any(expected in shown.text + shown.name for shown in phone.messages[earlier:]),
        PATIENCE,
        lambda: f"No {expected!r} after {text!r} in:\n{phone.screen[-2000:]}",
    )


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _ms(seconds):
    return f"{seconds * 1000:,.0f} ms"
