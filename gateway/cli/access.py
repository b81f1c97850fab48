"""`questgate pair`, `questgate unpair` and `questgate token`."""

from typing import Annotated
from urllib.parse import urlencode

import typer

from core.errors import Refusal
from core.home import Home
from core.people import OWNER
from core.people.tokens import Scope, Tokens
from gateway.cli import client
from gateway.cli.terminal import AsJson, show_answer

verbs = typer.Typer()


@verbs.command()
def pair(
    code: Annotated[str, typer.Argument(help="The code that the bot gave them.")],
    name: Annotated[str | None, typer.Option(help="Admit them as this other person.")] = None,
    owner: Annotated[bool, typer.Option("--owner", help="The account is your own.")] = False,
    as_json: AsJson = False,
) -> None:
    """Admit someone who wrote to the bot. Your first account on a platform needs no option."""
    answer = client.call("POST", "/api/pair", {"code": code, "name": name, "owner": owner})
    show_answer(answer, answer["result"], as_json)


@verbs.command()
def unpair(
    name: Annotated[str, typer.Argument(help="The name that they were given.")],
    as_json: AsJson = False,
) -> None:
    """Shut out someone whom you admitted with `pair`."""
    answer = client.call("POST", "/api/unpair", {"name": name})
    show_answer(answer, answer["result"], as_json)


@verbs.command()
def token(
    link: Annotated[bool, typer.Option("--link", help="Print a sign-in link instead.")] = False,
    person: Annotated[
        str | None, typer.Option(help="Print this person's, which opens only their own quests.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the owner's bearer token for the HTTP port."""
    if person is not None:
        if link:
            raise Refusal("Sign-in links are for the owner only. Leave out --link or --person.")
        secret = client.call("GET", f"/api/token?{urlencode({'person': person})}")["token"]
    elif link:
        secret = Tokens(Home.locate()).sign_in_link(client.address())
    else:
        secret = Tokens(Home.locate()).issue(Scope.PERSON, OWNER)
    show_answer({"link" if link else "token": secret}, secret, as_json)
