"""Closing a quest, and deleting one."""

import asyncio
import shutil

from core.errors import Refusal
from core.jobs import jobs
from core.messaging import outbox, spool_cleanup
from core.messaging.mailbox import Mail
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import questions, quests, schedules, spending, workspace
from core.quests.questions import About
from core.quests.quests import Quest, QuestState
from core.store import Tx
from core.text import abridge
from core.text.language import Phrase, join
from core.turns import spine, turns
from core.upkeep import erasure
from core.watch import listing, timers
from gateway.actions import scheduling
from gateway.actions.actor import Actor, Reply
from gateway.services import Services

FILES_NAMED = 8

CLOSED = Phrase("Closed. A message reopens it.", "任务已结束。再发消息可重新开启。")
FILES = Phrase("Files (/file sends one): {names}", "文件（/file 可获取）：{names}")
DELETING = Phrase(
    "Deleting quest {id}. It has left your lists, and its long history goes in the background.",
    "正在删除任务 {id}。它已从列表中移除，历史记录将在后台清除。",
)
DELETED = Phrase("Quest {id} is deleted.", "任务 {id} 已删除。")
LEFTOVERS = Phrase("Some files could not be removed from {path}.", "{path} 中有文件未能删除。")
STILL_BUSY = Phrase(
    "Job {ids} is still running, so the quest stays. End it with /kill first.",
    "作业 {ids} 仍在运行，任务未删除。请先用 /kill 结束它。",
)


def close(actor: Actor, quest: Quest) -> None:
    """Its report follows, from the host that has its files."""
    _end(actor, quest)
    actor.defer(f"done {quest.id}", quest.host)


def delete(actor: Actor, quest: Quest) -> Reply:
    """It is out of reach at once. Its folder and the rest of a long history go afterwards."""
    must_be_idle(actor.tx, quest)
    own = [s for s in schedules.of_person(actor.tx, quest.person_id) if s.quest_id == quest.id]
    ended = [scheduling.end(actor, schedule.id) for schedule in own]
    _end(actor, quest)
    erasure.hide(actor.tx, quest.id)
    is_gone = erasure.erase(actor.tx, quest.id)
    actor.defer(f"delete {quest.id}", quest.host)
    said = ended if is_gone else [*ended, DELETING(id=quest.id)]
    return join(said) if said else None


def _end(actor: Actor, quest: Quest) -> None:
    turns.halt(actor.tx, quest, QuestState.DONE, actor.services.councils)
    timers.cancel(actor.tx, quest.id)
    for question in questions.open_in(actor.tx, quest.id):
        questions.withdraw(actor.tx, question)


async def follow_up(services: Services, mail: Mail) -> Reply:
    """The slow end of `close` or `delete`, which may be run again after a crash."""
    step, quest_id = mail.text.split()
    if step.endswith("done"):
        return await _report(services, int(quest_id))
    assert mail.person_id
    return await _remove(services, int(quest_id), mail.person_id)


async def _report(services: Services, quest_id: int) -> Reply:
    if (quest := await services.store.run(quests.find, quest_id)) is None:
        return None
    boundary, standing, delivered = quest.boundary(services.home), None, list[str]()
    if quest.stage:
        from core.research import reports

        standing, delivered = await asyncio.to_thread(reports.closing, boundary.folder)
    names = await asyncio.to_thread(workspace.newest, boundary, FILES_NAMED, delivered)

    def publish(tx: Tx) -> None:
        gauges = spending.gauges(quest, services.settings.limits, tx.now)
        lines = [
            CLOSED,
            abridge(_results(tx, quest), 1500),
            standing,
            FILES(names=", ".join(names)) if names else None,
            *(gauge.text for gauge in gauges if gauge.used and gauge.name.endswith("quest")),
            *listing.entries(tx, jobs.live(tx, quest.id), 10),
        ]
        outbox.publish(tx, quest.id, Push(Kind.NOTICE, join(lines)))

    await services.store.run(publish)
    return None


def _results(tx: Tx, quest: Quest) -> str:
    """The agent's own closing summary, or else the last thing that it reported."""
    question = questions.latest(tx, quest.id)
    if question and question.kind == About.COMPLETION and question.choice in (None, 1):
        return question.text.rpartition("\n\n")[0]
    return spine.gather(tx, quest.id).last_checkpoint or ""


def must_be_idle(tx: Tx, quest: Quest) -> None:
    if running := jobs.live(tx, quest.id):
        raise Refusal(STILL_BUSY(ids=listing.numbers(running)))


async def _remove(services: Services, quest_id: int, person_id: int) -> Reply:
    from core.memory import memory  # Most gateways start without needing it.

    while not await services.store.run(erasure.erase, quest_id):
        pass
    await spool_cleanup.sweep(services.store, services.spool)
    folder = services.home.quest(quest_id)
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    await asyncio.to_thread(memory.forget, services.home, person_id, quest_id)
    if folder.exists():
        return join([DELETED(id=quest_id), LEFTOVERS(path=folder)])
    services.home.quest_link(quest_id).unlink(missing_ok=True)
    return DELETED(id=quest_id)
