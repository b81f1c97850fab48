"""Starting a quest."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from core.errors import Refusal
from core.hosts import leases
from core.jobs import remote_access
from core.messaging import chats
from core.messaging.mailbox import Cause
from core.messaging.messages import Attachment
from core.quests import control, projects, quests, workspace
from core.quests.quests import Mode, Quest
from core.store import Tx
from core.text.language import Phrase, join
from gateway.actions.actor import Actor, Labelled, notice
from gateway.actions.remotes import DEFAULT

NEEDS_GOAL = Phrase("Say what the goal is.", "请写明目标。")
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


class NewQuest(NamedTuple):
    goal: str
    mode: Mode
    folder: str | None
    host: str | None
    files: Sequence[Attachment]


def start(actor: Actor, new: NewQuest) -> Labelled:
    """Make a quest and set its agent to work. Returns the announcement of that."""
    goal, mode, folder, host, files = new
    if not goal and mode == Mode.AUTONOMOUS:
        raise Refusal(NEEDS_GOAL)
    remotes = actor.services.remotes
    remote = (
        remote_access.named(remotes, actor.person.id, host) if remotes.find(host or "") else None
    )
    host = _host_named(actor, host) if host and not remote else None
    if folder and host:  # Only that host can see the folder.
        actor.must_run_on(host)
    quest = create(actor, goal, mode, check_folder(actor, folder) if folder else None, host)
    if remote:
        quests.change(actor.tx, quest.id, remote=remote.name)
        quest = quest._replace(remote=remote.name)
    make_current(actor, quest)
    if actor.chat and (goal or files):
        control.hand_over(actor.tx, quest, actor.chat, goal, attachments=files)
    elif goal:
        control.post(actor.tx, quest, Cause.MESSAGE, goal, person_id=actor.person.id)
    return notice(
        quest,
        join([STARTED[mode] if goal else READY, DEFAULT(name=remote.name) if remote else None]),
    )


def create(
    actor: Actor,
    goal: str,
    mode: Mode = Mode.COPILOT,
    workdir: Path | None = None,
    host: str | None = None,
) -> Quest:
    """Make a quest that wakes no agent, such as one to hold a job or a council."""
    return quests.create(
        actor.tx, actor.person.id, goal, mode, host or actor.services.host, workdir
    )


def create_followed(actor: Actor, goal: str, workdir: Path | None = None) -> Quest:
    """It becomes the current quest of the actor's chat. With no chat, all of theirs follow it."""
    quest = create(actor, goal, workdir=workdir)
    if actor.chat:
        make_current(actor, quest)
    else:
        follow_everywhere(actor.tx, quest)
    return quest


def check_folder(actor: Actor, folder: str) -> Path:
    """A `--dir` as a whole path, if this person may work there."""
    services, person = actor.services, actor.person
    roots = None if person.is_owner else services.settings.shell.roots
    taken = quests.workdirs_of_others(actor.tx, person.id, closed_too=True)
    taken += projects.folders_of_others(actor.tx, person.id)
    return workspace.choose_workdir(folder, services.home, roots, taken)


def make_current(actor: Actor, quest: Quest) -> None:
    if actor.chat:
        chats.choose(actor.tx, actor.chat.id, quest.id, actor.person.id)


def follow_everywhere(tx: Tx, quest: Quest) -> None:
    """Its person's chats get its pushes. What is typed there still goes where it went before."""
    for chat in chats.direct(tx, quest.person_id):
        chats.follow(tx, chat.id, quest.id, steers=True)


def _host_named(actor: Actor, typed: str) -> str:
    names = [host.name for host in leases.every(actor.tx) if host.is_up] or [actor.services.host]
    for name in names:
        if name.lower() == typed.lower():
            return name
    names += [each.name for each in remote_access.usable(actor.services.remotes, actor.person.id)]
    raise Refusal(NO_SUCH_HOST(name=typed, names=", ".join(names)))
