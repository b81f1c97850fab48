"""Every command, tool and verb from a cold start, on a small home and a large one. Worst first."""

import os
import tempfile
from pathlib import Path

import typer

from gateway import cli, commands
from gateway.turns import catalogue
from tests.benchmarks import crowds, large_home, uses
from tests.benchmarks.probe import Probed
from tests.benchmarks.visit import Visit
from tests.simulators.telegram import Telegram

ROWS = int(os.getenv("BENCH_ROWS", "4"))  # Of each kind. Raise it to see every use.
LONGEST_WAIT, LONGEST_STALL = 0.1, 0.05


async def measure() -> dict[str, str]:
    _check_that_none_is_left_out()
    small, _ = await _visit(large_home.SMALL, crowds.FEW, held=50)
    large, stalls = await _visit(large_home.LARGE, crowds.MANY, held=5000)
    figures = {"Each figure": "CPU on the small home → on the large one (time waited there)"}
    for kind in ("start", "chat", "tool", "verb", "first", "crowd", "background"):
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
    typed = (commands.parse(text) for text, _ in [*uses.COMMANDS, *uses.LAST_COMMANDS, uses.DELETE])
    missing = {command.name for command in commands.COMMANDS} - {t[0] for t in typed if t}
    missing |= set(catalogue.by_name()) - {c.calls[0][0] for c in uses.TOOLS + uses.OPENING_TOOLS}
    for name, verb in typer.main.get_command(cli.program()).commands.items():
        for words in [f"{name} {sub}" for sub in getattr(verb, "commands", ())] or [name]:
            if not any(
                f"{use} ".startswith(f"{words} ") for use in (*uses.VERBS, *uses.UNTIMED_VERBS)
            ):
                missing.add(words)
    assert not missing, f"tests/benchmarks/uses.py has no use of: {', '.join(sorted(missing))}"


async def _visit(size, crowd, held):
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
            await crowds.meet(visit, crowd)
            await visit.owner.asks("/use 1", "#1")
            await visit.types(uses.LAST_COMMANDS)
            await visit.deletes()
            assert not visit.failures, "\n".join(visit.failures)
            assert "Traceback" not in world.log.read_text(), world.log.read_text()
            # Until it is listening, nobody waits on the gateway's loop.
            return visit.spans, [s for s in world.stalls() if s.ended_at > visit.listening_at]


def _ms(seconds):
    return f"{seconds * 1000:,.0f} ms"
