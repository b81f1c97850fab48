"""The console's pages, in a real browser."""

import tomllib

from playwright.async_api import expect

from tests.console.browser import PHONE, go, press, shows, visit, write
from tests.console.scene import GOAL, prepare_mounts
from tests.council.actors import Actors
from tests.simulators.weixin import Weixin

FITS = """[...document.querySelectorAll("body, main, .side, .conversation")]
    .every((pane) => pane.scrollWidth <= pane.clientWidth)"""
ON_ONE_LINE = """(links) => links.every((link) => {
    const label = new Range();
    label.selectNode(link.lastChild);
    return label.getClientRects().length === 1 && label.getBoundingClientRect().right <= innerWidth;
})"""
ON_EACH_PAGE = {
    "quests": "等你回答",
    "chat": "里程碑",
    "quests/1": "93.8%",
    "quests/1/jobs": "epoch 68/100",
    "quests/1/documents": "train.py",
    "quests/1/memory": "知识",
    "quests/1/graph": "main",
    "quests/1/spend": "今日 token",
    "quests/1/prompts": "第 1 轮",
    "outbox": "重试",
    "connectors": "已连接",
    "councils": "上次运行",
    "councils/edit/default": "用途与流程",
    "personas/edit/scholar": "团队设置",
    "runs/1": "汇总者",
}


async def test_a_furnished_home_at_a_desk_and_on_a_phone(world, telegram, ann, api, page, shell):
    await go(page, "quests")
    await shows(page, "No quests yet")
    await prepare_mounts(world, telegram, api)
    await expect(page.locator(".quest", has_text=GOAL)).to_contain_text("epoch 68/100")

    options = {"locale": "zh-CN", "color_scheme": "dark"}
    async with visit(world, page.context.browser, PHONE, **options) as phone:
        await phone.evaluate("localStorage.language = 'zh'")
        await phone.reload()
        for address, text in ON_EACH_PAGE.items():
            await go(phone, address)
            await shows(phone, text)
            assert await phone.evaluate(FITS), address
        await press(phone, "English")
        await shows(phone, "Synthesizer")
        await phone.set_viewport_size({"width": 320, "height": 640})
        assert await phone.locator("#shell nav a").evaluate_all(ON_ONE_LINE)

    await page.get_by_role("searchbox").fill("MIXUP")
    await expect(page.locator(".quest")).to_have_count(1)
    await page.locator(".quest").click()
    await expect(page.locator(".chart").first).to_contain_text("val_loss")
    (worktree,) = world.sql("SELECT worktree FROM quests WHERE id = 1")[0]
    (world.home.quest(1) / worktree / "stop").touch()
    await expect(page.locator(".log")).to_contain_text("saved the checkpoint")
    await shows(page, "Job 1 finished", ".side")
    await press(page, "Files")
    await press(page, "Quest's folder")
    await page.get_by_role("button", name="plan.md").click()
    await expect(page.locator(".document h1")).to_have_text("Plan")
    await press(page, "Memory")
    await page.get_by_role("searchbox").fill("curves")
    await page.get_by_text("Reading mixup's curves").click()
    await expect(page.locator(".side strong")).to_have_text("validation")
    await press(page, "Prompts")
    await page.get_by_text("Turn 1", exact=True).click()
    await page.locator(".block summary", has_text="tools").click()
    await shows(page, "bash_exec", ".side")

    await go(page, "quests/2")
    await page.get_by_role("button", name="Keep them, with a flag").click()
    await shows(page, "Noted: Keep them")
    await expect(page.locator(".asked")).to_have_count(0)

    await go(page, "outbox")
    await shows(page, "Button_data_invalid")
    await press(page, "Retry")
    await shows(page, "Everything has been delivered")
    assert "The nightly backup is done" in ann.screen

    await go(page, "connectors")
    await press(page, "Admit")
    await page.get_by_label("Name").fill("Bo")
    await press(page.get_by_role("dialog"), "Admit")
    await telegram.phone(telegram.account(7)).sees("You are in")
    await shows(page, "Nobody is waiting")


