"""A council suits its question, and says truly who sat, what was decided and what it costs."""

import json

import pytest

from tests.council.actors import Actors, action, api, brief, ended, fixed, save
from tests.simulators.model import call
from tests.simulators.server import until

CHOICE = "The decision is yours"


@pytest.fixture
def actors(world):
    return Actors(world.model)


async def test_members_are_chosen_by_the_question(world, ann, actors):
    save(world, "persona", "lex", description="A lawyer")
    save(world, "persona", "kim", description="GPU 专家")
    seated = (await ann.asks("/council Does GDPR let us keep the logs?", "Council 1")).text
    assert "researcher: Lex (knows law, and you ask about “GDPR”)" in seated and "Kim" not in seated
    assert "(Default, version 1, you decide)" in seated
    text = (await ann.sees("council-1-brief.md")).file.decode()
    assert "Default, version 1, you decide" in text and "- Lex (@lex): You are lex." in text

    save(world, "persona", "lex", text="Someone else now.")
    run = await api(world, "GET", "council-runs/1")
    assert run["personas"]["lex"]["text"] == "You are lex." and run["council"]["name"] == "Default"
    preview = await api(world, "GET", "councils/default/members?question=CUDA太慢怎么办")
    assert preview["members"][1]["member"] == "kim"
    baking = await api(world, "GET", "councils/default/members?question=How to bake bread?")
    assert baking["notes"] == ["The question's words alone point to no specialist."]


def inviting(member, instead_of):
    invitation = {"member": member, "instead_of": instead_of, "reason": "Treats cats."}
    tasks = [{"member": instead_of, "task": "Say when it is urgent"}]
    return json.dumps(
        {"invitations": [invitation], "tasks": tasks, "acceptance_criteria": ["Safe"]}
    )


async def test_the_coordinator_invites_a_specialist_whom_the_words_miss(world, ann, actors):
    save(world, "persona", "paws", text="You are a small-animal vet.")
    save(world, "persona", "quack", text="You treat cats.", enabled=False)
    actors.will("plan", inviting("quack", "scholar"), inviting("paws", "scholar"))
    gate = actors.holds("research/paws")
    ann.says("/council 猫两天没吃东西 - should I worry about it?")
    await ann.sees("researcher: Paws, invited by Planner in place of Scholar: Treats cats.")
    asked, repair = actors.asked("plan")
    assert "- paws: Paws; You are a small-animal vet." in asked.text and "quack" not in asked.text
    assert "invite once at most each of engineer, strategist, paws" in repair.last
    await gate.reached()
    await world.restart()

    text = (await ann.sees("council-1-brief.md")).file.decode()
    assert "- Paws (@paws): You are a small-animal vet." in text
    assert "(@scholar)" not in text and "No available persona" not in text
    assert '"member": "paws", "task": "Say when' in actors.asked("research/paws")[-1].text
    assert not actors.asked("research/scholar")


@pytest.mark.parametrize("can_vote", [True, False])
async def test_an_invited_member_takes_over_the_vote_if_it_can(world, ann, actors, can_vote):
    save(world, "persona", "paws", team={} if can_vote else {"formats": ["research-note"]})
    roles = [
        {"role": "coordinator", "members": ["planner"]},
        {"role": "researcher", "count": 2, "members": ["scholar"], "categories": ["science"]},
        {"role": "synthesizer", "members": ["editor"]},
    ]
    save(world, "council", "default", roles=roles, decision={"policy": "majority"})
    actors.will("plan", inviting("paws", "scholar"), inviting("paws", "analyst"))
    await ann.asks("/council Is she ill?", "Decided")
    assert "give away once at most each of analyst" in actors.asked("plan")[1].last
    voters = {vote["member"] for vote in (await api(world, "GET", "council-runs/1"))["votes"]}
    assert voters == {"planner", "scholar", "editor", *["paws"] * can_vote}


async def test_a_deleted_persona_is_announced_replaced_and_forgotten(world, ann, actors):
    kim = {"id": "kim", "name": "Kim", "text": "Terse."}
    await api(world, "PUT", "personas/kim", kim)
    fixed(world, {"researcher": ["kim"]})
    await ann.asks("/council First?", CHOICE)
    await ann.asks("1", "Noted")
    await ended(world)
    await ann.asks("/council Second?", CHOICE)
    effect = "Default: Analyst takes its place as researcher."
    await ann.asks("/council @kim", effect)
    assert (await api(world, "GET", "personas/kim/effects"))["if_deleted"] == {"default": effect}
    assert (await api(world, "DELETE", "personas/kim"))["affected"] == {"default": effect}
    await ann.asks("/council", "researcher: Analyst (replaces kim, which is missing")

    await api(world, "PUT", "personas/kim", kim)
    await ann.asks("/answer 1", "Noted")  # The old Kim's run ends after the new one is made.
    await ended(world, 2)
    assert not any((await api(world, "GET", "personas/kim"))["record"].values())
    assert (await api(world, "GET", "personas/editor"))["record"]["accepted"] == 2
    code, output = await world.cli("persona", "disable", "kim")
    assert code == 0 and output.startswith(effect)


