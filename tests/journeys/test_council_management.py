"""Managing councils and personas through the API and the command line."""

import json
import subprocess
import sys

from tests.council.actors import Actors, api, ended, fixed, save

KIM = {"id": "kim", "name": "Kim", "text": "You like GPUs.", "tags": ["GPU"]}


async def test_a_run_is_served_as_a_task_graph(world, ann):
    Actors(world.model)
    await ann.asks("/status")
    await api(world, "POST", "council-runs", {"question": "Which?"})
    await ann.sees("The decision is yours")
    graph = await api(world, "GET", "council-runs/1")
    assert [(node["step"], node["inputs"], node["state"]) for node in graph["nodes"]] == [
        ("plan", [], "done"),
        ("research", [1], "done"),
        ("research", [1], "done"),
        ("critique", [1, 2, 3], "done"),
        ("review", [1, 2, 3, 4], "done"),
        ("brief", [1, 2, 3, 4, 5], "done"),
        ("choice", [6], "asking"),
    ]
    review = graph["nodes"][4]
    assert review["member"] == "auditor" and review["output"]["verdict"] == "approve"
    assert review["tokens"] and review["ended_at"] and review["error"] is None
    assert (world.home.quest(1) / graph["file"]).exists()
    default, prototype = (await api(world, "GET", "councils"))["councils"]
    assert default["roles_covered"] == default["roles"] and len(default["members"]) == 6
    assert default["last_run"]["state"] == "waiting" and prototype["last_run"] is None


async def test_a_council_is_versioned_however_it_is_edited(world, ann):
    council = (await api(world, "GET", "councils/default"))["council"]
    assert (await api(world, "PUT", "councils/default", council | {"enabled": False}))[
        "version"
    ] == 1
    await ann.asks("/council Which?", "default is disabled")
    council["decision"]["policy"] = "majority"
    council["roles"][1]["count"] = 3
    saved = await api(world, "PUT", "councils/default", council)
    assert (saved["version"], saved["own"], saved["council"]) == (2, True, council)
    path = world.home.person(1) / "councils/default.toml"
    path.write_text(path.read_text().replace('name = "Default"', 'name = "Mine"'))
    versions = (await api(world, "GET", "councils/default/versions"))["versions"]
    changes = [(each["version"], each["changed"]) for each in versions]
    assert changes == [(3, ["name"]), (2, ["decision", "roles"]), (1, [])]
    assert await api(world, "DELETE", "councils/default") == {"restored": True}


async def test_nobody_sees_another_persons_things(world, ann, labmate):
    Actors(world.model)
    await api(world, "PUT", "personas/kim", KIM)
    await ann.asks("/council Which?", "The decision is yours")
    await labmate.asks("/status")
    other = world.token(subject=2)
    assert (await api(world, "GET", "personas?find=@gpu"))["personas"][0]["persona"]["id"] == "kim"
    assert (await api(world, "GET", "personas?find=@gpu", token=other))["personas"] == []
    assert (await api(world, "GET", "council-runs", token=other))["items"] == []
    for method, path, body in [
        ("GET", "personas/kim", None),
        ("DELETE", "personas/kim", None),
        ("GET", "council-runs/1", None),
        ("POST", "council-runs", {"question": "Mine?", "quest": 1}),
    ]:
        assert (await world.http(method, f"/api/{path}", token=other, json=body))[0] == 404


async def test_bad_requests_name_their_cause(world, ann):
    for method, path, body, status, cause in [
        ("PUT", "personas/lee", KIM, 400, "the body's id is kim"),
        ("PUT", "personas/kim", KIM | {"id": "../kim"}, 400, "letters, digits"),
        ("PUT", "personas/kim", KIM | {"category": "law"}, 400, "category"),
        (
            "PUT",
            "councils/x",
            {"id": "x", "name": "X", "roles": [{"role": "critic"}]},
            400,
            "roles: The workflow must end",
        ),
        ("DELETE", "personas/editor", None, 400, "Disable it instead"),
        ("GET", "councils/nope", None, 404, "The choices are"),
        ("GET", "council-runs/x", None, 404, "no council run"),
        ("POST", "council-runs", {"question": " "}, 400, "question"),
    ]:
        answer = await world.http(method, f"/api/{path}", json=body)
        assert answer[0] == status and cause in answer[1], answer


