"""`questgate backup` and `questgate restore`."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Refusal
from core.home import Home
from core.language import size
from core.text import storable

MOST_NOTES = 20

verbs = typer.Typer()


@verbs.command()
def backup(
    target: Annotated[
        Path | None, typer.Argument(help="A file or a folder. Left out: backups/ in the home.")
    ] = None,
    largest_mb: Annotated[
        float | None, typer.Option(min=0, help="Leave out quests' files that are larger.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Write over an existing file.")] = False,
) -> None:
    """Save settings, database and quests to one file. The gateway can go on running."""
    from core.backup import SHELF, create

    home = Home.locate()
    if target is None:
        target = home.path / SHELF
        if home.database.exists():
            target.mkdir(mode=0o700, exist_ok=True)
    target = target.expanduser().resolve()
    if target.is_dir():
        target /= time.strftime("questgate-%Y%m%d-%H%M%S.tar.gz")
    if target.exists() and not (force and target.is_file()):
        raise Refusal(f"{target} exists. Choose another name, or add --force if it is a file.")
    with _bar("Backing up") as progress:
        report = create(home, target, largest_mb and largest_mb * 2**20, progress)
    for note in report.notes[:MOST_NOTES]:
        print(storable(note), file=sys.stderr)
    if (more := len(report.notes) - MOST_NOTES) > 0:
        print(f"…and {more} more.", file=sys.stderr)
    print(f"Saved {report.files} files ({size(target.stat().st_size)}) to {target}")
    print("It holds your keys and tokens. Keep it private, with a copy on another disk.")


@verbs.command()
def restore(
    source: Annotated[Path, typer.Argument(help="A file that `questgate backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside what the home holds, without asking.")
    ] = False,
) -> None:
    """Fill the home from a backup. Stop the gateway first."""
    from core.restore import is_occupied, restore

    home, source = Home.locate(), source.expanduser()
    if not source.is_file():
        raise Refusal(f"There is no file {source}.")
    if not replace and sys.stdin.isatty() and is_occupied(home):
        replace = typer.confirm(f"{home.path} already holds data. Set that aside?", abort=True)
    with _bar("Restoring") as progress:
        aside = restore(home, source, progress, replace=replace)
    print(f"Restored to {home.path}. Start the gateway with `questgate serve`.")
    if aside:
        print(f"What was there is in {aside}. Delete that once you are satisfied.")


@contextlib.contextmanager
def _bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn(binary_units=True))
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
