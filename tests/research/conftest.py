import pytest

from tests.research.bench import Bench
from tests.world import needs


@pytest.fixture(autouse=True)
def _git():
    needs("git")


@pytest.fixture
async def bench(world, ann):
    """A research quest that the owner's phone follows."""
    await ann.asks("/list")
    return await Bench.open(world)