async def test_a_rejected_brief_is_not_decided(world, ann, actors):
    roles = {"coordinator": ["planner"], "decision-maker": ["skeptic"]}
    fixed(world, roles, decision={"policy": "coordinator-final"})
    seated = (await ann.asks("/council Which?", "Council 1")).text
    assert "Skeptic" not in seated and "this policy takes no vote" in seated
    await ann.sees("Decided: Use LoRA")
    run = (await api(world, "POST", "council-runs/1/judge", {"accepted": False}))["run"]
    assert (run["decision"], run["accepted"]) == (None, False)
    saved = world.home.quest(1) / "councils/1/brief.md"
    await until(lambda: "You rejected this brief." in saved.read_text())
    assert "Decided" not in saved.read_text()
    await ann.asks("/status", "you rejected its brief")
    await ann.asks("What now?", "Heard")
    assert "has now rejected the brief" in world.model.requests[-1].text


async def test_words_never_pay_for_a_round(world, ann, actors):
    fixed(world)
    await ann.asks("/council Which?", CHOICE)
    await ann.asks("/answer Splendid, but mind the disk", "pays for another round; the last took")
    await ann.asks("/answer Looks good, go ahead", "Taken as option 1: Use LoRA")
    assert (await ended(world))["decision"] == "Use LoRA" and len(actors.calls) == 2
    await ann.asks("Start", "Heard")
    assert "comment: Splendid, but mind the disk" in world.model.requests[-1].text


async def test_a_bare_yes_decides_only_as_a_reply_and_wakes_no_agent(world, ann, actors):
    fixed(world)
    asked = await ann.asks("/council Which?", CHOICE)
    assert "another round (the last took" in asked.text
    await ann.asks("no", "If that answers the council, send 4: Reject the brief")
    await ann.asks("LGTM", "If that answers the council, send 1: Use LoRA")
    ann.says("LGTM", reply_to=asked)
    await ann.sees("Taken as option 1")
    assert (await ended(world))["decision"] == "Use LoRA" and len(world.model.requests) == 2
    await ann.asks("LGTM", "Heard")


async def test_praise_does_not_choose_what_cannot_be_undone(world, ann, actors):
    fixed(world)
    actors.will("brief", brief(recommendation=action("Drop the table", irreversible=True)))
    await ann.asks("/council Which?", CHOICE)
    await ann.asks("/answer great, thanks", "a yes is not enough here")
    await ann.asks("1", "Noted")
    assert (await ended(world))["decision"] == "Drop the table"


async def test_words_about_a_command_run_nothing_and_reach_the_member(world, ann, actors):
    fixed(world, {"researcher": ["engineer"]})
    actors.will("research", call("bash", command="touch made"))
    await ann.asks("/council Try it", "wants to run")
    await ann.asks("/answer ok but use a dry run", "the command was not run")
    await ann.sees(CHOICE)
    assert "The person answered: ok but use a dry run" in actors.asked("research")[-1].last
    assert not list(world.home.quest(1).rglob("made"))


@pytest.mark.parametrize("by_agent", [False, True])
async def test_resume_starts_no_agent_while_a_council_works(world, ann, actors, by_agent):
    fixed(world)
    gate = actors.holds("research")
    if by_agent:
        world.model.will(call("artifact_council", question="Which?"), "I have asked.")
        await ann.asks("Get advice", "I have asked.")
    else:
        ann.says("/council Which?")
    await gate.reached()
    await ann.asks("/list", "waiting for its council")
    assert (await api(world, "GET", "quests/1"))["reason"] == "council"
    await ann.asks("/resume", "Council 1 is at work")
    gate.open()
    await ann.sees(CHOICE)
    assert (await api(world, "GET", "quests/1"))["status"] == "waiting for your answer"
    await ann.asks("/resume", "Council 1 is waiting for your answer")
    await world.settle()
    assert len(world.model.requests) == 2 + 2 * by_agent


async def test_nor_does_resume_start_an_autonomous_agent_that_was_stopped(world, ann, actors):
    fixed(world)
    await ann.asks("Tidy up", "Heard")
    await ann.asks("/stop", "Stopped")
    await ann.asks("/mode autonomous", "autonomous")
    gate = actors.holds("research")
    ann.says("/council Which?")
    await gate.reached()
    await ann.asks("/resume", "Council 1 is at work")
    gate.open()
    await ann.sees(CHOICE)
    await ann.asks("/resume", "Council 1 is waiting for your answer")
    await world.settle()
    assert len(world.model.requests) == 3


async def test_a_council_is_cancelled_from_a_terminal(world, ann, actors):
    fixed(world)
    gate = actors.holds("research")
    ann.says("/council Which?")
    await gate.reached()
    assert await world.cli("council", "cancel", 1) == (0, "Council 1 is cancelled.\n")
    assert (await api(world, "GET", "council-runs/1"))["run"]["state"] == "cancelled"
    code, said = await world.cli("council", "cancel", 1)
    assert code == 1 and "Council 1" in said and "Traceback" not in said
