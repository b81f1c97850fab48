"""What a chart shows, and the call that turns it into a picture."""

import asyncio
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from core.errors import Refusal
from core.text.language import Language, Phrase, Text

_SCRIPT = Path(__file__).with_name("render.py")
_PASSED_ON = ("HOME", "PATH", "MPLCONFIGDIR", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH")
_LONGEST_SECONDS = 90  # The first chart also indexes the machine's fonts.

NOT_DRAWN = Phrase("The chart could not be drawn: {cause}", "无法绘制图表：{cause}")
TOO_SLOW = Phrase("it took too long.", "耗时过长。")


@dataclass(frozen=True)
class Line:
    label: Text
    xs: Sequence[float]
    ys: Sequence[float]  # A value that is not finite leaves a gap.
    group: int | None = None  # A group has one colour in all panels, and one entry under them.


@dataclass(frozen=True)
class Lines:
    """A panel of curves."""

    title: Text
    lines: Sequence[Line]
    x_label: Text = ""
    marks: Sequence[tuple[Text, float]] = ()  # Labelled vertical lines, each at an x.


@dataclass(frozen=True)
class Points:
    """A panel with a row for each value. Bars would start at zero, and hide the differences."""

    title: Text
    points: Sequence[tuple[Text, float | None]]  # None leaves its row empty.
    errors: Sequence[float | None] = ()  # Half the length of each value's error bar.


@dataclass(frozen=True)
class Node:
    label: str
    lane: int
    parents: Sequence[int]  # Their rows.
    tag: str = ""  # Shown in bold, above the label.


@dataclass(frozen=True)
class Tree:
    """A panel with a row for each node, as git draws a history."""

    title: Text
    nodes: Sequence[Node]


@dataclass(frozen=True)
class Chart:
    title: Text
    panels: Sequence[Lines | Points | Tree]  # From top to bottom.
    language: Language = "en"  # Phrases fall back to English where no font has Chinese.


async def draw(chart: Chart, form: str = "png") -> bytes:
    """The chart as a PNG or an SVG."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", _SCRIPT, form),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            picture, errors = await child.communicate(json.dumps(asdict(chart)).encode())
    except TimeoutError:
        raise Refusal(NOT_DRAWN(cause=TOO_SLOW)) from None
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Refusal(NOT_DRAWN(cause=cause or f"exit {child.returncode}"))
    return picture
