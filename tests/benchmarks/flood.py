"""One person's round trip while strangers, or one other chat, write a thousand times a second."""

import asyncio
import itertools
import statistics

from tests.benchmarks.traffic import traffic
from tests.simulators.telegram import ApiError, Telegram

SECONDS, PER_SECOND, BURST = 4, 1000, 10
TABLES = ("chats", "codes", "connector_state", "mail", "pushes", "deliveries")


class OneSlowChat(Telegram):
    """The flooding chat is told to wait, as the real Telegram would tell it."""

    def _meter(self, key):
        if key == self.account(1):
            raise ApiError("Too Many Requests: retry after 1", 429, retry_after=1)


def strangers(chats):
    return (chats.platform.phone(chats.platform.account(n)) for n in itertools.count(10))


def one_chat(chats):
    return itertools.repeat(chats.phones[1])


FLOODS = {
    "no flood": (lambda chats: iter(()), ""),
    "strangers": (strangers, "Let me in"),
    "one chat, messages": (one_chat, "More"),
    "one chat, commands": (one_chat, "/status"),
}


async def flood(senders, text):
    clock = asyncio.get_running_loop().time
    began = clock()
    for burst in range(SECONDS * PER_SECOND // BURST):
        for phone in itertools.islice(senders, BURST):
            phone.says(text)
        await asyncio.sleep(began + (burst + 1) * BURST / PER_SECOND - clock())


async def under(make_senders, text):
    async with traffic(lambda world: OneSlowChat(), 2) as chats:
        world, senders = chats.world, make_senders(chats)

        def rows():
            return sum(world.sql(f"SELECT count(*) FROM {table}")[0][0] for table in TABLES)

        await world.spawn()
        for words in ("/new", "/pause"):  # Nothing answers its messages, so they pile up.
            chats.phones[1].says(words)
        await chats.round_trip(chats.phones[0])
        flooding, times = asyncio.create_task(flood(senders, text)), []
        while not flooding.done():
            times.append(await chats.round_trip(chats.phones[0]))
        before = rows()
        await flood(senders, text)
        await chats.round_trip(chats.phones[0])  # It comes behind the whole flood.
        median, worst = statistics.median(times) * 1e3, statistics.quantiles(times, n=20)[-1] * 1e3
        added = rows() - before - 3  # That round trip's own mail, push and delivery.
        return f"{median:5.1f} ms, {worst:5.1f} ms at the 95th percentile; then {added} more rows"


async def measure():
    return {name: await under(*how) for name, how in FLOODS.items()}
