"""A part of `wide`: a person and their agent using one gateway, with each use timed."""

import asyncio
import contextlib
import re
import resource
import time
from pathlib import Path
from typing import NamedTuple

from gateway.turns import catalogue
from tests.agents.clients import over_http, use
from tests.benchmarks import large_home, uses
from tests.console.client import Client
from tests.console.scene import prepare_mounts
from tests.research.bench import fill
from tests.simulators.model import call
from tests.simulators.server import until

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


class Visit:
    def __init__(self, world, telegram):
        self.world, self.telegram, self.spans = world, telegram, []
        self.owner, self.labmate = (telegram.phone(telegram.account(n)) for n in (0, 1))
        self.listening_at, self.failures, self._prefix = 0, [], ""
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
            async with self.timing(f"chat {text}"):
                await self.asks(text, expected)

    async def asks(self, text, expected, phone=None):
        await self.waits_for(expected, lambda: (phone or self.owner).says(text), phone)

    async def waits_for(self, expected, cause, phone=None):
        """Some answers take minutes if something is wrong, and a picture's name is not known."""
        phone = phone or self.owner
        earlier = len(phone.messages)
        cause()
        await until(
            lambda: any(expected in shown.text + shown.name for shown in phone.messages[earlier:]),
            PATIENCE,
            lambda: f"No {expected!r} in:\n{phone.screen[-2000:]}",
        )

    async def gets(self, paths):
        for path in paths:
            async with self.timing(f"GET {re.sub(r'/[0-9]+', '/N', path)}"):
                status, answer = await self.world.http("GET", f"/api{path}")
            assert status == 200, answer

    async def calls(self, script, *, timed=True):
        """A tool's time runs from the model's call to the next request, which has the result."""
        model, folder = self.world.model, self.world.home.quest(1)
        requests, answers, cue = asyncio.Queue(), asyncio.Queue(), f"Use tools, {time.time()}"

        async def think(request):
            if "skill" not in request.tools or cue not in request.text:
                return "Fine."
            requests.put_nowait(request)
            return await answers.get()

        await self.world.idle()
        model.otherwise = think
        self.owner.says(cue)
        await requests.get()
        for step in script:
            ((name, given),) = step.calls
            detail = given.get("mode") or Path(given.get("path", "")).name
            path = {"path": given["path"].format(folder=folder)} if "path" in given else {}
            async with self.timing(f"tool {name} {detail}") if timed else contextlib.nullcontext():
                answers.put_nowait(call(name, **given | path))
                if name == "artifact_complete_quest":  # A question ends the turn.
                    await self.owner.sees("May I close", PATIENCE)
                    break
                request = await asyncio.wait_for(requests.get(), PATIENCE)
            assert not request.results[-1].startswith("Error"), request.results[-1]
        answers.put_nowait("Fine.")
        model.otherwise = "Fine."
        await self.world.idle()

    async def knocks(self):
        """The ways in whose code is loaded by their first caller."""
        for path in ("/healthz", "/", "/api/me", "/api/openapi.json", "/metrics"):
            async with self.timing(f"first GET {path}"):
                assert (await self.world.http("GET", path))[0] == 200
        async with self.timing("first call over MCP"), over_http(self.world, quest=2) as client:
            await client.list_tools()
            await use(client, "bash_exec", mode="list")
        async with self.timing("first file from a phone"):
            self.owner.sends_file("data.csv", b"1,2\n" * 250_000, caption="Here")
            await self.owner.asks("Is it there?", "Fine.")

    async def runs(self, script):
        ((code,),) = self.world.sql("SELECT code FROM codes WHERE purpose = 'pair'")
        self.world.sql("INSERT INTO codes VALUES ('DECLXNED', 'pair', 'telegram:1', 'en', 1e10)")
        for verb in script:
            # The doctor wants a tool called.
            self.world.model.otherwise = self.usual_answer if verb == "doctor" else "Fine."
            async with self.timing(f"verb {verb}", _children_cpu):
                status, output = await self.world.cli(
                    *verb.replace("{code}", code).split(), patience=PATIENCE
                )
            if status:  # The run is long, so it goes on and names every verb that failed.
                self.failures.append(f"{verb}: {output}")
        self.world.model.otherwise = "Fine."

    async def catches_up(self):
        """The labmate's chat is closed, with thousands of pushes held."""
        async with self.timing("chat with pushes held: one more"):
            await self.world.http(
                "POST", "/api/notify", self.world.token(subject=2), json={"text": "More"}
            )
            await self.world.idle()
        async with self.timing("chat with pushes held: /status"):
            await self.asks("/status", "parked", self.labmate)

    async def deletes(self):
        """The answer does not wait for a long history to be erased."""
        began, spent, earlier = time.time(), self.world.cpu(), len(self.owner.messages)
        await self.asks(*uses.DELETE)
        cpu, now = self.world.cpu() - spent, time.time()
        self.spans.append(Span(f"chat {uses.DELETE[0]}", now - began, cpu, began, now))
        await until(
            lambda: any("is deleted" in shown.text for shown in self.owner.messages[earlier:]),
            PATIENCE,
        )
        await self._record("background erasing of that quest", began, spent)

    @contextlib.contextmanager
    def labelled(self, prefix):
        self._prefix = prefix
        yield
        self._prefix = ""

    @contextlib.asynccontextmanager
    async def timing(self, label, other_cpu=float):
        began, spent, other = time.time(), self.world.cpu(), other_cpu()
        yield
        await self._record(label, began, spent - (other_cpu() - other))

    async def _record(self, label, began, spent):
        wait, cpu = time.time() - began, self.world.cpu() - spent
        await self.world.idle()
        self.spans.append(Span(self._prefix + label.strip(), wait, cpu, began, time.time()))


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