async def test_a_quest_is_started_steered_and_deleted(world, page):
    gate = world.model.holds("Never heard")
    await go(page, "quests")
    await press(page, "New quest")
    await page.get_by_label("Goal").fill("Tidy the data")
    await page.get_by_label("Folder").fill("/no/such/folder")
    await press(page, "Start")
    await shows(page, "There is no folder", "dialog")
    await page.get_by_label("Folder").fill("")
    await press(page, "Start")
    await gate.reached()
    await press(page, "Stop")
    await shows(page, "stopped", "main header")

    await write(page, "/staus")
    await shows(page, "Did you mean /status?", "#toasts")
    await expect(page.locator(".composer textarea")).to_have_value("/staus")
    await page.locator(".composer textarea").fill("/he")
    await page.locator(".hints button").click()
    await page.keyboard.press("Enter")
    await shows(page, "I watch your runs")

    await write(page, "/run sleep 600")
    await press(page, "Kill job")
    await press(page.get_by_role("dialog"), "Kill job")
    await shows(page, "was killed", ".side")
    await press(page, "More actions")
    await press(page, "Delete")
    await press(page.get_by_role("dialog"), "Delete")
    await shows(page, "No quests yet")


async def test_a_persona_and_a_council_are_made_and_their_run_is_watched(world, page):
    await go(page, "personas/new")
    for label, text in {"Name": "Kim", "Id": "kim", "How it thinks and speaks": "Terse."}.items():
        await page.get_by_role("textbox", name=label).first.fill(text)
    await page.get_by_label("Tags").fill("gpu，Fast Code")
    await press(page, "Save")
    await shows(page, "@kim")

    await page.get_by_role("link", name="New council").click()
    await page.get_by_label("Name").fill("Small")
    await page.locator("[name=id]").fill("small")
    await press(page, "Custom")
    await page.get_by_label("Instructions").nth(1).fill("Count the GPUs.")
    await press(page, "Next")
    await page.get_by_role("group", name="Researcher").get_by_label("Kim").check()
    await press(page, "Fixed")
    await press(page, "Next")
    await shows(page, "A fixed council names every member", "fieldset")
    await press(page, "Dynamic")
    await press(page, "Next")
    await page.get_by_label("Most rounds").fill("3")
    await press(page, "Save")
    card = page.locator(".council", has_text="Small")
    await expect(card).to_contain_text("Kim")
    saved = tomllib.loads((world.home.person(1) / "councils/small.toml").read_text())
    assert saved["limits"] == {"rounds": 3}
    assert saved["workflow"][1]["instructions"] == "Count the GPUs."

    actors = Actors(world.model)
    gate = actors.holds("research/kim")
    actors.will("critique", "Not a hand-over", "Nor is this")
    await press(card, "Ask")
    await page.get_by_label("Question").fill("How many GPUs?")
    await press(page.get_by_role("dialog"), "Ask")
    kim = page.locator(".node", has=page.get_by_text("Kim", exact=True), has_text="Researcher")
    await expect(kim).to_contain_text("running")
    gate.open()
    await expect(kim).to_contain_text("tokens")
    await expect(page.locator(".node.bad .reason")).to_be_visible()
    await page.locator(".option", has_text="Use LoRA").click()
    await expect(page.locator(".reason.good")).to_contain_text("Use LoRA")
    await kim.click()
    await shows(page, "Two papers", ".output")

    await go(page, "councils")
    await card.get_by_role("switch").click()
    await expect(card.get_by_role("button", name="Ask")).to_be_disabled()


async def test_weixin_is_logged_in_by_its_code(world, browser):
    weixin = await Weixin().start()
    await world.start(connectors={"weixin": {"base_url": weixin.url}})
    async with visit(world, browser) as page:
        await go(page, "connectors")
        await shows(page, "needs a login")
        await (
            page.locator("article", has_text="Weixin").get_by_role("button", name="Log in").click()
        )
        await expect(page.get_by_alt_text("QR code")).not_to_have_js_property("naturalWidth", 0)
        weixin.login += ["need_verifycode", "confirmed"]
        await page.get_by_label("Answer").fill(weixin.pin)
        await page.keyboard.press("Enter")
        await shows(page, "Logged in", "dialog")
        await expect(page.locator("article", has_text="Weixin")).to_contain_text("connected")
    await world.stop()
    await weixin.stop()
