"""`make test-install`: what people install works away from the checkout. It needs pip's index.

The wheel is built from the working tree, and the git URL installs the last commit.
"""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests import world as worlds
from tests.setup.terminal import flags
from tests.simulators.model import call

CHECKOUT = Path(__file__).parents[2]
# Read before the tests hide them, since pip may need its settings and its proxy.
OUTSIDE = [f"{k}={v}" for k, v in os.environ.items() if k == "HOME" or k.lower().endswith("_proxy")]

pytestmark = pytest.mark.timeout(900)


async def run(*words):
    process = await asyncio.create_subprocess_exec("env", "-u", "PYTHONPATH", *map(str, words))
    assert await process.wait() == 0


@pytest.fixture(params=["wheel", "git"])
async def installed(request, world, monkeypatch):
    folder = world.folder / "environment"
    await run(sys.executable, "-m", "venv", folder)
    pip = (*OUTSIDE, folder / "bin/pip", "--quiet", "--disable-pip-version-check")
    source = f"git+{CHECKOUT.as_uri()}"
    if request.param == "wheel":
        await run(*pip, "wheel", "--no-deps", "--wheel-dir", world.folder, CHECKOUT)
        (source,) = world.folder.glob("*.whl")
    await run(*pip, "install", "--no-compile", source)
    monkeypatch.setattr(worlds, "QUESTGATE", folder / "bin/questgate")


async def test_set_up_and_run_the_main_job(world, installed, telegram, owner, shell):
    owner.says("/start")
    table = telegram.settings() | {"owner": owner.account}
    tables = {"server": world.config["server"], "model": world.model.settings()}
    words = [w for k, v in (tables | {"connectors.telegram": table}).items() for w in flags(k, v)]
    code, output = await world.cli("setup", "--yes", *words)
    assert code == 0, output
    await owner.sees("test message")

    await world.spawn()
    world.model.will(
        call("bash_exec", command="until [ -e go ]; do sleep .05; done; questgate notify acc=0.91"),
        call("artifact_interact", kind="milestone", message="Training has started."),
        "I will report when it ends.",
        "The baseline reached 0.91.",
        "Next: the ablation.",
    )
    owner.says("Reproduce the baseline")
    await owner.sees("Training has started.", 60)
    await owner.sees("I will report when it ends.")
    (world.home.quest(1) / "go").touch()
    await owner.sees("acc=0.91", 60)
    assert "(exit 0)" in (await owner.sees("Job 1 finished", 60)).text
    await owner.sees("The baseline reached 0.91.")
    await owner.asks("/resume", "Next: the ablation.")

    assert (await world.http("GET", "/"))[0] == 200
    code, output = await world.cli("doctor")
    assert code == 0 and "Connected" in output, output
