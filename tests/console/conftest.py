import pytest

from tests.console.browser import chromium, visit
from tests.console.client import Client


@pytest.fixture
async def api(world, ann):
    await ann.asks("/list")  # A bot cannot open a chat.
    return Client(world)


@pytest.fixture
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
async def page(world, api, browser):
    """The owner's browser at a desk, signed in by link."""
    async with visit(world, browser) as page:
        yield page
