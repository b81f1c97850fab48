"""What an outside agent can reach, and who may have one."""

import pytest

from tests.simulators import acp_agent


@pytest.fixture
def login(world, monkeypatch):
    monkeypatch.setenv("SIM_API_KEY", "the-owners-agent-key")
    monkeypatch.setenv("OTHER_API_KEY", "another-programs-key")
    monkeypatch.setenv("SIM_CONFIG_DIR", "/somewhere")
    (folder := world.folder / "user" / ".simulated-agent").mkdir()
    (folder / "login").write_text("signed in as the owner")
    return folder


def agents(**program):
    sim = {"command": acp_agent.command(), "state": ["~/.simulated-agent"]}
    return {"default": "sim", "programs": {"sim": sim | {"pass_env": ["SIM_API_KEY"]} | program}}


async def test_the_owners_agent_has_its_login_and_not_the_gateways_key(world, owner, shell, login):
    await world.start(agents=agents())
    await owner.asks("Hello", "Agent heard")
    await owner.asks(f"do: sh cat {login}/login", "signed in as the owner")
    await owner.asks(f"do: sh cat {world.home.path}/key", "No such file")
    await owner.asks("do: sh echo keys=$SIM_API_KEY,$OTHER_API_KEY.", "keys=[secret],.")


async def test_others_do_not_get_the_owners_agent(world, labmate, login):
    await world.start(agents=agents())
    await labmate.asks("Hello", "Heard: Hello")
    assert "one of: builtin, desk." in (await labmate.asks("/agent")).text
    for name in ("sim", "claude"):
        await labmate.asks(f"/agent {name}", f"Only the owner may use {name}")


async def test_an_agent_offered_to_another_is_confined_and_has_its_own_login(
    world, labmate, shell, login
):
    offered = agents(people=[f"telegram:{labmate.account}"], confine=False)
    await world.start(agents=offered, shell={"writable": [str(world.folder / "user")]})
    await labmate.asks("Hello", "Agent heard: Hello")
    await labmate.asks(f"do: sh cat {login}/login", "No such file")
    await labmate.asks(f"do: sh cat {world.home.path}/key", "No such file")
    await labmate.asks("do: sh echo given=$SIM_API_KEY$SIM_CONFIG_DIR.", "given=.")
    assert (world.home.person(2) / "home" / ".simulated-agent").is_dir()
    await labmate.asks("/agent sim")

    await world.restart(shell={"confine": False})
    await labmate.asks("Again", "Only the owner can use an outside agent here")
    await world.restart(agents=agents(), shell={})
    await labmate.sees("Only the owner may use sim")
    await labmate.asks("/agent builtin", "Heard: Again")


async def test_without_bubblewrap_the_owner_is_asked_first(world, owner, monkeypatch):
    monkeypatch.setattr("core.jobs.sandbox.works", lambda: False)
    await world.start(agents=agents())
    question = await owner.asks("Hello", "bubblewrap cannot confine")
    await owner.sees("starts only once you allow")
    owner.taps(question, "Do not allow")
    await owner.sees("starts only once you allow")
    assert not acp_agent.received(world.home.quest(1), "initialize")
    owner.taps(await owner.asks("/resume", "bubblewrap cannot confine"), "1. Allow")
    await owner.sees("Agent heard")
