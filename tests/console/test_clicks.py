"""Cancel, double clicks and retries do only what was meant, in a real browser."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.console.browser import go, press, shows, write
from tests.council.actors import Actors
from tests.journeys.test_intent import asking, start


async def test_cancel_while_the_gateway_is_away_kills_and_starts_nothing(world, api, page):
    await api.post("/chat", text="/run sleep 600")
    await go(page, "quests/1")
    await press(page, "Kill job")
    await world.stop()
    await press(page.get_by_role("dialog"), "Kill job")
    await shows(page, "Waiting for the gateway", "dialog")
    await press(page, "Cancel")
    await world.start()
    await write(page, "/jobs")  # It would queue behind anything that was still to be sent.
    await shows(page, "#1 Job 1", ".talk")
    await world.settle(1.5)
    assert (await api.get("/jobs/1"))["state"] == "running"

    await go(page, "quests")
    await press(page, "New quest")
    await page.get_by_label("Goal").fill("Never mind")
    await world.stop()
    await press(page, "Start")
    await page.keyboard.press("Escape")
    await world.start()
    await world.settle(1.5)
    assert len((await api.get("/quests"))["items"]) == 1


async def test_a_dialog_that_is_left_open_acts_when_the_gateway_is_back(world, api, page):
    await api.post("/chat", text="/run sleep 600")
    await go(page, "quests/1")
    await press(page, "Kill job")
    await world.stop()
    await press(page.get_by_role("dialog"), "Kill job")
    await world.start()
    await shows(page, "was killed", ".side")


@pytest.mark.parametrize("count", [2, 1], ids=["double click", "double tap"])
async def test_a_second_click_on_stop_does_not_resume(world, api, page, count):
    gate = world.model.holds("Never heard")
    await api.post("/quests", goal="Train")
    await gate.reached()
    await go(page, "quests/1")
    box = await page.get_by_role("button", name="Stop").bounding_box()
    await page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    await page.clock.install()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 1)
    await page.mouse.down()
    await page.mouse.up()
    resume = page.locator("main header").get_by_role("button", name="Resume")
    for _ in range(5):  # The page's clock moves just far enough for it to redraw.
        await world.settle()
        await page.clock.run_for(50)
    await expect(resume).to_be_visible()
    await page.mouse.down(click_count=count)
    await page.mouse.up(click_count=count)
    await page.clock.resume()
    await world.settle(0.5)
    assert (await api.get("/quests/1"))["state"] == "stopped"
    await resume.click()
    await shows(page, "Resumed")


async def test_an_ask_whose_answer_was_lost_is_not_paid_for_twice(world, api, page):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    Actors(world.model)
    await go(page, "councils")
    await page.get_by_role("button", name="Ask").first.click()
    await page.get_by_label("Question").fill("How many GPUs?")
    await page.route(
        lambda url: "/council-runs" in url and "limit" not in url, lose_the_answer, times=1
    )
    await press(page.get_by_role("dialog"), "Ask")
    await shows(page, "not answering", "dialog")
    await press(page.get_by_role("dialog"), "Ask")
    await page.wait_for_url("**/runs/1")
    assert len((await api.get("/council-runs"))["items"]) == 1


async def test_your_own_answer_is_never_an_option(world, api, page):
    await start(world, api, "Train", asking("How many epochs?", ["2", "4", "8"]))
    await start(world, api, "Tidy")
    await go(page, "quests/1")
    await shows(page, "How many epochs?", ".talk")
    await write(page, "/status 2")
    await shows(page, "#2 Tidy", ".talk")
    await write(page, "2")
    await shows(page, "Do you mean option 2")
    await page.get_by_label("Your own answer").fill("2")
    await asyncio.gather(*(page.keyboard.press("Enter") for _ in range(2)))
    await shows(page, '"How many epochs?"] 2')
    await expect(page.locator(".toast")).to_have_count(0)
