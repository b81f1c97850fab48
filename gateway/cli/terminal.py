"""What the verbs share in talking to a terminal: its language, progress, and `--json`."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Annotated

import typer

from core.text import storable
from core.text.language import Language, Phrase, Text, say

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

JOBS, QUESTS = "Jobs", "Quests"  # Sections of `questgate --help`.

CHECKING = Phrase("Checking…", "正在检查…")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def language() -> Language:
    names = ("QUESTGATE_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
    return "zh" if next(filter(None, map(os.getenv, names)), "").startswith("zh") else "en"


def text_of(words: list[str]) -> str:
    """A verb's words as one text. A lone `-` stands for standard input."""
    return storable(typer.get_text_stream("stdin").read() if words == ["-"] else " ".join(words))


def said(text: Text) -> str:
    """In the terminal's language, and without anything that it would obey or could not show."""
    encoding = sys.stdout.encoding
    return _CONTROLS.sub("", say(text, language())).encode(encoding, "replace").decode(encoding)


def show(text: Text = "", colour: str | None = None, *, bold: bool = False) -> None:
    typer.secho(said(text), fg=colour, bold=bold or None)


def show_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def show_answer(answer: object, text: Text, as_json: bool) -> None:
    """The gateway's whole answer for a script, or `text` for a person."""
    if as_json:
        show_json(answer)
    else:
        show(text)


@contextlib.contextmanager
def progress(text: Text) -> Iterator[Callable[[Text], None]]:
    """A spinner on standard error, if that is a terminal. Yields a way to change its words."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text as Plain

    with Console(stderr=True).status(Plain(said(text))) as status:
        yield lambda news: status.update(Plain(said(news)))
