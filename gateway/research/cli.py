"""`questgate research` and `retract`."""

from pathlib import Path
from typing import Annotated

import typer

from core.text import storable
from core.text.language import Phrase
from gateway.cli import client
from gateway.cli.quests import project_fields
from gateway.cli.terminal import QUESTS, AsJson, show_answer

STARTED = Phrase("Quest {quest} has started: {terms}", "任务 {quest} 已开始：{terms}")

verbs = typer.Typer()


@verbs.command(rich_help_panel=QUESTS)
def research(
    goal: Annotated[list[str], typer.Argument(help="The question to work on.")],
    folder: Annotated[Path | None, typer.Option("--dir", help="A project to start from.")] = None,
    paper: Annotated[bool | None, typer.Option(help="Whether it ends in a paper.")] = None,
    decisions: Annotated[str | None, typer.Option(help="ask (the default) or auto.")] = None,
    intensity: Annotated[str | None, typer.Option(help="light, balanced or sprint.")] = None,
    profile: Annotated[
        str | None, typer.Option(help="standard, continue, review, rebuttal or freeform.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="en or zh.")] = None,
    baseline: Annotated[str | None, typer.Option(help="A published id, or an address.")] = None,
    notes: Annotated[str | None, typer.Option(help="Constraints that always hold.")] = None,
    plan_first: Annotated[bool, typer.Option(help="Have the plan approved first.")] = False,
    copilot: Annotated[bool, typer.Option("--copilot", help="Wait after each step.")] = False,
    as_json: AsJson = False,
) -> None:
    """Start a research quest. Its pushes go to your chats."""
    terms = {
        "paper": paper,
        "decision_policy": decisions,
        "intensity": intensity,
        "profile": profile,
        "language": language,
        "baseline": baseline and storable(baseline),
        "notes": notes and storable(notes),
        "plan_first": plan_first,
    }
    order = {
        "goal": storable(" ".join(goal)),
        **project_fields(folder),
        "mode": "copilot" if copilot else "autonomous",
        "contract": {name: value for name, value in terms.items() if value is not None},
    }
    started = client.call("POST", "/api/research", order)
    show_answer(started, STARTED(**started), as_json)


@verbs.command(rich_help_panel=QUESTS)
def retract(
    quest: Annotated[int, typer.Argument(help="The research quest's number.")],
    run: Annotated[str, typer.Argument(help="A run's id, or CAMPAIGN/SLICE.")],
    reason: Annotated[list[str], typer.Argument(help="What is wrong with it.")],
    as_json: AsJson = False,
) -> None:
    """Void a recorded run. The best run, summary, charts and claims follow."""
    order = {"run": storable(run), "reason": storable(" ".join(reason))}
    answer = client.call("POST", f"/api/research/{quest}/retractions", order)
    show_answer(answer, answer["text"], as_json)
