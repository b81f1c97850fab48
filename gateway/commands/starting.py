"""Commands that start a quest."""

from core.errors import Refusal
from core.hosts import leases
from core.language import Phrase
from core.quests import control, quests, workspace
from core.quests.quests import Mode, Quest
from gateway.commands.arguments import take_options
from gateway.commands.call import Call, Command, Reply, notice

NEEDS_GOAL = Phrase(
    "Say what the goal is, as in: /{command} reproduce the baseline on CIFAR-10",
    "请写明目标，例如：/{command} 在 CIFAR-10 上复现基线",
)
NO_SUCH_HOST = Phrase(
    "No host named {name} is up. These are: {names}",
    "没有名为 {name} 的在线主机。在线的有：{names}",
)
READY = Phrase("New quest. What shall I do?", "新任务已建好。要我做什么？")
STARTED = {
    Mode.COPILOT: Phrase(
        "Started. I will do this, report, and wait.", "已开始。我会完成这一步、汇报，然后等待。"
    ),
    Mode.AUTONOMOUS: Phrase(
        "Started. I will carry on by myself; /stop interrupts.",
        "已开始。我会自主推进，/stop 可中断。",
    ),
}


def start(
    call: Call, mode: Mode, *, needs_goal: str | None = None, from_afar: bool = False
) -> Quest:
    """Make a quest from `[GOAL] [--dir FOLDER] [--on HOST]`. `needs_goal` names the command.

    `from_afar`: the command needs nothing of the quest's host, unless there is a folder to check.
    """
    goal, options = take_options(call.argument, ["dir", "on"])
    folder, host = options.get("dir"), options.get("on")
    if host:
        host = _host_named(call, host)
        if folder or not from_afar:
            call.must_run_on(host)
    workdir = None
    if folder:
        roots = None if call.person.is_owner else call.services.settings.shell.roots
        taken = quests.workdirs_of_others(call.tx, call.person.id)
        workdir = workspace.choose_workdir(folder, call.services.home, roots, taken)
    if needs_goal and not goal:
        raise Refusal(NEEDS_GOAL(command=needs_goal))
    quest = call.new_quest(goal, mode, workdir, host)
    if goal or call.message.attachments:
        control.hand_over(call.tx, quest, call.chat, goal, attachments=call.message.attachments)
    return quest


def _host_named(call: Call, typed: str) -> str:
    names = [host.name for host in leases.every(call.tx) if host.is_up] or [call.services.host]
    for name in names:
        if name.lower() == typed.lower():
            return name
    raise Refusal(NO_SUCH_HOST(name=typed, names=", ".join(names)))


def new(call: Call) -> Reply:
    quest = start(call, Mode.COPILOT, from_afar=True)
    return notice(quest, STARTED[quest.mode] if quest.goal else READY)


def auto(call: Call) -> Reply:
    quest = start(call, Mode.AUTONOMOUS, needs_goal="auto", from_afar=True)
    return notice(quest, STARTED[quest.mode])


COMMANDS = [
    Command(
        "new",
        "[GOAL] [--dir FOLDER] [--on HOST]",
        Phrase(
            "Start a copilot quest, which does what you ask and waits", "新建协作任务：做完即等待"
        ),
        new,
        ("新建",),
    ),
    Command(
        "auto",
        "GOAL [--dir FOLDER] [--on HOST]",
        Phrase("Start a quest that carries on by itself", "新建自主任务：持续推进"),
        auto,
        ("自动",),
    ),
]
