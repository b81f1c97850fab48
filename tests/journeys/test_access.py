"""Who gets in, and what each person can reach."""

import re
import time

import pytest

from core.people.tokens import Scope
from tests.simulators.model import KEY, call
from tests.simulators.telegram import TOKEN


@pytest.fixture
def stranger(telegram):
    return telegram.phone(telegram.account(9))


async def code_of(phone):
    return re.search(r"questgate pair (\w+)", (await phone.asks("Hello")).text)[1]


async def test_a_stranger_gets_one_code_and_nothing_else(world, ann, stranger):
    await code_of(stranger)
    for text in ("Hello?", "/run touch x", "/status", "/link", "/share 1"):
        stranger.says(text)
    await ann.asks("/list")
    await world.settle()
    assert len(stranger.messages) == 1
    assert world.model.requests == []
    assert world.sql("SELECT count(*) FROM quests") == [(0,)]


async def test_the_first_pairing_admits_the_owner(world, telegram, stranger):
    del world.config["connectors"]["telegram"]["owner"]
    await world.start()
    status, said = await world.cli("pair", (await code_of(stranger)).lower())
    assert status == 0 and "the owner" in said
    await stranger.sees("You are in")
    await world.notify("For the owner")
    await stranger.sees("For the owner")


async def test_a_later_pairing_must_say_who_it_is(world, ann, stranger):
    await ann.asks("Secret plan", "Heard")
    code = await code_of(stranger)
    status, said = await world.cli("pair", code)
    assert status == 1 and "--name" in said
    assert (await world.cli("pair", code, "--name", "Bo"))[0] == 0
    await stranger.sees("You are in")
    assert "Secret plan" not in (await stranger.asks("/list")).text
    assert "unknown, used" in (await world.cli("pair", code, "--owner"))[1]


async def test_a_code_expires(world, ann, stranger):
    code = await code_of(stranger)
    await world.advance(86401)
    assert (await world.http("POST", "/api/pair", json={"code": code, "name": "Bo"}))[0] == 400
    assert await code_of(stranger) != code


@pytest.mark.parametrize(
    "command", ["use", "resume", "stop", "pause", "status", "done", "delete", "share", "approve"]
)
async def test_nobody_reaches_another_persons_quest(world, ann, labmate, command):
    await ann.asks("Secret plan", "Heard")
    assert "You have no quest 1" in (await labmate.asks(f"/{command} 1")).text
    assert "Secret plan" not in labmate.screen + (await labmate.asks("/status")).text


async def test_someone_taken_off_the_list_gets_nothing_more(
    world, telegram, ann, labmate, stranger
):
    await labmate.asks("My quest", "Heard")
    code = re.search(r"/link \w+", (await labmate.asks("/link")).text)[0]
    await stranger.asks(code, "Linked")
    token = world.token(subject=2)
    assert (await world.http("GET", "/api/chat", token))[0] == 200
    world.config["connectors"]["telegram"]["allow"] = []
    await world.restart()
    for phone in (labmate, stranger):
        assert "questgate pair" in (await phone.asks("/list")).text
    assert (await world.http("GET", "/api/chat", token))[0] == 401


async def test_unpair_shuts_a_person_out_and_pauses_their_work(world, ann, stranger):
    await world.cli("pair", await code_of(stranger), "--name", "Bo")
    gate = world.model.holds("Too late")
    stranger.says("/auto Spend a lot")
    await gate.reached()
    assert "Bo" in (await world.cli("unpair", "Bob"))[1]
    assert (await world.cli("unpair", "Bo"))[0] == 0
    gate.open()
    assert "questgate pair" in (await stranger.asks("/resume")).text
    assert len(world.model.requests) == 1 and "Too late" not in stranger.screen


@pytest.mark.parametrize("path", ["/", "/api/chat", "/static/index.html", "/mcp", "/metrics"])
async def test_the_port_needs_a_token(world, ann, path):
    forged = world.token()[:-1] + ("0" if world.token()[-1] != "0" else "1")
    for token in ("", "nonsense", forged, world.token(Scope.SIGNIN, int(time.time()) + 99)):
        assert (await world.http("GET", path, token))[0] == 401


async def test_the_port_checks_host_and_origin(world, ann):
    async def status(**headers):
        return (await world.http("GET", "/api/chat", headers=headers))[0]

    assert await status() == await status(Origin=world.url) == 200
    assert await status(Host="rebound.example") == 403
    assert await status(Origin="http://other.example") == await status(Origin="null") == 403
    assert (await world.http("GET", "/healthz", ""))[0] in (200, 503)


async def test_a_jobs_token_only_notifies_its_quest(world, ann):
    await ann.asks("Train", "Heard")
    token = world.token(Scope.JOB, 1)
    assert (await world.http("POST", "/api/notify", token, json={"text": "Epoch 3"}))[0] == 202
    assert (await ann.sees("Epoch 3")).text.startswith("#1 Train")
    assert (await world.http("GET", "/api/chat", token))[0] == 403
    assert (await world.http("POST", "/api/pair", token, json={"code": "X"}))[0] == 403


async def test_secrets_reach_no_chat_prompt_or_job(world, owner, shell, monkeypatch):
    monkeypatch.setenv("INNOCENT", KEY)
    for name in ("WANDB_API_KEY", "GITHUB_PAT", "MYSQL_PWD", "SMTP_PASS"):
        monkeypatch.setenv(name, "someone-elses-secret")
    await world.start()
    world.model.will(call("bash", command="env"), f"The token is {TOKEN}")
    await owner.asks(f"My key is {KEY}", "The token is [secret]")
    await owner.asks(f"/run cat {world.home.config}", "finished")
    seen = owner.screen + world.model.requests[-1].text
    assert "PATH=" in seen
    assert KEY not in seen and TOKEN not in seen and "someone-elses" not in seen
