"""What each GPU is doing, and for whom."""

import asyncio
from typing import NamedTuple

from core.hosts import leases
from core.jobs import gpus, jobs, reports, scheduling
from core.jobs.gpus import Card
from core.jobs.jobs import Job, JobState
from core.people import accounts, lookup
from core.quests import quests
from core.store import Tx
from core.text.language import Phrase, join
from gateway.services import Services

FREE = Phrase("free", "空闲")
OWN = Phrase("your job {title}", "你的作业 {title}")
THEIRS = Phrase("{name}'s job {id}", "{name} 的作业 {id}")
OUTSIDE = Phrase("in use outside the queue", "被队列之外的进程占用")
QUEUED = Phrase("Queued: {count}, of which yours: {own}", "排队中：{count} 个，其中你的：{own} 个")


class Use(NamedTuple):
    card: Card
    jobs: list[int]
    users: Phrase
    text: Phrase


class Survey(NamedTuple):
    uses: list[Use]
    queued: int
    text: Phrase


async def survey(services: Services, person_id: int) -> Survey:
    """Of other people's jobs it shows only the number and the person."""
    cards = await asyncio.wrap_future(gpus.read(services.settings.jobs))
    lineages = await asyncio.to_thread(lambda: [card.lineage() for card in cards])

    def look(tx: Tx) -> Survey:
        live = jobs.all_live(tx)
        homes = {n: quests.get(tx, n) for n in {job.quest_id for job in live}}
        live = [job for job in live if leases.is_here(tx, homes[job.quest_id].host)]

        def whose(job: Job) -> Phrase:
            person = accounts.person(tx, homes[job.quest_id].person_id)
            if person and person.id != person_id:
                return THEIRS(name=lookup.name_of(person), id=job.id)
            return join(
                [OWN(title=reports.title(job)), job.label, job.latest.line(tx.now, 0)], " · "
            )

        uses = []
        for card, pids in zip(cards, lineages, strict=True):
            on_it = [job for job in live if card.number in (job.cards or ()) or job.pid in pids]
            users = join(list(map(whose, on_it)) or [OUTSIDE if card.is_in_use else FREE], " · ")
            text = join([*_figures(card), users], " · ")
            uses.append(Use(card, [job.id for job in on_it], users, text))
        queued = [j for j in live if j.state == JobState.QUEUED and scheduling.cards_needed(j)]
        own = sum(homes[job.quest_id].person_id == person_id for job in queued)
        lines = [use.text for use in uses] or [gpus.NONE_FOUND]
        waiting = QUEUED(count=len(queued), own=own) if queued else None
        return Survey(uses, len(queued), join([*lines, waiting]))

    return await services.store.run(look)


def _figures(card: Card) -> list[str | None]:
    return [
        f"GPU {card.number}",
        card.model,
        None if card.percent is None else f"{card.percent}%",
        f"{(card.used or 0) / 2**30:.1f}/{card.total / 2**30:.0f} GB" if card.total else None,
    ]
