"""`questgate allow` and `questgate env`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from core.text import storable
from core.text.language import Phrase, join
from gateway.cli import client
from gateway.cli.quests import Number
from gateway.cli.terminal import QUESTS, AsJson, show_answer

NOTHING = Phrase("This project is allowed nothing further.", "本项目没有额外放行的内容。")

verbs = typer.Typer()


@verbs.command(rich_help_panel=QUESTS)
def allow(
    quest: Number,
    what: Annotated[str | None, typer.Argument(help="A folder, or a credential's name.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Take it back.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let a quest's project write a folder or use a credential, or list what it may."""
    from core.jobs import credentials

    if not what:
        found = client.call("GET", f"/api/quests/{quest}/project")
        show_answer(found, "\n".join(found["folders"] + found["credentials"]) or NOTHING, as_json)
        return
    what = credentials.named(what) or storable(str(Path(what).expanduser().absolute()))
    outcome = client.call("POST", f"/api/quests/{quest}/allow", {"what": what, "off": off})
    show_answer(outcome, join(outcome["replies"]), as_json)


@verbs.command(rich_help_panel=QUESTS)
def env(
    quest: Number,
    command: Annotated[
        list[str] | None, typer.Argument(help="Such as conda activate ml; or off.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a project's environment, or set the command that enters it."""
    if command:
        line = storable(command[0] if len(command) == 1 else shlex.join(command))
        body = {"command": None if line == "off" else line}
        found = client.call("POST", f"/api/quests/{quest}/env", body)
    else:
        found = client.call("GET", f"/api/quests/{quest}/project")
    show_answer(found, join([found["command"], f"Python: {found['python']}"]), as_json)
