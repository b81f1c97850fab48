"""Resuming, stopping and pausing a quest, and setting its mode."""

from core.jobs import jobs
from core.messaging import mailbox
from core.messaging.mailbox import Cause, MailState
from core.quests import control, quests
from core.quests.quests import Mode, Quest, QuestState
from core.text.language import Phrase, join
from core.turns import turns
from core.watch import listing
from gateway.actions.actor import Actor, Reply, notice
from gateway.councils import actions as councils

MODES = {
    Mode.COPILOT: Phrase("copilot: it does what you ask, then waits", "协作：做完你交代的事就等待"),
    Mode.AUTONOMOUS: Phrase("autonomous: it carries on by itself", "自主：自行持续推进"),
}
MODE_IS = Phrase("The mode is {mode}.", "当前模式为{mode}。")
RESUMED = Phrase("Resumed.", "已继续。")
ALREADY_WORKING = Phrase("It is already working.", "任务正在进行中。")
STOPPED = Phrase(
    "Stopped. Your next message or /resume carries on.", "已停止。再发消息或 /resume 即可继续。"
)
PAUSED = Phrase(
    "Paused. Messages are kept until you /resume.", "已暂停。消息会保留到你发送 /resume。"
)
IS_CLOSED = Phrase(
    "This quest is closed, and its agent is at rest.", "任务已结束，智能体没有在运行。"
)
JOBS_GO_ON = Phrase("Still running: job {ids}.", "仍在运行：作业 {ids}。")


def resume(actor: Actor, quest: Quest) -> Reply:
    tx = actor.tx
    actor.talk_to(quest)
    if said := councils.resume(tx, quest, RESUMED):
        return notice(quest, said)
    if quest.state == QuestState.WORKING and quest.retry_at is None:
        return notice(quest, ALREADY_WORKING)
    mailbox.add(tx, Cause.RESUME, MailState.WAITING, "[The user sent /resume.]", quest_id=quest.id)
    control.wake(tx, quest, Cause.RESUME)
    return notice(quest, RESUMED)


def set_mode(actor: Actor, quest: Quest, mode: Mode) -> Reply:
    quests.change(actor.tx, quest.id, mode=mode)
    if mode == Mode.AUTONOMOUS and quest.reason == quests.Reason.FINISHED:
        control.post(actor.tx, quest, Cause.CONTINUE, "[The user made this quest autonomous.]")
    return notice(quest, MODE_IS(mode=MODES[mode]))


def halt(actor: Actor, quest: Quest, state: QuestState) -> Reply:
    """Stop or pause it."""
    if quest.state == QuestState.DONE:
        return notice(quest, IS_CLOSED)
    turns.halt(actor.tx, quest, state, actor.services.councils)
    running = listing.numbers(jobs.detached(actor.tx, quest.id))
    said = PAUSED if state == QuestState.PAUSED else STOPPED
    text = join([said, JOBS_GO_ON(ids=running) if running else None])
    return notice(quest, text, control.resume_button(quest))
