"""`questgate pair` and `questgate token`."""

from typing import Annotated

import typer

from core.home import Home
from core.people import OWNER
from core.people.tokens import Scope, Tokens
from gateway.cli import client

verbs = typer.Typer()


@verbs.command()
def pair(
    code: Annotated[str, typer.Argument(help="The code that the bot gave them.")],
    name: Annotated[str | None, typer.Option(help="Admit them as this other person.")] = None,
    owner: Annotated[bool, typer.Option("--owner", help="The account is your own.")] = False,
) -> None:
    """Admit someone who wrote to the bot. Your first account on a platform needs no option."""
    print(client.call("POST", "/api/pair", {"code": code, "name": name, "owner": owner})["result"])


@verbs.command()
def token(
    link: Annotated[bool, typer.Option("--link", help="Print a sign-in link instead.")] = False,
) -> None:
    """Print the owner's bearer token for the HTTP port."""
    tokens = Tokens(Home.locate())
    print(tokens.sign_in_link(client.address()) if link else tokens.issue(Scope.PERSON, OWNER))
