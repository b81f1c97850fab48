"""The console shows what the gateway knows, and loses nothing that was typed."""

import subprocess

from playwright.async_api import expect

from tests.console.browser import PHONE, go, press, shows, visit, write
from tests.console.client import Client, upload
from tests.console.scene import parked
from tests.council.actors import Actors
from tests.simulators.model import call
from tests.simulators.server import until
from tests.simulators.telegram import ApiError

NOTES = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"seed 41"}


async def in_chinese(page):
    await page.evaluate("localStorage.language = 'zh'")
    await page.reload()


async def test_a_quests_conversation_keeps_its_commands(world, ann, labmate, api, browser):
    asked = {"kind": "decision_request", "message": "Which?", "options": ["Drop them", "Keep them"]}
    world.model.will(call("artifact_interact", **asked))
    await ann.asks("Clean the data", "Which?")
    await parked(api, 1)
    await ann.asks("/new Plot it", "Heard: Plot it")
    await ann.asks("/answer q1 2", "Heard")
    await parked(api, 1)
    await Client(world, world.token(subject=2)).post("/chat", text="/status 1")

    async with visit(world, browser, PHONE) as page:
        await go(page, "quests/1")
        commands = {"/status": "#2", "/use 2": "#2 Plot it", "/new": "#3", "/summary": "SUMMARY.md"}
        commands["/run sleep 600"] = "Job 1"
        for command, answer in commands.items():
            await write(page, command)
            await expect(page.locator(".command:nth-last-child(2) + .entry")).to_contain_text(
                answer
            )
        said = await page.locator(".said").all_inner_texts()
        await shows(page, "job running", "main header")

        await in_chinese(page)
        await shows(page, "作业运行中", "main header")
        await expect(page.locator(".command .said")).to_have_text(["Keep them", *commands])
        assert await page.locator(".said").all_inner_texts() == said
        await go(page, "quests/2")
        await shows(page, "Heard: Plot it")
        await expect(page.locator(".command")).to_have_count(0)
    await ann.asks("/list", "job running")
    await api.post("/jobs/1/kill", id="end")


async def test_what_was_typed_or_chosen_outlasts_a_switch_and_a_reload(world, api, browser):
    for goal in ("One", "Two"):
        await api.post("/quests", goal=goal)
    async with visit(world, browser, PHONE) as page:
        await go(page, "quests")
        await press(page, "New quest")
        await page.get_by_label("Goal").fill("A long thought")
        await go(page, "quests/1")
        await page.locator("input[type=file]").set_input_files(NOTES)
        await go(page, "quests/2")
        await expect(page.locator(".tray .chip")).to_have_count(0)
        await page.go_back()
        await shows(page, "notes.txt", ".tray")
        await page.reload()
        await shows(page, "notes.txt", ".tray")

        def lose(route):
            return route.abort() if route.request.method == "POST" else route.fallback()

        await page.route("**/messages?*", lose)
        await write(page, "Read this")
        await shows(page, "Sending: Read this")
        await in_chinese(page)
        await shows(page, "正在发送：Read this")
        await page.unroute("**/messages?*")
        await shows(page, "userfiles/notes.txt")
        await expect(page.locator(".mine", has_text="Read this")).to_have_count(1)
        assert (world.home.quest(1) / "userfiles/notes.txt").read_text() == "seed 41"
        await expect(page.locator(".tray .chip, .unsent > *")).to_have_count(0)
        await page.evaluate("localStorage.language = 'en'")
        await page.reload()
        await go(page, "quests")
        await press(page, "New quest")
        await press(page, "Start")
        await shows(page, "Heard: A long thought")

        await page.route("**/messages?*", lose)
        await write(page, "For the owner's eyes")
        await shows(page, "Sending")
        await page.goto(f"{world.url}/signin")
        await page.unroute("**/messages?*")
        await page.get_by_label("Token").fill(world.token(subject=2))
        await page.get_by_role("button").click()
        await write(page, "Mine")
        await shows(page, "Heard: Mine")
        assert not world.sql("SELECT 1 FROM mail WHERE text LIKE 'For the owner%'")


