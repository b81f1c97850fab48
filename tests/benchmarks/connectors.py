"""Each connector against its simulator: one chat's latency, then 50 chats at once."""

from tests.benchmarks.traffic import traffic
from tests.simulators.platforms import PLATFORMS


async def measure():
    figures = {}
    for name, make in PLATFORMS.items():
        async with traffic(make, 50) as chats:
            if name.startswith("qq"):
                chats.platform.proactive_per_minute = 10**6
            await chats.world.spawn()
            await chats.round_trip(chats.phones[0])
            latency = await chats.latency(40)
            rate, cpu = await chats.throughput(50)
            figures[name] = (
                f"{latency * 1e3:5.1f} ms, {rate:4.0f} a second, {cpu * 1e3:.1f} ms of CPU"
            )
    return figures
