"""Lays out a turn's prompt: what never changes first, so that providers can cache it."""

import platform
from functools import lru_cache
from pathlib import Path
from string import Template

from core.agents.conversation import Message
from core.jobs import reports
from core.messaging.mailbox import Cause
from core.people import zones
from core.quests.quests import Mode, Project
from core.secrets import redact
from core.text import abridge, headline
from core.text.language import ENGLISH_NAMES, size
from prompts.blocks import Block, block
from prompts.context import PromptContext, Surface

_MODES = {
    Mode.COPILOT: "copilot. Do the unit of work that was asked for, report, and stop.",
    Mode.AUTONOMOUS: "autonomous. You get turn after turn until the goal is met. Each must move "
    "the work forward. When all is done, call `artifact_complete_quest`.",
}
_DRIVERS = {
    Cause.RESUME: "The user has resumed this quest. Take the next step from where it stood.",
    Cause.CONTINUE: "This turn is automatic. Take the next step, and do not redo finished work.",
    Cause.JOB: "A job has ended. Check its result before you build on it.",
    Cause.ALERT: "A running job has raised an alert or met a watch. Look, then act or ask.",
    Cause.TIMER: "A time that you set has come.",
    Cause.REVIEW: "This is a routine look at a running job. Judge it by the plan and the "
    "user's words. If it is on course, say so in one short line, which the user does not get, and "
    "call no tool. If it is not, tell them with `artifact_interact` (a milestone), or ask.",
}
_PAGES = "the gateway's prompts folder, which the owner should shorten"
_RECORDS = "the records in the quest's folder"


def build(context: PromptContext) -> list[Block]:
    """The blocks that have something to say. The conversation and the mail are the runner's."""
    page, files = context.snapshot.page, context.files
    contracts = (page(f"connectors/{each.connector}.md") for each in context.surfaces)
    requirements = _headed("The user's standing requirements", files.requirements)
    parts = [  # Each is a name, its text, and where the rest is should that be cut.
        ("system", _joined(page("system.md"), page("custom.md")), _PAGES),
        ("interaction", _joined(page("contracts/interaction.md"), _shell(context)), _PAGES),
        ("runtime", _runtime(context), "`skill` without a name"),
        ("surface", _surfaces(context), "delivery enforces every limit"),
        ("connector", _joined(*contracts), _PAGES),
        ("skill", files.skills, "the `skill` tool"),
        ("driver", _driver(context), "your earlier questions"),
        ("requirements", requirements, "memory"),
        ("documents", files.documents, "the files of these names in the quest's folder"),
        ("recent-state", files.recent_state, _RECORDS),
        ("delivery-policy", files.delivery_policy, _RECORDS),
        ("paper", files.paper, "paper/"),
        ("recovery", _recovery(context), "the conversation"),
        ("spine", _spine(context), "`bash_exec` with mode history, and the conversation"),
        ("style", _style(context), _PAGES),
        ("memory", _headed("Memory that may matter now", files.memory), "`memory_list_recent`"),
        ("attachments", _attachments(context), "the message below"),
    ]
    return [block(name, redact(text), rest) for name, text, rest in parts if text]


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _headed(heading: str, text: str) -> str:
    return text and f"[{heading}]\n{text}"


def _shell(context: PromptContext) -> str:
    page = context.snapshot.page("contracts/shell.md")
    return _filled(page, context.shell, context.confined)


@lru_cache(maxsize=4)
def _filled(page: str, shell: str, confined: bool) -> str:
    confinement = (
        "Only this quest's folders, /tmp and the cache can be written; credentials are hidden."
        if confined
        else "They run with the user's full rights, so take care."
    )
    return Template(page).safe_substitute(
        shell=Path(shell).name, system=platform.system(), confinement=confinement
    )


