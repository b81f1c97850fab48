"""An autonomous quest beside a data set."""

from tests.research.bench import fill
from tests.simulators.model import call


async def test_an_edit_among_many_data_files_is_progress(world, ann):
    project = world.folder / "project"
    for folder in range(30):
        (data := project / f"class{folder}").mkdir(parents=True)
        for n in range(700):
            (data / f"{n}.jpg").touch()
    paths = ["src/models/vit/net.py"] * 3 + [f"class29/{n}.jpg" for n in range(3)]
    for n, path in enumerate(paths):
        world.model.will(call("write", path=path, content=f"{n}"), f"Edit {n}.")
    world.model.will("Idle.", "Still idle.", "Idle again.")
    ann.says(f"/auto --dir {project} Improve it")
    await ann.sees("changed nothing")
    assert len(world.model.requests) == 2 * len(paths) + 3


async def test_a_reply_to_a_person_waits_for_no_search_of_the_data(world, ann, monkeypatch):
    """Their turn counts as progress instead, so it takes three more to park the quest."""
    monkeypatch.setattr("core.quests.workspace._MOST_ENTRIES", 3)
    fill(project := world.folder / "project", {f"{n}.jpg": "" for n in range(9)})
    world.model.otherwise = "Idle."
    await ann.asks(f"/auto --dir {project} Improve it", "changed nothing")
    assert len(world.model.requests) == 1 + 3
