"""Commands that steer a quest."""

from core.council import runs as council_runs
from core.errors import Refusal
from core.jobs import jobs
from core.language import Phrase, join
from core.messaging import mailbox
from core.messaging.mailbox import Cause, MailState
from core.people import chats
from core.quests import control, quests
from core.quests.quests import Mode, Quest, State
from gateway.commands.call import Call, Command, Reply, notice

MODES = {
    Mode.COPILOT: Phrase("copilot: it does what you ask, then waits", "协作：做完你交代的事就等待"),
    Mode.AUTONOMOUS: Phrase("autonomous: it carries on by itself", "自主：自行持续推进"),
}
_MODE_WORDS = {
    Mode.COPILOT: ("copilot", "协作"),
    Mode.AUTONOMOUS: ("autonomous", "auto", "自主", "自动"),
}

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
NOW_CURRENT = Phrase("Your messages here now go to this quest.", "这里的消息现在会发给这个任务。")
WHICH_QUEST = Phrase(
    "Say which, as in /use 2. /list shows them.", "请指明任务，例如 /use 2。/list 可查看。"
)
MODE_IS = Phrase("The mode is {mode}.", "当前模式为{mode}。")
MODE_CHOICES = Phrase("Use /mode copilot or /mode auto.", "请使用 /mode 协作 或 /mode 自主。")


def resume(call: Call) -> Reply:
    quest = call.quest(call.argument)
    chats.follow(call.tx, call.chat.id, quest.id, steers=True)
    if council_runs.resume(call.tx, quest):
        return notice(quest, RESUMED)
    if quest.state == State.WORKING and quest.retry_at is None:
        return notice(quest, ALREADY_WORKING)
    mailbox.add(
        call.tx, Cause.RESUME, MailState.WAITING, "[The user sent /resume.]", quest_id=quest.id
    )
    control.wake(call.tx, quest, Cause.RESUME, chat_id=call.chat.id)
    return notice(quest, RESUMED)


def halt(call: Call, quest: Quest, state: State) -> Phrase | None:
    """End the turn and the command that it awaits. Returns a note on the jobs that go on."""
    control.halt(call.tx, quest, state)
    running = ", ".join(str(job.id) for job in jobs.detached(call.tx, quest.id))
    return JOBS_GO_ON(ids=running) if running else None


def stop(call: Call, state: State = State.STOPPED, said: Phrase = STOPPED) -> Reply:
    quest = call.quest(call.argument)
    if quest.state == State.DONE:
        return notice(quest, IS_CLOSED)
    return notice(quest, join([said, halt(call, quest, state)]), control.resume_button(quest))


def pause(call: Call) -> Reply:
    return stop(call, State.PAUSED, PAUSED)


def use(call: Call) -> Reply:
    if not call.argument:
        raise Refusal(WHICH_QUEST)
    quest = call.quest(call.argument)
    chats.choose(call.tx, call.chat.id, quest.id, call.person.id)
    return notice(quest, NOW_CURRENT)


def mode(call: Call) -> Reply:
    quest = call.quest()
    if not call.words:
        return notice(quest, join([MODE_IS(mode=MODES[quest.mode]), MODE_CHOICES]))
    chosen = next((mode for mode, words in _MODE_WORDS.items() if call.words[0] in words), None)
    if chosen is None:
        raise Refusal(MODE_CHOICES)
    quests.change(call.tx, quest.id, mode=chosen)
    if chosen == Mode.AUTONOMOUS and quest.reason == quests.Reason.FINISHED:
        control.post(call.tx, quest, Cause.CONTINUE, "[The user made this quest autonomous.]")
    return notice(quest, MODE_IS(mode=MODES[chosen]))


COMMANDS = [
    Command(
        "resume", "[N]", Phrase("Carry on", "继续任务"), resume, ("恢复",), ("continue", "继续")
    ),
    Command(
        "stop",
        "[N]",
        Phrase("Interrupt the agent now", "立即中断智能体"),
        stop,
        ("停止",),
        ("cancel", "取消"),
    ),
    Command(
        "pause",
        "[N]",
        Phrase("Interrupt it, and hold messages until /resume", "中断，并保留消息直到 /resume"),
        pause,
        ("暂停",),
    ),
    Command(
        "use",
        "N",
        Phrase("Talk to another quest", "切换到另一个任务"),
        use,
        ("绑定", "切换"),
        ("switch",),
    ),
    Command(
        "mode", "[copilot|auto]", Phrase("Show or set the mode", "查看或设置模式"), mode, ("模式",)
    ),
]
