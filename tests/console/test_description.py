"""The description against the API, and the catalogue against the pages."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from connectors.base import Condition
from core.council import personas, runs, templates
from core.jobs.jobs import JobState
from core.messaging import deliveries
from core.quests.quests import QuestState
from gateway.http.access import STATIC
from tests.console.client import Client
from tests.console.scene import prepare_mounts
from tests.console.tour import call_every_route
from tests.simulators.weixin import Weixin

_ENTRY = re.compile(r'^  "?([\w.-]+)"?: (\[.*\]),$', re.MULTILINE)
WORDS = {key: json.loads(pair) for key, pair in _ENTRY.findall((STATIC / "words.js").read_text())}


async def test_every_route_answers_as_described(world, telegram, owner, shell):
    weixin = await Weixin().start()
    world.config["connectors"]["weixin"] = {"base_url": weixin.url}
    await world.start()
    await owner.asks("/list")
    api = Client(world)
    await prepare_mounts(world, telegram, api)
    await call_every_route(api, telegram, weixin)
    await world.stop()
    await weixin.stop()

    operations = [operation for _, _, operation in await api.operations()]
    assert sorted(api.succeeded) == sorted(each["operationId"] for each in operations)
    assert all(each["summary"] for each in operations)
    for schema in api.description["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


async def test_the_manual_names_every_route(api):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    listed = set(re.findall(r"^\| `(\w+) (/api\S+)` \|", manual, re.MULTILINE))
    assert listed == {(method, path) for method, path, _ in await api.operations()}


def test_the_catalogue_has_each_word_that_a_page_asks_for():
    scripts = "".join(path.read_text() for path in STATIC.rglob("*.js"))
    assert set(re.findall(r'\bt\("([\w.-]+)"', scripts)) <= set(WORDS)
    for key, pair in WORDS.items():
        english, chinese = (set(re.findall(r"{\w+}", text)) for text in pair)
        assert english == chinese and all(pair), key
        assert "." in key or f'"{key}"' in scripts, f"{key} is not used"


@pytest.mark.parametrize(
    ("family", "values"),
    [
        ("role", get_args(personas.RoleName)),
        ("format", get_args(personas.Format)),
        ("category", get_args(personas.Category)),
        ("policy", get_args(templates.Policy)),
        ("run", runs.RunState),
        ("node", runs.NodeState),
        ("delivery", deliveries.DeliveryState),
        ("state", QuestState),
        ("job", {*JobState, "done", "failed"} - {"exited"}),
        ("condition", [*Condition, "off"]),
    ],
)
def test_the_pages_offer_the_gateways_own_choices(family, values):
    offered = {key.partition(".")[2] for key in WORDS if key.startswith(f"{family}.")}
    assert offered == set(values)
