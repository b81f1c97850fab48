"""`questgate sweep`, `rerun` and `gpus`."""

import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from core.text import storable
from gateway.cli import client
from gateway.cli.run import After, Gpus, Name, On, variables
from gateway.cli.terminal import JOBS, show

verbs = typer.Typer()


@verbs.command(rich_help_panel=JOBS, context_settings={"allow_interspersed_args": False})
def sweep(
    command: Annotated[list[str], typer.Argument(help="With quoted braces: --lr '{1e-3,1e-4}'")],
    quest: Annotated[int | None, typer.Option(help="Add it to this quest, not a new one.")] = None,
    on: On = None,
    gpus: Gpus = 0,
    name: Name = None,
    after: After = None,
    parallel: Annotated[int | None, typer.Option(min=1, help="The most runs at once.")] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Leave a run that diverges to run.")
    ] = False,
) -> None:
    """Run every combination in this folder and environment, and get a ranked table."""
    from core.jobs import grid

    line = command[0] if len(command) == 1 else grid.join(command)
    env = {storable(key): storable(value) for key, value in variables().items()}
    terminal = {"folder": storable(str(Path.cwd())), "env": env}
    body = {"command": storable(line), "quest": quest, "terminal": terminal}
    options = {"on": on, "gpus": gpus, "name": name, "after": after}
    manner = {"parallel": parallel, "keep_going": keep_going}
    for reply in client.call("POST", "/api/sweeps", {**body, **options, **manner})["replies"]:
        show(reply)


@verbs.command(rich_help_panel=JOBS, context_settings={"allow_interspersed_args": False})
def rerun(
    job: Annotated[str, typer.Argument(help="Its number or name.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Such as --lr 1e-4")] = None,
) -> None:
    """Run a job again, with any changed arguments."""
    words = arguments or []
    body = {"arguments": storable(shlex.join(words[1:] if words[:1] == ["--"] else words))}
    for reply in client.call("POST", f"/api/jobs/{quote(job, safe='')}/rerun", body)["replies"]:
        show(reply)


@verbs.command(rich_help_panel=JOBS)
def gpus() -> None:
    """Show each GPU's use, and whose job is on it."""
    show(client.call("GET", "/api/gpus")["status"])
