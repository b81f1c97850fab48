"""`questgate run`."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from core.files.home import Home
from core.text import storable
from core.text.language import Phrase
from gateway.cli import client
from gateway.cli.terminal import JOBS, show

STARTED = Phrase(
    "Job {job} of quest {quest} has started. {logout}\nIts output: tail -f {log}",
    "任务 {quest} 的作业 {job} 已启动。{logout}\n查看输出：tail -f {log}",
)
CAN_LOG_OUT = Phrase("You can log out now.", "现在可以退出登录。")

verbs = typer.Typer()

On = Annotated[str | None, typer.Option(help="The remote to run on.")]
Gpus = Annotated[int, typer.Option(min=0, help="Wait for this many free GPUs.")]
Name = Annotated[str | None, typer.Option(help="A name to use in place of its number.")]
After = Annotated[str | None, typer.Option(help="Wait for this job or sweep to succeed.")]


def variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("QUESTGATE_")}


@verbs.command(rich_help_panel=JOBS, context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(help="The command, or a quoted shell line.")],
    quest: Annotated[int | None, typer.Option(help="Add it to this quest, not a new one.")] = None,
    watch: Annotated[
        list[str] | None, typer.Option(help="Text or a threshold to be told of, such as 'acc>0.9'.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(help="A metric file or folder, if it is not found by itself."),
    ] = None,
    on: On = None,
    gpus: Gpus = 0,
    name: Name = None,
    after: After = None,
) -> None:
    """Run a command in this folder and environment, watched, and safe from a dropped SSH link."""
    from core.files import home_lock
    from core.jobs import script
    from core.jobs.processes import Supervisor
    from core.jobs.redirection import warning
    from gateway.operations import logout

    is_shell_line = len(command) == 1 and not shutil.which(command[0])
    line, folder = command[0] if is_shell_line else shlex.join(command), str(Path.cwd())
    argv = script.argv(script.find_shell(), line)
    supervisor, order = Supervisor(), None
    try:
        watches = [*(watch or ()), *(f"file:{storable(path)}" for path in metrics or ())]
        asked = {"command": storable(line), "folder": storable(folder), "watches": watches}
        process = {"pid": supervisor.pid, "pid_started": supervisor.started}
        env = variables()
        kept = {storable(key): storable(value) for key, value in env.items()}
        options = {"quest": quest, "on": on, "gpus": gpus, "name": name, "after": after}
        answer = client.call("POST", "/api/jobs", {**asked, **process, **options, "env": kept})
        if not answer["order"]:
            show(answer["said"])
            return
        order = answer["order"] | {
            "argv": argv,
            "env": env | answer["order"]["env"],
            "cwd": folder,
        }
    finally:
        supervisor.order(order)
    gateway = home_lock.holder(Home.locate().run)
    danger = logout.danger(supervisor.pid, gateway.pid if gateway and gateway.is_here else None)
    log = shlex.quote(order["logs"][0])
    show(STARTED(job=answer["job"], quest=answer["quest"], logout=danger or CAN_LOG_OUT, log=log))
    if unseen := warning(line):
        show(unseen)