async def test_the_command_line(world, ann):
    Actors(world.model)
    save(world, "council", "half", roles=[])

    async def says(*words):
        code, output = await world.cli(*words)
        assert code == 0, output
        return output

    copy = world.folder / "kim.toml"
    shown = await says("persona", "show", "@scholar")
    copy.write_text(shown.replace('"scholar"', '"kim"'), encoding="utf-8-sig")
    assert await says("persona", "save", copy) == "Saved kim.\n"
    assert "Capabilities: cuda" in await says("persona", "confirm", "kim", "--capability", "CUDA")
    await says("persona", "disable", "scholar")
    assert "scholar (research, disabled)" in await says("persona", "list", "@evidence")
    assert "researcher: kim (score 25" in await says("council", "members", "default")
    await ann.asks("/status")
    assert "council run 1" in await says("council", "ask", "Which", "one?")
    await ann.sees("The decision is yours")
    await ann.asks("1", "Noted")
    await ended(world)
    assert "Decided: Use LoRA" in await says("council", "run", "1")
    assert "v1: 1 run(s), 1 of 1 accepted" in await says("council", "compare", "default")
    listed = await says("council", "list")
    assert "last run 1: done" in listed and "! councils/half.toml cannot be used" in listed
    assert await says("council", "delete", "half") == "Deleted half.\n"


async def test_the_verbs_speak_chinese_and_json(world, ann):
    Actors(world.model)
    save(world, "persona", "kim")
    roles = {"coordinator": ["planner"], "researcher": ["kim"]}
    fixed(world, roles, decision={"policy": "coordinator-final"})

    async def says(*words):
        code, output = await world.cli(*words, QUESTGATE_LANG="zh")
        assert code == 0, output
        return output

    await ann.asks("/council Which?", "Decided")
    assert "结论：Use LoRA" in await says("council", "run", 1)
    assert "决定已撤回" in await says("council", "reject", 1)
    report = await says("council", "run", 1)
    assert "你没有采纳它的简报" in report and "Use LoRA" not in report
    assert "由协调者决定" in report and "Kim (@kim): You are kim." in report
    assert json.loads(await says("persona", "disable", "analyst", "--json"))["own"]
    assert (await says("persona", "delete", "kim")).endswith("担任研究员。\n已删除 kim。\n")
    code, output = await world.cli("persona", "delete", "planner")
    assert code == 1 and output.startswith("questgate: planner comes with questgate")


async def test_a_persona_deleted_by_hand_leaves_no_record(world, ann):
    Actors(world.model)
    path = save(world, "persona", "kim")
    fixed(world, {"researcher": ["kim"]})
    await ann.asks("/council Which?", "The decision is yours")
    await ann.asks("1", "Noted")
    await ended(world)
    path.unlink()
    await ann.asks("/council", "replaces kim")
    save(world, "persona", "kim")
    assert (await api(world, "GET", "personas/kim"))["record"]["runs"] == 0


def test_an_idle_gateway_loads_almost_nothing_of_councils():
    script = "import sys, gateway.app; print(*(m for m in sys.modules if 'council' in m))"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert set(loaded.decode().split()) <= {
        *("core.council", "core.council.tables", "core.council.runs", "core.council.reports"),
        *("gateway.councils", "gateway.councils.commands", "gateway.councils.actions"),
        "gateway.councils.service",
    }


async def test_the_terminal_is_sent_no_control_codes_from_a_persona(world, ann):
    await api(world, "PUT", "personas/kim", KIM | {"description": "Likes \x1b[2JGPUs."})
    code, output = await world.cli("persona", "list", "@kim")
    assert code == 0 and "Likes [2JGPUs." in output
