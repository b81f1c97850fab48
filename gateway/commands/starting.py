"""Commands that start a quest."""

import re

from core.errors import Refusal
from core.language import Phrase
from core.quests import control, quests, workspace
from core.quests.quests import Mode, Quest
from gateway.commands.call import Call, Command, Reply, notice

# Phones turn "--" into a dash and straight quotes into curly ones.
_DIR = re.compile(
    r"""(?:^|\s)(?:--|[—–－]{1,2})dir(?:[=\s]+(?:["“'‘]([^"”'’]+)["”'’]|(\S+))|$)""", re.IGNORECASE
)

NEEDS_FOLDER = Phrase("--dir needs a folder after it.", "--dir 后面需要写目录。")
NEEDS_GOAL = Phrase(
    "Say what the goal is, as in: /{command} reproduce the baseline on CIFAR-10",
    "请写明目标，例如：/{command} 在 CIFAR-10 上复现基线",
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


def start(call: Call, mode: Mode, *, needs_goal: str | None = None) -> Quest:
    """Make a quest from `[GOAL] [--dir FOLDER]`. `needs_goal` names a command that needs one."""
    goal, workdir = call.argument, None
    if match := _DIR.search(goal):
        if not (typed := match[1] or match[2]):
            raise Refusal(NEEDS_FOLDER)
        roots = None if call.person.is_owner else call.services.settings.shell.roots
        taken = quests.workdirs_of_others(call.tx, call.person.id)
        workdir = workspace.choose_workdir(typed, call.services.home, roots, taken)
        goal = (goal[: match.start()] + goal[match.end() :]).strip()
    if needs_goal and not goal:
        raise Refusal(NEEDS_GOAL(command=needs_goal))
    quest = call.new_quest(goal, mode, workdir)
    if goal or call.message.attachments:
        control.hand_over(call.tx, quest, call.chat, goal, attachments=call.message.attachments)
    return quest


def new(call: Call) -> Reply:
    quest = start(call, Mode.COPILOT)
    return notice(quest, STARTED[quest.mode] if quest.goal else READY)


def auto(call: Call) -> Reply:
    quest = start(call, Mode.AUTONOMOUS, needs_goal="auto")
    return notice(quest, STARTED[quest.mode])


COMMANDS = [
    Command(
        "new",
        "[GOAL] [--dir FOLDER]",
        Phrase(
            "Start a copilot quest, which does what you ask and waits", "新建协作任务：做完即等待"
        ),
        new,
        ("新建",),
    ),
    Command(
        "auto",
        "GOAL [--dir FOLDER]",
        Phrase("Start a quest that carries on by itself", "新建自主任务：持续推进"),
        auto,
        ("自动",),
    ),
]
