"""The verbs for quests, completion, and how little the quick verbs load."""

import json
import re

import pytest

from tests.setup.terminal import piped, terminal
from tests.simulators.model import call

HEAVY = {"aiohttp", "asyncio", "core.settings", "sqlalchemy", "rich", "psutil", "tomlkit", "yaml"}


async def test_a_quest_is_started_listed_steered_and_read(world, ann):
    await ann.asks("/help")
    assert "No quests" in (await world.cli("list"))[1]
    code, output = await world.cli("new", "Count", "the", "stars", "--wait")
    assert code == 0 and "Quest 1 has started" in output and "Heard: Count the stars" in output
    await ann.sees("Heard: Count the stars")

    world.model.will("Bell\x07 and \x1b[2Jclear")
    _, output = await piped(world, "say", 1, "-", "--wait", typed=["And the moons"])
    assert "Bell and [2Jclear" in output and "stars\n" not in output
    assert json.loads((await world.cli("pause", 1, "--json"))[1])["quest"]["state"] == "paused"
    assert "#1 Count the stars: paused" in (await world.cli("status", 1))[1]
    assert "Count the stars  ·  paused" in (await world.cli("status"))[1]
    (listed,) = json.loads((await world.cli("list", "--state", "paused", "--json"))[1])
    assert listed["title"] == "Count the stars"
    lines = (await world.cli("tail", 1, "-n", 50, "--json"))[1].splitlines()
    assert "And the moons" in [json.loads(line)["text"] for line in lines]
    assert (await world.cli("resume", 7))[0] == 1


async def test_the_other_verbs_print_json_too(world, telegram, ann):
    async def printed(*words):
        code, output = await world.cli(*words, "--json")
        assert code == 0, output
        return json.loads(output)

    assert (await world.http("GET", "/api/me", (await printed("token"))["token"]))[0] == 200
    await ann.asks("/list")
    assert (await printed("research", "Why?", "--copilot"))["quest"] == 1
    await ann.sees("Heard")
    prompt = await printed("prompt", 1)
    assert any("Why?" in block["text"] for block in prompt["blocks"])
    assert [each["id"] for each in await printed("prompt", "--versions")] == [prompt["snapshot"]]
    offer = await telegram.phone(telegram.account(9)).asks("Hello", "questgate pair")
    code = re.search(r"questgate pair (\w+)", offer.text)[1]
    assert "Bo" in (await printed("pair", code, "--name", "Bo"))["result"]


async def test_waiting_ends_at_a_question(world, ann):
    asking = {"kind": "decision_request", "message": "Which seed?", "options": ["one", "two"]}
    world.model.will(call("artifact_interact", **asking))
    assert "Which seed?" in (await world.cli("new", "--auto", "--wait", "Train"))[1]
    assert "2. two" in (await world.cli("status", 1))[1]
    assert (await world.cli("say", 1, "/answer", 2))[0] == 0
    assert "2. two" not in (await world.cli("status", 1))[1]


async def test_tail_shows_progress_and_follows_across_a_restart(world, ann):
    await ann.asks("Watch the sky", "Heard")
    async with terminal(world, "tail", 1, "--follow") as seat:
        await seat.sees("Heard: Watch the sky")
        await seat.sees("#1 Watch the sky: parked")
        await world.restart()
        await ann.asks("Any comets?", "Heard")
        await seat.sees("Heard: Any comets?")
        await ann.asks("/delete 1 yes")
        await seat.sees("was deleted")
    assert seat.screen.count("Heard: Watch the sky") == 1


async def test_the_shell_completes_verbs_and_quests(world, ann):
    await ann.asks("Watch the sky", "Heard")
    for typed, expected in {"questgate doc": "doctor", "questgate tail ": "1"}.items():
        place = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
        _, output = await world.cli(_QUESTGATE_COMPLETE="complete_bash", **place)
        assert output.split() == [expected]


@pytest.mark.parametrize("words", [("notify", "Done"), ("list",)])
async def test_a_quick_verb_loads_nothing_heavy(world, ann, words):
    """`list` loads every verb's module, so this holds each of them to it."""
    code, output = await world.cli(*words, PYTHONPROFILEIMPORTTIME="1")
    loaded = set(re.findall(r"\| +([\w.]+)$", output, re.MULTILINE))
    assert code == 0 and "typer" in loaded and not loaded & HEAVY


async def test_without_a_gateway_a_verb_says_so_in_the_terminals_language(world):
    code, output = await world.cli("list", LANG="zh_CN.UTF-8")
    assert code == 1 and "网关没有运行" in output