def _runtime(context: PromptContext) -> str:
    quest, boundary = context.quest, context.boundary
    lines = [f"# Quest {quest.id}", f"Mode: {_MODES[quest.mode]}", f"Its folder: {boundary.folder}"]
    if boundary.worktree:
        lines.append(f"The branch being worked on, where relative paths start: {boundary.cwd}")
    if boundary.workdir:
        start = ", only to be read" if boundary.worktree else ", where relative paths start"
        lines.append(f"The user's project{start}: {boundary.workdir}")
    if context.remotes:
        names = ", ".join(context.remotes)
        lines.append(f"Remotes for `bash_exec`'s `on`, each with files of its own: {names}")
    if quest.remote:
        lines.append(f"`bash_exec` runs on {quest.remote} unless `on` is `here`. `bash` runs here.")
    if context.confined:
        lines.append(
            f"Writable: {', '.join(map(str, context.writable))}. Before a long run, check where it "
            "saves, links included, and `request_access` for any other folder."
        )
    project = quest.project or Project()
    if project.credentials:
        lines.append(f"Credentials in commands' variables: {', '.join(project.credentials)}")
    lines.append(f"Python on PATH: {context.python}")
    if project.command:
        lines.append(f"Each command already begins with: {headline(project.command, 300)}")
    if quest.stage:
        lines.append(f"Research stage: {quest.stage}")
    if quest.goal:
        goal = abridge(quest.goal, 2000 if quest.goal.isascii() else 700, "; see the first message")
        lines.append(f"It began with: {goal}")
    if context.files.skill_list and context.cause != Cause.REVIEW:
        lines.append(f"Skills, to load before work of their kind: {context.files.skill_list}")
    return "\n".join(lines)


def _surfaces(context: PromptContext) -> str:
    if not context.surfaces:
        return ""
    active, *others = map(_surface, context.surfaces)
    lines = ["# Surface", active]
    if others:
        lines += [
            "These get your messages too. Where their rules differ, the first's win.",
            *others,
        ]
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
    return f"{surface.connector}: {'; '.join(facts)}."


def _driver(context: PromptContext) -> str:
    now = f"{zones.local(context.now, context.quest.person_zone):%Y-%m-%d %H:%M %Z}"
    lines = [f"[It is {now}. {_DRIVERS.get(context.cause, '')}".rstrip() + "]"]
    if context.quest.stalls and context.cause == Cause.CONTINUE:
        lines.append(
            "[Your last turn changed no file and started no job. Take a concrete step, or ask "
            "the user; otherwise the quest will be parked.]"
        )
    lines += [
        f'[Your question "{headline(question.text, 200)}" is still open.]'
        for question in context.open_questions
    ]
    return "\n".join(lines)


def _recovery(context: PromptContext) -> str:
    if not (steps := context.earlier_try):
        return ""
    cause = "a failed model call" if context.quest.failures else "a restart, a limit or a fault"
    results = {step.call_id: step for step in steps if step.role == "tool"}
    calls = [call for step in steps for call in step.calls]
    lines = [
        f"[This turn was interrupted by {cause}, and now goes on. Its mail is still unanswered. "
        "What it already did stands: check before you repeat a step or a message.]"
    ]
    for call in calls[-4:]:
        fate = _fate(results.get(call.id))
        lines.append(f"[Called {call.name} {headline(call.arguments, 100)}: {fate}]")
    return "\n".join(lines)


def _fate(result: Message | None) -> str:
    if result and result.failure:
        return "failed"
    return "done" if result and not result.phase else "see its result"


def _spine(context: PromptContext) -> str:
    if (spine := context.spine) is None:
        return ""
    running = "; ".join(reports.describe(job, context.now).en for job in spine.running[:10])
    room = 300 if context.cause == Cause.REVIEW else 600
    earlier = spine.earlier_messages if context.cause == Cause.REVIEW else ()
    facts = {
        "Earlier user messages": " | ".join(headline(text, 200) for text in earlier),
        "Last user message": spine.last_message and abridge(spine.last_message, room),
        "Your last checkpoint": spine.last_checkpoint and abridge(spine.last_checkpoint, room),
        "Last result": spine.last_result and reports.describe(spine.last_result, context.now).en,
        "Last recorded run": headline(context.files.last_run, 400),
        "Memory cues": context.files.memory_cues,
        "Running jobs": running or "none",
    }
    return "\n".join(f"[{name}: {fact}]" for name, fact in facts.items() if fact)


def _style(context: PromptContext) -> str:
    lines = []
    if context.is_unattended:
        lines.append(context.snapshot.page("contracts/style.md"))
    if context.language:
        language = ENGLISH_NAMES[context.language]
        lines.append(f"[In this turn, unless told otherwise, write in {language}.]")
    return "\n".join(filter(None, lines))


def _attachments(context: PromptContext) -> str:
    """The mail gives paths from the quest's folder, which is not always where work happens."""
    files = (file for item in context.mail for file in item.attachments or ())
    paths = [str(context.boundary.folder / file["path"]) for file in files if file.get("path")]
    return _headed("Files that came with this message", "\n".join(paths))
