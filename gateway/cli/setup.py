"""`questgate setup`."""

import os
import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from core.errors import Refusal
from core.files.home import Home
from core.text.language import Phrase
from gateway.cli import client
from gateway.cli.login import connector_names

NEEDS_NETWORK = Phrase("--pair cannot go with --no-check.", "--pair 不能与 --no-check 同用。")

verbs = typer.Typer()


class LanguageChoice(StrEnum):
    EN = auto()
    ZH = auto()


@verbs.command()
def setup(
    provider: Annotated[
        str | None,
        typer.Option(
            help="openai, anthropic, gemini, deepseek, qwen, kimi, glm, openrouter, ollama "
            "or other."
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    base_url: Annotated[str | None, typer.Option(help="Instead of the provider's own.")] = None,
    api_key: Annotated[str | None, typer.Option(help="The model's key; - reads it in.")] = None,
    agent: Annotated[str | None, typer.Option(help="Use this coding agent for quests.")] = None,
    connector: Annotated[
        list[str] | None,
        typer.Option(help="Set this chat platform up.", autocompletion=connector_names),
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", help="Any setting, as TABLE.KEY=VALUE.")
    ] = None,
    pair: Annotated[
        list[str] | None,
        typer.Option(help="The code of your own account, which becomes the owner."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")] = False,
    check: Annotated[bool, typer.Option(help="Try credentials, and send a test message.")] = True,
    lang: Annotated[
        LanguageChoice | None, typer.Option(help="Left out: the terminal's language.")
    ] = None,
) -> None:
    """Choose a model or none, and a chat platform. Then pair your phone."""
    from gateway.setup import wizard
    from gateway.setup.dialogue import Dialogue
    from gateway.setup.draft import Draft

    if lang:
        os.environ["QUESTGATE_LANG"] = lang
    if pair and not check:
        raise Refusal(NEEDS_NETWORK)
    client.keep_to_this_home()
    draft = Draft(Home.locate(), assignments or ())
    key = sys.stdin.readline().strip() if api_key == "-" else api_key
    for name, value in {"name": model, "base_url": base_url, "api_key": key}.items():
        if value is not None:
            draft.flags.setdefault("model", {})[name] = value
    wizard.run(
        Dialogue(asks=not yes, checks=check),
        draft,
        provider=provider and provider.lower(),
        agent=agent and agent.lower(),
        connectors=[name.lower() for name in connector or ()],
        codes=pair or (),
    )
