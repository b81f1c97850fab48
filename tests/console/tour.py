"""One call that succeeds, or a few, of each route."""

import json
import re

from core.jobs.processes import Supervisor
from tests.console.client import upload
from tests.council.actors import ended, fixed
from tests.research.bench import fill


async def call_every_route(api, telegram, weixin):
    """The home is furnished as in `scene`, and has a Weixin connector that is not logged in."""
    world = api.world
    await api.post("/notify", files=[upload("a.txt", b"a")])
    (sent,) = (await api.get("/chat", limit=1))["items"]
    await api.get(sent["files"][0]["url"].removeprefix("/api"))
    await api.post("/signin-link")
    await api.get("/quests/1/memory/card", name="Reading mixup's curves")
    for route in ("text", "download"):
        await api.get(f"/quests/1/{route}", path="plan.md", own="true")
    async with api.stream("/events") as event:
        await api.call("PATCH", "/research/1", {"contract": {"intensity": "light"}})
        await event("change", what="quest", id=1)
    async with api.stream("/quests/1/events") as event:
        await event("quest")
    run = {
        "id": "r1",
        "conclusion": "",
        "comparisons": [],
        "evidence": [],
        "branch": "",
        "commit": "",
    }
    fill(world.home.quest(1), {"experiments/main/r1/RESULT.json": json.dumps(run)})
    await api.post("/research/1/retractions", run="r1", reason="It leaked.")
    (failed,) = (await api.get("/outbox", state="failed"))["items"]
    await api.post(f"/outbox/{failed['id']}/retry")
    await api.post("/pair", code=(await api.get("/pairings"))["items"][0]["code"], name="Bo")
    await api.get("/token", person="Bo")
    await api.post("/token/revoke", person="Bo")
    await api.post("/unpair", name="Bo")
    await telegram.phone(telegram.account(8)).asks("Hello?")
    await api.post("/decline", code=(await api.get("/pairings"))["items"][0]["code"])

    login = await api.post("/login/weixin")
    weixin.login += ["need_verifycode", "confirmed"]
    while login["state"] != "asking":
        login = await api.get("/login/weixin", seen=len(login["steps"]))
    await api.get("/login/weixin/code.svg")
    await api.post("/login/weixin/answer", text=weixin.pin)
    await api.post("/login/weixin/reload")

    for kind, id in (("council", "default"), ("persona", "scholar")):
        copy = (await api.get(f"/{kind}s/{id}"))[kind] | {"id": "copy"}
        await api.call("PUT", f"/{kind}s/copy", copy)
        await api.call("DELETE", f"/{kind}s/copy")
    await api.post("/personas/scholar/confirm", tags=["gpu"])
    await api.get("/personas/scholar/effects")
    for kind in ("council", "persona"):
        await api.post(f"/{kind}-checks", draft={})
    await api.post("/council-runs/1/cancel")
    fixed(world, {"coordinator": ["planner"]}, "chaired", decision={"policy": "coordinator-final"})
    await api.post("/council-runs", question="Which?", council="chaired", quest=3)
    ((asked,),) = world.sql("SELECT max(id) FROM council_runs")
    await ended(world, asked)
    await api.post(f"/council-runs/{asked}/judge", accepted=True)

    await api.call("PUT", "/zone", {"zone": "Berlin"})
    made = await api.post("/schedules", line="day 08:00 /report")
    await api.call("DELETE", f"/schedules/{made['id']}")

    for method, pattern, operation in await api.operations():
        if (
            method == "GET"
            and not re.search("sweeps|{message}", pattern)
            and operation["operationId"] not in api.succeeded
        ):
            id = "1" if "council-runs" in pattern else "default"
            await api.get(re.sub(r"{\w+}", "1", pattern.replace("{id}", id))[4:])

    (question,) = (await api.get("/quests/2"))["questions"]
    await api.post(f"/quests/2/questions/{question['id']}", text="Drop them")
    await api.post("/quests/2/messages", text="/status")
    await api.post("/chat", text="/status")
    await api.post("/quests/2/model", name="default")
    await api.post("/quests/2/allow", what=str(world.folder / "scratch"))
    await api.post("/quests/2/env", command=None)
    await api.get("/quests/2/remotes")
    await api.get("/attachable")
    (log := world.folder / "other.log").touch()
    await api.post(f"/jobs/{(await api.post('/attach', target=str(log)))['job']}/detach")
    await api.post("/quests/2/remotes", approved=False)
    await api.post("/quests/2/control", action="pause")
    await api.post("/quests/2/messages", text="Look", files=[upload("b.txt", b"b")])
    files = [
        file for each in (await api.get("/quests/2/messages"))["items"] for file in each["files"]
    ]
    assert await api.get(files[-1]["url"].removeprefix("/api")) == b"b"
    await api.call("DELETE", "/quests/2")
    supervisor = Supervisor()
    process = {"pid": supervisor.pid, "pid_started": supervisor.started}
    adopted = await api.post("/jobs", command="true", folder=str(world.folder), **process)
    await api.post(f"/jobs/{adopted['job']}/kill")
    await api.post("/quests/1/jobs", command="true", name="again")
    await api.post("/jobs/again/rerun", arguments="--seed 2")
    await api.post("/sweeps", command="sleep {60,61}", quest=1, name="grid")
    await api.get("/sweeps")
    await api.get("/sweeps/grid")
    await api.post("/sweeps/1/resume")
    await api.post("/sweeps/s1/kill")
