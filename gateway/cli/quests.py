"""The verbs that list, start, steer and tail quests."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from core.errors import Refusal
from core.jobs import activation
from core.text import storable
from core.text.language import Phrase, duration, join
from gateway.cli import client
from gateway.cli.terminal import (
    QUESTS,
    AsJson,
    progress,
    said,
    show,
    show_answer,
    show_json,
    text_of,
)

PAGE = 200
RECONNECT_SECONDS = 60
STEERING = {
    "resume": "Carry a quest on from where it parked.",
    "stop": "Stop a quest's turn.",
    "pause": "Pause a quest until it is resumed.",
    "skip": "Set aside a message that the model refuses, and carry on.",
    "done": "Close a quest.",
}

NONE = Phrase("No quests. Start one: questgate new GOAL", "没有任务。新建：questgate new 目标")
MORE = Phrase("There are more; raise --limit.", "还有更多，可调大 --limit。")
AGO = Phrase("{time} ago", "{time}前")
STARTED = Phrase(
    "Quest {id} has started. Follow it: questgate tail {id} -f",
    "任务 {id} 已开始。跟踪它：questgate tail {id} -f",
)
STANDS = Phrase("#{id} {title}: {status}", "#{id} {title}：{status}")
ON_HOST = Phrase("On {host}", "在 {host} 上")
JOB = Phrase("Job {id}, {status}: {command}", "作业 {id}，{status}：{command}")
YOU = Phrase("you", "你")
DELETED = Phrase("The quest was deleted.", "任务已被删除。")

verbs = typer.Typer()


def project_fields(folder: Path | None) -> dict[str, Any]:
    """A `--dir`, with what its project keeps of this terminal's environment."""
    if folder is None:
        return {}
    env = {name: storable(value) for name, value in activation.kept(os.environ).items()}
    return {"dir": str(folder.expanduser().absolute()), "env": env}


def _numbers() -> list[tuple[str, str]]:
    with contextlib.suppress(Refusal):
        listed = client.call("GET", "/api/quests", seconds=2)["items"]
        return [(str(each["id"]), said(each["title"])) for each in listed]
    return []


_NUMBER = typer.Argument(min=1, help="The quest's number.", autocompletion=_numbers)
Number = Annotated[int, _NUMBER]
Waits = Annotated[bool, typer.Option("--wait", "-w", help="Show its work until it is idle.")]


