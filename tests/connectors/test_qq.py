from tests.simulators.qq import QQ


async def test_round_trip(world):
    qq = await world.add(QQ())
    mei = qq.phone(qq.account(0))
    await world.start()
    await mei.asks("Hello", "Heard: Hello")
    assert qq.refused == []
