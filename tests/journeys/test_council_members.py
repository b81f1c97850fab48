"""What a council's members are given, what they can touch, and what their brief owns up to."""

import pytest

from tests.council.actors import Actors, api, fixed, note, review, save, usual
from tests.journeys.test_council import CHOICE, full_brief
from tests.simulators.arxiv import Arxiv, pdf_of
from tests.simulators.model import call
from tests.simulators.server import until


@pytest.fixture
def actors(world):
    return Actors(world.model)


async def test_a_file_comes_with_the_question(world, ann, actors):
    fixed(world)
    path = "userfiles/loss.csv"
    actors.will("research", call("read", path=path), note(path))
    ann.sends_file("loss.csv", b"0.31", caption="/council Does it converge?")
    assert "None of its sources" not in (await ann.sees("Brief of council 1")).text
    assert f"{path} (read through a tool)" in await full_brief(ann)
    first, second = actors.asked("research")
    assert path in first.last and "0.31" in second.last
    assert len(world.model.requests) == 3  # The agent was not woken.


async def test_a_file_that_cannot_be_read_verifies_nothing(world, ann, actors):
    fixed(world)
    actors.will("research", call("read", path="userfiles/a.pdf"), note("userfiles/a.pdf"))
    ann.sends_file("a.pdf", b"%PDF\0", caption="/council Is it sound?")
    assert "userfiles/a.pdf (unverified)" in await full_brief(ann)


async def test_a_member_reads_a_pdf_without_a_shell(world, ann, actors):
    fixed(world)
    actors.will("research", call("read", path="userfiles/a.pdf"), note("userfiles/a.pdf"))
    ann.sends_file("a.pdf", pdf_of("The rank is 4."), caption="/council Is it sound?")
    assert "userfiles/a.pdf (read through a tool)" in await full_brief(ann)
    assert "The rank is 4." in actors.asked("research")[1].last and "shell" not in ann.screen


async def test_the_message_that_is_replied_to_comes_with_the_question(world, ann, actors):
    fixed(world)
    earlier = await ann.asks("Use rank 4", "Heard")
    await ann.asks("Thanks", "Heard")
    ann.says("/council Is this right?", reply_to=earlier)
    await ann.sees(CHOICE)
    assert "Heard: Use rank 4" in actors.asked("research")[0].last


async def test_the_short_brief_owns_up_to_a_bad_review_and_unread_sources(ann, actors):
    actors.will("review", review("reject", "The cost is invented."))
    short = (await ann.asks("/council Which?", "Brief of council 1")).text
    assert "Auditor's review rejects the work. The cost is invented." in short
    assert "None of its sources was read through a tool." in short


async def test_a_member_whose_tools_keep_failing_still_hands_over(world, ann, actors):
    fixed(world)
    actors.will("research", call("web_search", query="a"), call("web_search", query="b"))
    assert "nothing" not in (await ann.asks("/council Which?", "Brief of council 1")).text
    assert "last model call" in actors.asked("research/scholar")[2].last


async def test_a_paper_that_was_read_is_verified(world, owner, actors):
    arxiv = await Arxiv().start()
    await world.start(research=arxiv.settings)
    save(world, "persona", "kim", team={"constraints": {"tools": ["arxiv"]}})
    fixed(world, {"researcher": ["kim"]})
    cited = note("Lin, https://arxiv.org/abs/2401.00001v2", "arXiv:2401.00002")
    actors.will("research", call("artifact_arxiv", paper_id="2401.00001"), cited)
    owner.says("/council Lines or means?")
    text = await full_brief(owner)
    await arxiv.stop()
    assert "2401.00001v2 (read through a tool)" in text and "2401.00002 (unverified)" in text


