"""The command line. Each verb imports what it needs, so that the quick ones start quickly."""

import importlib
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from core.errors import Refusal
from gateway.cli.terminal import said

# Each module with the names in its `verbs`, in the order of the help.
MODULES = {
    "cli.setup": "setup",
    "cli.serve": "serve",
    "cli.doctor": "doctor",
    "cli.run": "run",
    "cli.attach": "attach detach",
    "cli.queue": "sweep rerun gpus",
    "cli.results": "compare report every zone",
    "cli.notify": "notify",
    "cli.quests": "list new status say resume stop pause skip done tail model",
    "cli.projects": "allow env",
    "research.cli": "research retract",
    "councils.cli": "council persona",
    "cli.prompt": "prompt",
    "cli.access": "people pair decline unpair token",
    "cli.login": "login",
    "cli.mcp": "mcp",
    "cli.database": "move-database",
    "cli.service": "service",
    "cli.backup": "backup restore",
}


def main() -> None:
    # A verb loads only its own module, so it stays quick as verbs are added.
    word = sys.argv[1] if sys.argv[1:] else ""
    modules = [name for name, verbs in MODULES.items() if word in verbs.split()] or MODULES
    try:
        program(modules)(prog_name="questgate")
    except Refusal as refusal:
        sys.exit(f"questgate: {said(refusal.text)}")


def program(modules: Iterable[str] = MODULES) -> typer.Typer:
    app = typer.Typer(
        help="Watch your runs wherever they are, and be told on your phone. That takes no model. "
        "With one, an agent also does the work while you steer.",
        epilog="New here? Run: questgate setup",
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
    )
    for name in modules:
        app.add_typer(importlib.import_module(f"gateway.{name}").verbs)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"questgate {version('questgate')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before a verb."""
