"""Lays out a turn's prompt: what never changes first, so that providers can cache it."""

import platform
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from string import Template

from core.agents.loop import Prompt
from core.files import Boundary
from core.jobs import reports
from core.language import size
from core.messaging.mailbox import Cause
from core.messaging.messages import Capabilities
from core.quests.questions import Question
from core.quests.quests import Mode, Quest
from core.quests.spine import Spine
from core.text import abridge, headline

FOLDER = Path(__file__).parent

_MODES = {
    Mode.COPILOT: "copilot. Do the unit of work that was asked for, report, and stop.",
    Mode.AUTONOMOUS: "autonomous. You get turn after turn until the goal is met. Each must move "
    "the work forward. When all is done, call `artifact_complete_quest`.",
}
_DRIVERS = {
    Cause.RESUME: "The user has resumed this quest. Take the next step from where it stood.",
    Cause.CONTINUE: "This turn is automatic. Take the next step, and do not redo finished work.",
    Cause.JOB: "A job has ended. Check its result before you build on it.",
    Cause.ALERT: "A running job may be in trouble. Find out, then act or ask.",
    Cause.TIMER: "A time that you set has come.",
    Cause.REVIEW: "This is a routine look at a running job. If it is on course, say so in one "
    "line and call no tool.",
}


@dataclass(frozen=True)
class Surface:
    """Where the reply will be read."""

    connector: str
    limits: Capabilities


@dataclass(frozen=True)
class Situation:
    """Everything that a prompt is built from."""

    quest: Quest
    boundary: Boundary
    surface: Surface | None
    shell: str
    confined: bool
    cause: Cause
    now: float
    spine: Spine | None
    open_questions: list[Question]


def build(situation: Situation) -> Prompt:
    surface = situation.surface
    stable = [
        _page("system.md"),
        _page("contracts/interaction.md"),
        _shell(situation),
        _runtime(situation),
        _surface(surface) if surface else "",
        _page(f"connectors/{surface.connector}.md") if surface else "",
    ]
    changing = [_driver(situation), _spine(situation), _questions(situation)]
    return Prompt("\n\n".join(filter(None, stable)), "\n".join(filter(None, changing)))


@cache
def _page(name: str) -> str:
    path = FOLDER / name
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def _shell(situation: Situation) -> str:
    confinement = (
        "Only this quest's folders, /tmp and the cache can be written; credentials are hidden."
        if situation.confined
        else "They run with the user's full rights, so take care."
    )
    return Template(_page("contracts/shell.md")).substitute(
        shell=Path(situation.shell).name, system=platform.system(), confinement=confinement
    )


def _runtime(situation: Situation) -> str:
    quest, boundary = situation.quest, situation.boundary
    lines = [f"# Quest {quest.id}", f"Mode: {_MODES[quest.mode]}", f"Its folder: {boundary.folder}"]
    if boundary.workdir:
        lines.append(f"The user's project, where relative paths start: {boundary.workdir}")
    if quest.goal:
        lines.append(f"It began with: {abridge(quest.goal, 2000)}")
    return "\n".join(lines)


def _surface(surface: Surface) -> str:
    limits = surface.limits
    facts = [
        f"{limits.max_chars} characters a message",
        "Markdown" if limits.markdown else "plain text only",
        f"files up to {size(limits.max_file_bytes)}" if limits.max_file_bytes else "no files",
    ]
    if limits.send_budget:
        facts.append(f"{limits.send_budget} sends for each message from the user")
    if limits.actions:
        facts.append(f"device actions: {', '.join(limits.actions)}")
    return f"# Surface\n{surface.connector}: {'; '.join(facts)}."


def _driver(situation: Situation) -> str:
    now = datetime.fromtimestamp(situation.now).astimezone()
    return f"[It is {now:%Y-%m-%d %H:%M %Z}. {_DRIVERS.get(situation.cause, '')}".rstrip() + "]"


def _spine(situation: Situation) -> str:
    if (spine := situation.spine) is None:
        return ""
    running = "; ".join(reports.describe(job, situation.now).en for job in spine.running[:10])
    facts = {
        "Last user message": spine.last_message and abridge(spine.last_message, 800),
        "Your last checkpoint": spine.last_checkpoint and abridge(spine.last_checkpoint, 800),
        "Last result": spine.last_result and reports.describe(spine.last_result, situation.now).en,
        "Running jobs": running or "none",
    }
    return "\n".join(f"[{name}: {fact}]" for name, fact in facts.items() if fact)


def _questions(situation: Situation) -> str:
    return "\n".join(
        f'[Your question "{headline(question.text, 200)}" is still open.]'
        for question in situation.open_questions
    )
