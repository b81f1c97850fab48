"""The web chat, in a real browser."""

import base64

from playwright.async_api import expect

from tests.console.browser import PHONE, go, press, shows, visit, write
from tests.console.client import upload
from tests.simulators.model import call

HOSTILE = "<img src=x onerror=window.hit=1><script>window.hit=1</script>"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


async def test_with_no_model_and_no_bot_the_suggested_job_runs(world, browser):
    del world.config["model"]
    await world.start()
    async with visit(world, browser, PHONE) as page:
        await shows(page, "try a job")
        await page.locator(".example").click()
        await shows(page, "Job 1 finished")
        await expect(page.locator(".milestone")).to_contain_text("step 3")
        await expect(page.locator(".example")).to_be_hidden()

        await write(page, "/run echo $((6 * 7))")
        await expect(page.locator(".milestone").nth(1)).to_contain_text("42")
        await world.http("POST", "/api/notify", json={"files": [upload("curve.gif", PIXEL)]})
        await expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 1)
        await write(page, "Hello")
        await expect(page.locator(".alert")).to_contain_text("model")


async def test_a_conversation_with_uploads_and_hostile_text_survives_a_restart(world, page):
    links = "[a](javascript:window.hit=1) ![b](http://127.0.0.1:1/b.png)"
    world.model.will(call("read", path="userfiles/notes.txt"), f"**Read** {HOSTILE} {links}")
    notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"seed 41"}
    await page.locator("input[type=file]").set_input_files(notes)
    await write(page, HOSTILE)
    await expect(page.locator(".reply")).to_contain_text(f"Read {HOSTILE}")
    await expect(page.locator(".mine")).to_contain_text(f"{HOSTILE}notes.txt")
    assert "seed 41" in world.model.requests[-1].results[0]

    world.model.will("Carrying on.")
    await press(page, "▶ Resume")
    await shows(page, "Carrying on.")
    await write(page, f"/run echo '{HOSTILE}'")
    await shows(page, "Job 1 finished")

    await world.stop()
    await shows(page, "Reconnecting", "#toasts")
    await write(page, "Still there?")
    await shows(page, "Sending: Still there?")
    await go(page, "quests/1/spend")
    await shows(page, "The gateway is not answering")
    await world.start()
    await shows(page, "Tokens today")
    await shows(page, "Heard: Still there?")
    await expect(page.locator(".mine", has_text="Still there?")).to_have_count(1)
    await expect(page.locator(".toast")).to_have_count(0)

    for address, place in {"chat": ".entries", "quests": ".quest", "quests/1": ".log"}.items():
        await go(page, address)
        await expect(page.locator(place)).to_contain_text(HOSTILE)
        assert await page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert await page.evaluate("window.hit") is None


async def test_another_person_signs_in_with_a_token_and_sees_only_their_own(world, api, browser):
    await api.post("/quests", goal="The owner's secret")
    async with visit(world, browser, signed_in=False) as page:
        for token, outcome in (("wrong", "is not valid"), (world.token(subject=2), "try a job")):
            await page.get_by_label("Token").fill(token)
            await page.get_by_role("button").click()
            await shows(page, outcome, "body")
        await go(page, "quests/1")
        await shows(page, "You have no quest 1.")
        await expect(page.get_by_role("link", name="Connectors")).to_have_count(0)

        world.config["connectors"]["telegram"]["allow"] = []
        await world.restart()
        await expect(page.get_by_label("Token")).to_be_visible()


async def test_the_cookie_that_other_ports_get_opens_no_data(world, page):
    (cookie,) = await page.context.cookies()
    as_cookie = {"Authorization": "", "Cookie": f"{cookie['name']}={cookie['value']}"}
    for path in ("/api/me", "/api/me?seal=guess", "/mcp", "/metrics"):
        assert (await world.http("GET", path, headers=as_cookie))[0] == 401
        assert (await world.http("GET", path, cookie["value"]))[0] == 401
    assert (await world.http("POST", "/signin", "", data={"code": cookie["value"]}))[0] == 401

    await press(page, "Sign out")
    await press(page.get_by_role("dialog"), "Sign out")
    await page.wait_for_url("**/signin")
    await page.goto(world.url)
    await expect(page.get_by_label("Token")).to_be_visible()
    await expect(page.get_by_text("is not valid")).to_be_hidden()


async def test_the_keyboard_keeps_its_place(world, page):
    await expect(page.locator(".composer textarea")).to_be_focused()
    await page.keyboard.type("/ne")
    await shows(page, "/new", ".hints")
    await page.keyboard.press("Tab")
    await page.keyboard.type("Tidy up\n")
    await shows(page, "Heard: Tidy up")
    for address, name in {
        "quests/1": "Memory",
        "quests": "Paused",
        "councils/new": "Custom",
    }.items():
        await go(page, address)
        await (button := page.get_by_role("button", name=name)).press("Enter")
        await expect(button).to_be_focused()


async def test_a_phone_has_a_way_on_from_a_quest_that_is_gone(world, api, browser):
    async with visit(world, browser, PHONE) as page:
        await go(page, "quests/9")
        await shows(page, "You have no quest 9.")
        await page.get_by_role("link", name="Quests").click()
        await shows(page, "No quests yet")


async def test_a_long_chat_opens_at_its_end_and_is_read_backward(world, page):
    for number in range(60):
        await world.notify(f"Epoch {number}.")
    await expect(page.get_by_text("Epoch 59.")).to_be_in_viewport()
    await page.reload()
    await expect(page.get_by_text("Epoch 59.")).to_be_in_viewport()
    await expect(page.locator(".entry")).to_have_count(50)
    await press(page, "Earlier messages")
    await expect(page.locator(".said")).to_have_text([f"Epoch {n}." for n in range(60)])
    await expect(page.get_by_text("Epoch 10.")).to_be_in_viewport()
