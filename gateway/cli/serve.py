"""`questgate serve`."""

import gc

import typer

verbs = typer.Typer()


@verbs.command()
def serve() -> None:
    """Run the gateway until it is interrupted."""
    gc.disable()  # Imports make much that lives for ever, and no garbage.
    from gateway import process

    process.run()
