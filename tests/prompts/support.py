"""Steps that the tests of prompts, skills and memory share."""

import itertools
import json

from core.quests import quests

_answers = itertools.count(1)


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def add_skill(folder, name, fields="", body="Do it well."):
    text = f"---\nname: {name}\ndescription: About {name}.\n{fields}\n---\n{body}\n"
    return save(folder / "skills" / name / "SKILL.md", text)


async def turn(world, phone, *steps, text="Go on"):
    """Take a turn in which the model makes these calls, and return its last request."""
    answer = f"Answer {next(_answers)}."
    world.model.will(*steps, answer)
    await phone.asks(text, answer)
    return world.model.requests[-1]


async def result(world, phone, step):
    return (await turn(world, phone, step)).results[-1]


async def enter(world, stage, quest=1):
    await world.services.store.run(quests.change, quest, stage=stage)


async def fetch(world, path):
    status, text = await world.http("GET", f"/api/quests/{path}")
    assert status == 200, text
    return json.loads(text)
