"""Commands that steer a quest."""

from core.errors import Refusal
from core.quests.quests import Mode, QuestState
from core.text.language import Phrase, join
from gateway.actions import skipping, starting, steering
from gateway.commands.call import Call, Reply, command, notice

_MODE_WORDS = {
    Mode.COPILOT: ("copilot", "协作"),
    Mode.AUTONOMOUS: ("autonomous", "auto", "自主", "自动"),
}

NOW_CURRENT = Phrase("Your messages here now go to this quest.", "这里的消息现在会发给这个任务。")
WHICH_QUEST = Phrase(
    "Say which, as in /use 2. /list shows them.", "请指明任务，例如 /use 2。/list 可查看。"
)
MODE_CHOICES = Phrase("Use /mode copilot or /mode auto.", "请使用 /mode 协作 或 /mode 自主。")


@command("/resume [N]", Phrase("Carry on", "继续任务"), "恢复", aliases=("continue", "继续"))
def resume(call: Call) -> Reply:
    return steering.resume(call, call.quest(call.argument))


@command(
    "/stop [N]",
    Phrase("Interrupt the agent now", "立即中断智能体"),
    "停止",
    aliases=("cancel", "取消"),
)
def stop(call: Call) -> Reply:
    return steering.halt(call, call.quest(call.argument), QuestState.STOPPED)


@command(
    "/pause [N]",
    Phrase("Interrupt it, and hold messages until /resume", "中断，并保留消息直到 /resume"),
    "暂停",
)
def pause(call: Call) -> Reply:
    return steering.halt(call, call.quest(call.argument), QuestState.PAUSED)


@command(
    "/skip [N]",
    Phrase("Set aside a message that the model refuses", "搁置被模型拒绝的消息"),
    "搁置消息",
)
def skip(call: Call) -> Reply:
    return skipping.skip(call, call.quest(call.argument))


@command(
    "/use N",
    Phrase("Talk to another quest", "切换到另一个任务"),
    "绑定",
    "切换",
    aliases=("switch",),
)
def use(call: Call) -> Reply:
    if not call.argument:
        raise Refusal(WHICH_QUEST)
    quest = call.quest(call.argument)
    starting.make_current(call, quest)
    return notice(quest, NOW_CURRENT)


@command("/mode [copilot|auto]", Phrase("Show or set the mode", "查看或设置模式"), "模式")
def mode(call: Call) -> Reply:
    quest = call.quest()
    if not call.words:
        return notice(
            quest, join([steering.MODE_IS(mode=steering.MODES[quest.mode]), MODE_CHOICES])
        )
    chosen = next((mode for mode, words in _MODE_WORDS.items() if call.words[0] in words), None)
    if chosen is None:
        raise Refusal(MODE_CHOICES)
    return steering.set_mode(call, quest, chosen)