async def test_the_outbox_explains_each_row_and_resends_only_what_was_lost(
    world, telegram, ann, api, browser
):
    telegram.faults["sendMessage"] += [ApiError("Bad Gateway", 502)] * 100
    for text in ("First", "Second"):
        await world.notify(text)
    async with visit(world, browser, PHONE) as page:
        await go(page, "connectors")
        await shows(page, "It receives, but cannot send")
        await go(page, "outbox")
        await in_chinese(page)
        later = page.locator("article", has_text="Second")
        await expect(later).to_contain_text("正在等待更早的一条消息")
        await expect(later).to_contain_text("私聊")
        while world.sql("SELECT 1 FROM deliveries WHERE due_at < 9e9"):  # As after a long wait.
            world.sql("UPDATE deliveries SET due_at = 9e9 WHERE due_at IS NOT NULL")
            await world.settle()
        telegram.faults["sendMessage"].clear()
        await press(later, "重试")
        await ann.sees("Second")

        telegram.faults["sendDocument"].append(ApiError("Bad Request: wrong file"))
        await api.post("/notify", text="The results", files=[upload("runs.csv", b"1,2")])
        await ann.sees("runs.csv")
        await shows(page, "失败")
        await press(page, "重试")
        await until(lambda: telegram.calls["sendDocument"] == 2)
        await expect(page.locator("article")).to_have_count(0)
        assert ann.screen.count("The results") == 1
        await go(page, "connectors")
        await expect(page.locator("article", has_text="Telegram")).to_contain_text("已连接")
        telegram.phone(telegram.account(7)).says("Hello?")
        await api.post("/pair", code=await page.locator(".item code").inner_text(), name="Bo")
        await shows(page, "Bo（")

    telegram.faults["sendDocument"].append(ApiError("Bad Request: wrong file"))
    await world.notify("A long log.\n" + "line\n" * 9000)
    await ann.sees("message.txt")
    (failed,) = (await api.get("/outbox"))["items"]
    await api.post(f"/outbox/{failed['id']}/retry")
    await until(lambda: telegram.calls["sendDocument"] == 4)
    await world.settle()
    assert ann.screen.count("A long log.") == 1 and not (await api.get("/outbox"))["items"]


async def test_a_quests_sides_follow_what_happened(world, ann, api, browser, tmp_path):
    def git(*words):
        who = ("-c", "user.name=Ann", "-c", "user.email=ann@example.org")
        subprocess.run(["git", "-C", tmp_path / "project", *who, *words], check=True)

    (tmp_path / "project").mkdir()
    git("init", "-q")
    for number in range(55):
        git("commit", "--allow-empty", "-qm", f"Step {number}")
    card = {"kind": "knowledge", "title": "Seeds", "body": "Use many. " * 60 + "Three do."}
    world.model.will(call("memory_write", **card), "Noted.")
    await api.post("/quests", goal="Train", dir=str(tmp_path / "project"))
    await parked(api, 1)
    sent = world.model.requests[0]

    async with visit(world, browser, PHONE) as page:
        await in_chinese(page)
        await go(page, "quests/1/graph")
        await expect(page.locator(".history li")).to_have_count(50)
        await page.locator(".side button.wide").click()
        await shows(page, "Step 0")
        git("worktree", "add", "-q", "../other")
        await api.post("/quests", dir=str(tmp_path / "other"))
        head = (await api.get("/quests/2/graph"))["commits"][0]
        assert head["subject"] == "Step 54" and "other" in head["branches"]

        await go(page, "quests/1/memory")
        await page.get_by_text("Seeds").click()
        await shows(page, "Three do.", ".side .rich")
        (file,) = (f for f in world.home.quest(1).rglob("*.md") if "Three do" in f.read_text())
        file.write_text(file.read_text().replace("Three do.", "Five do."))
        await shows(page, "Five do.", ".side .rich")

        await go(page, "quests/1/spend")
        rows = world.sql("SELECT input, cached, output FROM usage")
        counted = sum(fresh + cached // 10 + output for fresh, cached, output in rows)
        reported = sum(map(sum, rows))
        assert counted < reported
        await expect(page.locator(".gauge b").nth(0)).to_have_text(f"{reported:,}")
        await expect(page.locator(".gauge b").nth(1)).to_have_text(f"{counted:,}")

        (world.home.path / "prompts").mkdir(exist_ok=True)
        (world.home.path / "prompts/custom.md").write_text("Be terse.")
        await api.post("/quests/1/messages", text="Go on")
        await parked(api, 1)
        await go(page, "quests/1/prompts")
        await page.get_by_text("第 1 轮").click()
        await shows(page, "system-message")
    first, second = [
        {each["name"]: each["text"] for each in (await api.get(f"/quests/1/prompts/{n}"))["blocks"]}
        for n in (1, 2)
    ]
    assert first["system-message"] == second["system-message"] == sent.system
    assert first["tools"].split(", ") == list(sent.tools)
    assert "Be terse." in second["system"] and "Be terse." not in str(first)


async def test_a_call_that_ends_just_as_the_quest_is_stopped_is_charged(world, api):
    gate = world.model.holds("Too late")
    await api.post("/quests", goal="Train")
    await gate.reached()
    # /stop has committed, and its interruption has yet to reach the turn.
    world.sql("UPDATE quests SET epoch = epoch + 1, state = 'stopped'")
    gate.open()
    await until(lambda: world.sql("SELECT 1 FROM usage"))
    (charged,) = (await api.get("/quests/1/calls"))["items"]
    assert (await api.get("/quests/1/spend"))["gauges"][0]["used"] == charged["counted"] > 0


async def test_a_running_steps_timer_goes_on(world, api, page):
    gate = Actors(world.model).holds("research")
    await api.post("/council-runs", question="LoRA or not?")
    await gate.reached()
    await go(page, "runs/1")
    timer = page.locator("time[data-since]").first
    await expect(timer).not_to_have_text(await timer.inner_text())
