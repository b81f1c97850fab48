"""`questgate attach` and `questgate detach`."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from core.text import storable
from core.text.language import Phrase, join
from gateway.cli import client
from gateway.cli.terminal import JOBS, AsJson, show_answer

NONE_FOUND = Phrase("Nothing here looks like a job.", "没有发现像是作业的进程。")
HOW = Phrase(
    "To follow one: questgate attach {target}", "要跟踪其中之一：questgate attach {target}"
)
LET_GO = Phrase("Job {id} was let go, and not killed.", "已停止跟踪作业 {id}，未终止它。")

verbs = typer.Typer()


@verbs.command(rich_help_panel=JOBS)
def attach(
    target: Annotated[str, typer.Argument(help="A pid, log file, tmux pane or slurm:ID.")] = "",
    on: Annotated[str | None, typer.Option(help="The remote that it is on.")] = None,
    quest: Annotated[int | None, typer.Option(help="Add it to this quest, not a new one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Follow something that is already running. With no target, list likely jobs."""
    if not target:
        found = client.call("GET", "/api/attachable?" + urlencode({"on": on} if on else {}))[
            "items"
        ]
        lines = [f"{each['target']:>8}  {each['text']}" for each in found]
        how = (
            HOW(target=found[0]["target"] + (f" --on {on}" if on else "")) if found else NONE_FOUND
        )
        show_answer(found, join([*lines, how]), as_json)
        return
    if not on and not target.isdigit() and Path(target).is_file():
        target, on = str(Path(target).absolute()), "here"
    asked = {"target": storable(target), "on": on, "quest": quest}
    answer = client.call("POST", "/api/attach", asked)
    show_answer(answer, answer["said"], as_json)


@verbs.command(rich_help_panel=JOBS)
def detach(job: Annotated[int, typer.Argument(min=1, help="The job's number.")]) -> None:
    """Stop following an attached or remote job, and leave it running."""
    show_answer(client.call("POST", f"/api/jobs/{job}/detach"), LET_GO(id=job), False)
