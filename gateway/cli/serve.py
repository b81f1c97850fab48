"""`questgate serve`."""

import gc

import typer

from gateway.cli.prompt import PromptVersion

verbs = typer.Typer()


@verbs.command()
def serve(prompt_version: PromptVersion = None) -> None:
    """Run the gateway until it is interrupted."""
    gc.disable()  # Imports make much that lives for ever, and no garbage.
    from gateway import process

    process.run(prompt_version)
