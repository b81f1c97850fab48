"""Closing a quest, and deleting one."""

import asyncio
import shutil

from core.errors import Refusal
from core.jobs import jobs, reports
from core.language import Phrase, join
from core.messaging import outbox
from core.messaging.messages import Kind
from core.messaging.outbox import Push
from core.quests import control, erasure, questions, quests, spending, spine, workspace
from core.quests.questions import About
from core.quests.quests import Quest, State
from core.store import Tx
from core.text import abridge
from core.watch import timers
from gateway.commands import steering
from gateway.commands.arguments import take_yes
from gateway.commands.call import Call, Command, Reply, Slow, notice, quest_number
from gateway.services import Services

FILES_NAMED = 8

CLOSED = Phrase("Closed. A message reopens it.", "任务已结束。再发消息可重新开启。")
FILES = Phrase("Files (/file sends one): {names}", "文件（/file 可获取）：{names}")
SURE = Phrase(
    "Delete this quest, with its conversation and its own folder? This cannot be undone.",
    "确定删除这个任务及其对话记录和任务目录吗？删除后无法恢复。",
)
SPARED = Phrase("{path} stays as it is.", "{path} 不受影响。")
HOW_TO_CONFIRM = Phrase("To go ahead: /delete {id} yes", "如确定，请发送：删除 {id} 确认")
DELETE = Phrase("Delete #{id}", "删除 #{id}")
DELETING = Phrase("Deleting quest {id} and its long history…", "正在删除任务 {id} 及其历史记录……")
DELETED = Phrase("Quest {id} is deleted.", "任务 {id} 已删除。")
LEFTOVERS = Phrase("Some files could not be removed from {path}.", "{path} 中有文件未能删除。")
STILL_BUSY = Phrase(
    "Job {ids} is still running, so the quest stays. End it with /kill first.",
    "作业 {ids} 仍在运行，任务未删除。请先用 /kill 结束它。",
)


def done(call: Call) -> Reply | Slow:
    quest = call.quest(call.argument)
    if call.is_follow_up:
        return Slow(lambda: _report(call, quest))
    complete(call, quest)
    return None


def complete(call: Call, quest: Quest) -> None:
    steering.halt(call, quest, State.DONE)
    timers.cancel(call.tx, quest.id)
    for question in questions.open_in(call.tx, quest.id):
        questions.withdraw(call.tx, question)
    call.defer(f"/done {quest.id}")


async def _report(call: Call, quest: Quest) -> Reply:
    services = call.services
    names = await asyncio.to_thread(workspace.newest, quest.boundary(services.home), FILES_NAMED)

    def publish(tx: Tx) -> None:
        gauges = spending.gauges(quest, services.settings.limits, tx.now)
        lines = [
            CLOSED,
            abridge(_results(tx, quest), 1500),
            FILES(names=", ".join(names)) if names else None,
            *(gauge.text for gauge in gauges if gauge.used and gauge.name.endswith("quest")),
            *(reports.describe(job, tx.now) for job in jobs.live(tx, quest.id)),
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


def delete(call: Call) -> Reply | Slow:
    if call.is_follow_up:
        return Slow(lambda: _remove(call.services, int(call.argument)))
    which, is_confirmed = take_yes(" ".join(call.words))
    quest = call.quest(which)
    _must_be_idle(call.tx, quest)
    if not is_confirmed or quest_number(which) is None:
        spared = SPARED(path=quest.workdir) if quest.workdir else None
        text = join([SURE, spared, HOW_TO_CONFIRM(id=quest.id)])
        return notice(quest, text, (DELETE(id=quest.id), f"/delete {quest.id} yes"))
    is_gone = _erase(call.tx, quest.id)
    call.defer(f"/delete {quest.id}")
    return None if is_gone else DELETING(id=quest.id)


def _must_be_idle(tx: Tx, quest: Quest) -> None:
    if running := [str(job.id) for job in jobs.live(tx, quest.id)]:
        raise Refusal(STILL_BUSY(ids=", ".join(running)))


def _erase(tx: Tx, quest_id: int) -> bool:
    """Returns whether it is gone. A long history takes many calls, and it may be woken between."""
    if (quest := quests.find(tx, quest_id)) is None:
        return True
    _must_be_idle(tx, quest)
    control.halt(tx, quest, State.DONE)
    return erasure.erase(tx, quest_id)


async def _remove(services: Services, quest_id: int) -> Reply:
    while not await services.store.run(_erase, quest_id):
        pass
    folder = services.home.quest(quest_id)
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    return join([DELETED(id=folder.name), LEFTOVERS(path=folder) if folder.exists() else None])


COMMANDS = [
    Command(
        "done",
        "[N]",
        Phrase("Close the quest", "结束任务"),
        done,
        ("完成",),
        ("close", "finish", "结束"),
    ),
    Command(
        "delete",
        "[N]",
        Phrase("Delete the quest, after asking", "删除任务（会先确认）"),
        delete,
        ("删除",),
        unslashed=r".{1,12}确[认定]",
    ),
]
