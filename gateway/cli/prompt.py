"""`questgate prompt`."""

import time
from typing import Annotated
from urllib.parse import urlencode

import typer

from core.errors import Refusal
from core.files.home import Home
from gateway.cli import client
from gateway.cli.terminal import QUESTS, AsJson, show, show_answer, show_json

PromptVersion = Annotated[
    str | None,
    typer.Option(help="latest, a release number (its newest backup), or a backup's id."),
]

verbs = typer.Typer()


@verbs.command(rich_help_panel=QUESTS)
def prompt(
    quest: Annotated[int | None, typer.Argument(min=1, max=999_999_999, help="Its number.")] = None,
    prompt_version: PromptVersion = None,
    turn: Annotated[
        int | None, typer.Option(min=0, max=999_999_999, help="Show what a past turn was told.")
    ] = None,
    sizes: Annotated[bool, typer.Option("--sizes", help="Leave out the text.")] = False,
    versions: Annotated[bool, typer.Option("--versions", help="List saved prompts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a quest's next prompt, block by block, with sizes."""
    if versions:
        _show_versions(as_json)
        return
    if quest is None:
        raise Refusal("Say which quest, as in: questgate prompt 1")
    if turn is None:
        path = f"prompt?{urlencode({'version': prompt_version or ''})}"
    elif prompt_version:
        raise Refusal("A past turn has its own version. Give --turn or --prompt-version.")
    else:
        path = f"prompts/{turn}"
    answer = client.call("GET", f"/api/quests/{quest}/{path}")
    if as_json:
        show_json(answer)
        return
    for block in answer["blocks"]:
        typer.secho(f"── {block['name']} · {block['bytes']:,} bytes", bold=True)
        if not sizes:
            show(f"{block['text']}\n")
    total = sum(block["bytes"] for block in answer["blocks"])
    typer.echo(f"{total:,} bytes in all, on prompt version {answer['snapshot']}")


def _show_versions(as_json: bool) -> None:
    from prompts.archive import Archive

    saved = Archive(Home.locate()).versions()
    lines = [
        f"{each.id}  {each.release}  {time.strftime('%F %R', time.localtime(each.saved_at))}"
        for each in saved
    ]
    text = "\n".join(lines) or "No prompts are saved yet. The first turn saves them."
    show_answer([each._asdict() for each in saved], text, as_json)