async def test_members_without_a_shell_share_one_fetch_of_a_pdf(world, owner, actors):
    arxiv = await Arxiv().start()
    await world.start(research=arxiv.settings)
    fixed(world, {"researcher": ["kim", "lee"]})
    for id in ("kim", "lee"):
        save(world, "persona", id, team={"constraints": {"tools": ["arxiv"]}})
        actors.will(f"research/{id}", call("artifact_arxiv", paper_id="cs/0101001", full_text=True))
    await owner.asks("/council Lines or means?", CHOICE)
    await arxiv.stop()
    assert all("Means are old." in actors.asked(f"research/{id}")[1].last for id in ("kim", "lee"))
    assert arxiv.pdfs_sent == 1


async def test_a_shell_reads_the_quest_and_changes_only_its_folder(world, ann, actors, shell):
    project = world.home.path.parent / "project"
    project.mkdir()
    for name in ("seen", "listed"):
        (project / name).write_text("0.31")
    await ann.asks(f"/new --dir {project}")
    fixed(world, {"researcher": ["engineer"]})
    command = f"touch mine ../theirs {project}/new; ls {project}/listed; cat {project}/seen"
    cited = note(f"{project}/seen", f"{project}/listed")
    actors.will("research", call("list"), call("bash", command=command), cited)
    await ann.asks("/council Try it", "wants to run")
    ann.says("1")
    text = await full_brief(ann)
    assert "seen (read through a tool)" in text and "listed (unverified)" in text
    listed, ran = actors.asked("research")[-1].results
    assert listed == "The folder is empty." and ran.count("Read-only file system") == 2
    assert (world.home.quest(1) / "councils/1/engineer/mine").exists()


async def test_cancelling_ends_a_members_command(world, ann, actors, shell):
    actors.will("build", call("bash", command="touch begun; sleep 500", timeout=600))
    await ann.asks("/council --use prototype Try it", "wants to run")
    ann.says("1")
    await until((world.home.quest(1) / "councils/1/engineer/begun").exists)
    await ann.asks("/council stop", "cancelled")
    await until(lambda: world.sql("SELECT state FROM jobs") == [("killed",)])


async def test_what_a_member_leaves_running_is_a_job(world, ann, actors, shell):
    actors.will("build", call("bash", command="nohup sleep 500 &"), call("bash", command="true"))
    await ann.asks("/council --use prototype Try it", "wants to run")
    await ann.asks("1", "wants to run")
    await ann.asks("/jobs", "Job 1 has run for")
    ann.says("/council stop")
    await ann.sees("Job 1 was killed")


async def test_a_command_that_outlasts_its_step_runs_once(world, ann, actors, shell):
    dig = {"id": "dig", "role": "researcher", "timeout_seconds": 1, "retries": 10}
    write = {"id": "write", "role": "synthesizer"}
    fixed(world, {"researcher": ["engineer"]}, workflow=[dig, write])
    slow = call("bash", command="sleep 1.5")
    actors.will("dig", *[lambda request: usual if request.results else slow] * 11)
    await ann.asks("/council Try it", "wants to run")
    await ann.asks("1", CHOICE)
    assert world.sql("SELECT state FROM jobs") == [("exited",)]


async def test_a_personas_own_model_has_its_own_prices(world, owner, actors):
    prices = {"prices": {"input": 0, "output": 0}, "prices_of": {"big": {"input": 9, "output": 9}}}
    await world.start(model=world.model.settings() | prices)
    save(world, "persona", "kim", model="big")
    fixed(world, {"researcher": ["kim"]})
    await owner.asks("/council Which?", CHOICE)
    kim, editor, _ = (await api(world, "GET", "council-runs/1"))["nodes"]
    assert kim["cost"] == pytest.approx(kim["tokens"] * 9e-6) and editor["cost"] == 0


async def test_a_copilots_agent_can_ask(world, ann, actors):
    fixed(world)
    world.model.will(call("artifact_council", question="LoRA or not?"))
    await ann.asks("Get a second opinion", CHOICE)
    await ann.asks("1", "Heard: ")
    await until(lambda: "The user decided: Use LoRA" in world.model.requests[-1].last)
