from tests.simulators.weixin import Weixin


async def test_trip(world):
    w = await world.add(Weixin())
    await world.start()
    await w.phone(w.account(0)).asks("hi", "Heard: hi")
    assert not w.refused
