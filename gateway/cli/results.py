"""`questgate compare`, `report`, `every` and `zone`."""

from typing import Annotated
from urllib.parse import urlencode

import typer

from core.text.language import Phrase
from gateway.cli import client
from gateway.cli.terminal import JOBS, AsJson, show_answer, text_of

NO_SCHEDULES = Phrase("You have no schedules.", "你还没有定时任务。")

verbs = typer.Typer()


@verbs.command(rich_help_panel=JOBS)
def compare(
    words: Annotated[list[str] | None, typer.Argument(help="Jobs, sweeps and metrics.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank runs, and say what differed between them."""
    numbers = [word for word in words or () if word.isdecimal()]
    metrics = [word for word in words or () if word not in numbers]
    query = urlencode({"jobs": ",".join(numbers), "metrics": text_of(metrics)})
    compared = client.call("GET", f"/api/comparison?{query}")
    show_answer(compared, compared["text"], as_json)


@verbs.command(rich_help_panel=JOBS)
def report(
    hours: Annotated[int, typer.Option(help="How far back it goes.")] = 24, as_json: AsJson = False
) -> None:
    """Say what ended, failed, runs and waits for you, across all your quests."""
    answer = client.call("GET", f"/api/report?hours={hours}")
    show_answer(answer, answer["text"], as_json)


@verbs.command(rich_help_panel=JOBS)
def every(
    words: Annotated[
        list[str] | None, typer.Argument(help="As in: day 08:00 /report. N off ends one.")
    ] = None,
    quest: Annotated[int | None, typer.Option(help="The quest that it is for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Schedule a command or a message, which is answered on your phone; or list your schedules."""
    match words:
        case None | []:
            answer = client.call("GET", "/api/schedules")
        case [number, "off"] if number.isascii() and number.isdecimal():
            answer = client.call("DELETE", f"/api/schedules/{number}")
        case _:
            answer = client.call("POST", "/api/schedules", {"line": text_of(words), "quest": quest})
    lines = [each["summary"] for each in answer.get("schedules", [answer])]
    show_answer(answer, "\n".join(lines) or NO_SCHEDULES, as_json)


@verbs.command(rich_help_panel=JOBS, context_settings={"ignore_unknown_options": True})  # As in -8.
def zone(
    words: Annotated[
        list[str] | None, typer.Argument(help="A name, city or offset, or off.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show or set your time zone."""
    choice = {"zone": None if words == ["off"] else text_of(words)} if words else None
    answer = client.call("PUT" if choice else "GET", "/api/zone", choice)
    show_answer(answer, answer["summary"], as_json)
