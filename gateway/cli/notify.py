"""`questgate notify`."""

import base64
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Refusal
from core.text import storable
from core.text.language import Phrase, size
from gateway.cli import client
from gateway.cli.terminal import JOBS, AsJson, show_json, text_of

LARGEST = 50 << 20

TOO_LARGE = Phrase(
    "The files have {total}, and one notification takes {most}.",
    "文件共 {total}，而一条通知最多 {most}。",
)

verbs = typer.Typer()


@verbs.command(rich_help_panel=JOBS)
def notify(
    text: Annotated[list[str] | None, typer.Argument(help="What to say; - reads it in.")] = None,
    file: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="A file to attach.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Push a message to your chats. From a job, it goes to the chats of the job's quest."""
    if (total := sum(path.stat().st_size for path in file or ())) > LARGEST:
        raise Refusal(TOO_LARGE(total=size(total), most=size(LARGEST)))
    message = text_of(text or [])
    files = [
        {"name": storable(path.name), "content": base64.b64encode(path.read_bytes()).decode()}
        for path in file or ()
    ]
    queued = client.call("POST", "/api/notify", {"text": message, "files": files})
    if as_json:
        show_json(queued)