@verbs.command("list", rich_help_panel=QUESTS)
def list_quests(
    state: Annotated[
        str | None, typer.Option(help="working, parked, stopped, paused or done.")
    ] = None,
    search: Annotated[str, typer.Option(help="Words in the goal.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List your quests, the most recently active first."""
    query = {"search": storable(search)} | ({"state": state} if state else {})
    found: list[Any] = []
    while len(found) < limit and query.get("before", "") is not None:
        size = {"limit": min(PAGE, limit - len(found))}
        page = client.call("GET", f"/api/quests?{urlencode(query | size)}")
        found += page["items"]
        query["before"] = page["next"]
    if as_json:
        show_json(found)
        return
    for quest in found:
        age = said(AGO(time=duration(time.time() - quest["updated_at"])))
        facts = filter(None, [quest["status"], quest["host"], age])
        show("  ·  ".join([f"{quest['id']:>4}  {quest['title']}", *facts]))
    if query["before"] or not found:
        show(MORE if found else NONE)


@verbs.command(rich_help_panel=QUESTS)
def new(
    goal: Annotated[list[str], typer.Argument(help="What to do; - reads it in.")],
    auto: Annotated[bool, typer.Option("--auto", help="Carry on without being asked.")] = False,
    folder: Annotated[Path | None, typer.Option("--dir", help="The folder to work in.")] = None,
    on: Annotated[
        str | None, typer.Option(help="The remote for its jobs, or the host to run on.")
    ] = None,
    wait: Waits = False,
    as_json: AsJson = False,
) -> None:
    """Start a quest. Its pushes also go to your chats."""
    order = {"goal": text_of(goal), "mode": "autonomous" if auto else "copilot", "on": on}
    quest = client.call("POST", "/api/quests", order | project_fields(folder))
    show_answer(quest, STARTED(id=quest["id"]), as_json)
    if wait:
        _follow(quest["id"], "0_0", as_json, until_idle=True)


@verbs.command(rich_help_panel=QUESTS)
def status(quest: Annotated[int | None, _NUMBER] = None, as_json: AsJson = False) -> None:
    """Show how a quest stands, with its jobs and open questions. With no number, list them."""
    if quest is None:
        list_quests(as_json=as_json)
        return
    found = client.call("GET", f"/api/quests/{quest}")
    if as_json:
        show_json(found)
        return
    show(STANDS(**found), bold=True)
    lines = [found["host"] and ON_HOST(**found), found["latest"]]
    lines += [JOB(**job) for job in found["jobs"]]
    for question in found["questions"]:
        options = (f"  {number}. {option}" for number, option in enumerate(question["options"], 1))
        lines += [f"? {question['text']}", *options]
    for line in filter(None, lines):
        show(line)


@verbs.command(rich_help_panel=QUESTS)
def say(
    quest: Number,
    text: Annotated[list[str], typer.Argument(help="Words, or a command; - reads it in.")],
    wait: Waits = False,
    as_json: AsJson = False,
) -> None:
    """Write to a quest as you would in a chat, such as `say 3 /answer 2`."""
    _steer(quest, "messages", {"text": text_of(text)}, wait, as_json)


def _control(action: str) -> Callable[..., None]:
    def control(quest: Number, wait: Waits = False, as_json: AsJson = False) -> None:
        _steer(quest, "control", {"action": action}, wait, as_json)

    return control


for _action, _summary in STEERING.items():
    verbs.command(_action, help=_summary, rich_help_panel=QUESTS)(_control(_action))


@verbs.command(rich_help_panel=QUESTS)
def tail(
    quest: Number,
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, max=PAGE)] = 10,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    wait: Waits = False,
    as_json: AsJson = False,
) -> None:
    """Show a quest's latest messages."""
    latest = client.call("GET", f"/api/quests/{quest}/messages?limit={lines}")
    for entry in latest["items"]:
        _show_entry(entry, as_json)
    if follow or wait:
        _follow(quest, latest["after"], as_json, until_idle=wait)


@verbs.command(rich_help_panel=QUESTS)
def model(
    quest: Number,
    name: Annotated[str | None, typer.Argument(help="default, or a [models.NAME].")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the models that a quest can use, or choose one."""
    path = f"/api/quests/{quest}/model"
    if name:
        outcome = client.call("POST", path, {"name": name})
        show_answer(outcome, "\n".join(outcome["replies"]), as_json)
        return
    found = client.call("GET", path)
    if as_json:
        show_json(found)
        return
    for each in found["models"]:
        show(f"{'▸' if each['name'] == found['chosen'] else ' '} {each['name']}  {each['model']}")


def _steer(quest: int, route: str, body: dict[str, str], wait: bool, as_json: bool) -> None:
    after = wait and client.call("GET", f"/api/quests/{quest}/messages?limit=1")["after"]
    outcome = client.call("POST", f"/api/quests/{quest}/{route}", body)
    if after and outcome["quest"]:
        _follow(quest, after, as_json, until_idle=True)
    else:
        standing = [STANDS(**outcome["quest"])] if outcome["quest"] else []
        show_answer(outcome, join(outcome["replies"] or standing), as_json)


def _follow(quest: int, after: str, as_json: bool, *, until_idle: bool) -> None:
    events, standing = _events(quest, after), Phrase("…", "…")
    while True:
        with progress(standing):
            name, data = next(events)
        if name == "deleted":
            raise Refusal(DELETED)
        if name == "message":
            _show_entry(data, as_json)
            continue
        standing = STANDS(**data)
        if until_idle and (data["questions"] or (data["state"] != "working" and not data["jobs"])):
            if not as_json:
                show(standing, bold=True)
            return


def _events(quest: int, after: str) -> Iterator[tuple[str, Any]]:
    """Yields each event once, even across a restart of the gateway."""
    seen: set[str] = set()  # Since the last cursor, which only the last of a batch has.
    lost_at = time.monotonic()
    while True:
        try:
            for name, cursor, data in client.events(f"/api/quests/{quest}/events?after={after}"):
                lost_at = 0
                if name and data.get("key") not in seen:
                    yield name, data
                if cursor:
                    after, seen = cursor, set()
                elif name == "message":
                    seen.add(data["key"])
        except client.Unanswered:
            lost_at = lost_at or time.monotonic()
            if time.monotonic() > lost_at + RECONNECT_SECONDS:
                raise
        time.sleep(0.5)


def _show_entry(entry: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(entry)
        return
    who = said(YOU) if entry["kind"] in ("message", "command") else entry["kind"]
    show(f"{time.strftime('%m-%d %R', time.localtime(entry['at']))}  {who}", "cyan")
    files = (f"📎 {file['name']}" for file in entry["files"])
    show("\n".join([entry["text"], *files, ""]))
