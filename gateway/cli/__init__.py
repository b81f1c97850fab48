"""The command line. Each verb imports what it needs, so that the quick ones start quickly."""

import sys

import typer

from core.errors import Refusal
from gateway.cli import access, councils, login, mcp, notify, prompt, research, run, serve

app = typer.Typer(
    help="Run long agent tasks on this machine, and steer them from your phone.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
)
for module in (serve, access, login, notify, run, prompt, research, councils, mcp):
    app.add_typer(module.verbs)


def main() -> None:
    try:
        app(prog_name="questgate")
    except Refusal as refusal:
        sys.exit(f"questgate: {refusal}")
