"""The real OpenCode, Claude and Codex programs run quests, confined, on a simulated model."""

import asyncio
import base64
import json
from pathlib import Path

import pytest
import tomlkit

from tests.real_agents.model import AgentsModel
from tests.simulators.model import call, failure
from tests.simulators.server import until
from tests.world import needs

SLOW = 120
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def opencode(url, home):
    able = {"limit": {"context": 128000, "output": 4096}}
    able["modalities"] = {"input": ["text", "image"], "output": ["text"]}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": able}}
    provider["options"] = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    config = {"model": "sim/m", "share": "disabled", "enabled_providers": ["sim"]}
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    return env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config | {"provider": {"sim": provider}})}


def claude(url, home):
    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_MAX_RETRIES": "0"}
    (home / ".claude.json").write_text("{}")
    return env | dict.fromkeys(off, "1")


def codex(url, home):
    provider = {"name": "sim", "base_url": f"{url}/v1", "env_key": "KEY", "wire_api": "responses"}
    provider |= {"request_max_retries": 0, "stream_max_retries": 0}
    config = {"model": "sim", "model_provider": "sim", "web_search": "disabled"}
    config |= {"check_for_update_on_startup": False, "analytics": {"enabled": False}}
    config |= {"features": {"plugins": False, "apps": False}, "model_providers": {"sim": provider}}
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(tomlkit.dumps(config))
    return {"KEY": "dummy"}


def own_shell(name, command):
    if name == "codex":
        reason = {"sandbox_permissions": "require_escalated", "justification": "To check"}
        return call("exec_command", cmd=command, **reason)
    return call("Bash" if name == "claude" else "bash", command=command, description="A check")


@pytest.fixture
async def model():
    model = await AgentsModel().start()
    model.otherwise = "Nothing was scripted."
    yield model
    await model.stop()


@pytest.fixture(params=[opencode, claude, codex])
async def name(request, world, owner, model, shell):
    """Starts a gateway that has no model, and this program for its agent."""
    name = request.param.__name__
    del world.config["model"]
    env = request.param(model.url, world.folder / "user")
    world.config["agents"] = {"default": name, "programs": {name: {"env": env}}}
    if (node := Path(needs("node")).parents[1]).is_relative_to("/tmp"):  # The sandbox has its own.
        world.config["shell"] = {"writable": [str(node)]}
    await world.spawn()
    return name


async def test_the_main_job(world, owner, model, name):
    model.will(
        call("bash_exec", mode="await", command="echo acc=0.$((90 + 1))"),
        call("artifact_interact", kind="milestone", message="The baseline is trained."),
        "It reached 0.91.",
        "Next: the ablation.",
        "It shows one pixel.",
    )
    (project := world.folder / "project").mkdir()
    owner.says(f"/new Reproduce the baseline --dir {project}")
    await owner.sees("The baseline is trained.", SLOW)
    report = await owner.sees("It reached 0.91.", SLOW)
    assert "# Telegram" in model.requests[0] and "acc=0.91" in model.requests[1]
    assert "parked" in (await owner.asks("/status", "#1")).text
    ((tokens,),) = world.sql("SELECT input + cached FROM usage")
    assert 3000 <= tokens <= 4000

    await world.stop()
    await world.spawn()
    owner.taps(report, "Resume")
    await owner.sees("Next: the ablation.", SLOW)
    assert "acc=0.91" in model.requests[-1] and "Earlier in this quest" not in model.requests[-1]
    assert "Your last checkpoint: It reached 0.91." in model.requests[-1]

    owner.sends_file("dot.png", PNG, "image", "What is this?")
    await owner.sees("It shows one pixel.", SLOW)
    assert "iVBORw0KGgo" in model.requests[-1]
    assert "asks for permission" not in owner.screen


async def test_permission_mail_and_stop(world, owner, model, name):
    folder = world.home.quest(1)
    work = f"cat {world.home.path}/key > started; until [ -e go ]; do sleep .1; done; echo e$((1))d"
    model.will(own_shell(name, work))
    owner.says("Check the machine")
    assert work in (await owner.sees("asks for permission", SLOW)).text
    assert not (folder / "started").exists()
    owner.says("1")
    if name == "opencode":  # It asks once about the path, and once about the command.
        await owner.sees("asks for permission", SLOW)
        owner.says("1")
    await until((folder / "started").exists, SLOW)
    await owner.asks("Use seed 7", "Queued")

    async def until_told(body):
        return "Seed 7 it is." if "Use seed 7" in json.dumps(body) else await asyncio.Future()

    model.otherwise = until_told
    (folder / "go").touch()
    await owner.sees("Seed 7 it is.", SLOW)
    assert (folder / "started").read_text() == ""

    gate = model.holds("Too late.")
    owner.says("Think hard")
    await until(lambda: gate.is_reached, SLOW)
    await owner.asks("/stop", "Stopped")
    model.will("Back again.")
    owner.says("Carry on")
    await owner.sees("Back again.", SLOW)
    assert "e1d" in model.requests[-1]


@pytest.mark.parametrize(
    ("status", "message", "notice"),
    [
        (401, "Incorrect API key provided", "is not logged in"),
        (400, "You have reached your usage limit", "has reached its plan's limit"),
    ],
)
async def test_a_refusal_is_explained_and_loses_no_mail(
    owner, model, name, status, message, notice
):
    async def refuse(body):
        return failure(status, message)

    model.otherwise = refuse
    owner.says("Plot the loss")
    assert notice in (await owner.sees("Parked", SLOW)).text
    model.otherwise = "Here it is."
    owner.says("/resume")
    await owner.sees("Here it is.", SLOW)
    assert "Plot the loss" in model.requests[-1]
