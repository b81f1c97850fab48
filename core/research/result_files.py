"""Finds the numbers in a result file, each with its labels and its seed. Pure functions."""

import contextlib
import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from core.research import labels
from core.research.labels import Labels
from core.research.numbers import DIGITS
from core.watch.variants import is_seed

_NUMBER = rf"(?P<number>[-+]?(?:{DIGITS}|(?i:nan|inf(?:inity)?)\b))(?P<percent> ?%)?"
_IN_LINE = re.compile(
    rf"(?<![A-Za-z0-9_.@])(?<![A-Za-z]-(?=\d+[ )]*[:=A-Za-z]))(?<![A-Za-z](?=-)){_NUMBER}"
)
_CELL = re.compile(rf"[*`]*{_NUMBER}(?: ?(?:±|\+/?-) ?(?P<spread>{DIGITS}) ?%?)?[*`]*")
_NAME_AT_END = re.compile(r"(?<![\w/@.-])[^\W\d][\w/@.-]{0,80}(?=\W*$)")
_WRAPPER = re.compile(r"\b(?:np\.\w+|tensor|array)\(")
_SEED = re.compile(
    r"(?:(?<![a-z])seed|种子)[\"']?[ _=:：-]{0,3}(\d+)(?:\.0)?(?!\.?\d)", re.IGNORECASE
)
_TAG = re.compile(r"[^\W\d][\w @/+-]{0,40}")  # A field's text that can say what its record is of.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_LABEL = 200


class Found(NamedTuple):
    labels: Labels
    value: float
    seed: str = ""


def read(path: str, text: str) -> list[Found]:
    """Reads JSON, JSON lines and tables by their keys, and anything else as a log."""
    text, file = _COLOUR.sub("", text).replace("−", "-"), PurePath(path)
    found = _in_text(text, is_csv=file.suffix.lower() in (".csv", ".tsv"))
    # A name such as train.log says nothing of the split, so only these are taken from it.
    arm = ("control",) if labels.is_control((file.stem,)) else ()
    seed = _seed_in(file.name) or _seed_in(file.parent.name)
    return [Found((*arm, *each.labels), each.value, each.seed or seed) for each in found]


def _in_text(text: str, *, is_csv: bool) -> list[Found]:
    with contextlib.suppress(ValueError, RecursionError):
        return list(_in_json(json.loads(text), (), ""))
    if is_csv:
        with contextlib.suppress(csv.Error):
            return list(_in_csv(text))
    return list(_in_log(text.splitlines()))


def _in_json(data: object, path: Labels, seed: str) -> Iterator[Found]:
    if isinstance(data, dict):
        yield from _in_record(list(data.items()), path, seed)
    elif isinstance(data, list):
        for value in data:
            yield from _in_json(value, path, seed)
    elif cell := _CELL.fullmatch(str(data)):
        yield from _values(cell, path, seed)
        if cell["spread"]:
            yield Found((*path, "std"), float(cell["spread"].replace(",", "")), seed)
    elif isinstance(data, str):
        yield from _in_line(data, path, seed)


def _in_record(fields: Sequence[tuple[str, object]], path: Labels, seed: str) -> Iterator[Found]:
    """An object or a table's row. Its texts, such as split: test, label its numbers."""
    path = (*path, *(v for _, v in fields if isinstance(v, str) and _is_tag(v)))
    settings = [v for key, v in fields if key in ("config", "args") and isinstance(v, dict)]
    seeds: list[str] = []
    for key, value in [*(field for each in settings for field in each.items()), *fields]:
        if isinstance(value, list) and is_seed(key.removesuffix("s")):
            seeds = [_seed_in(f"seed {each}") for each in value]
        elif is_seed(key) or key == "种子":
            seed = _seed_in(f"seed {value}") or seed
    for key, value in fields:
        is_of_seeds = key.isdecimal() and re.search(r"(?i)seeds?$", "".join(path[-1:]))
        own = key if is_of_seeds else _seed_in(key)
        inner = path if is_of_seeds or key.isdecimal() else (*path, key)
        if isinstance(value, list) and len(value) == len(seeds):
            for each, its_seed in zip(value, seeds, strict=True):
                yield from _in_json(each, inner, its_seed)
        else:
            yield from _in_json(value, inner, own or seed)


def _in_csv(text: str) -> Iterator[Found]:
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in text.splitlines()))
    header: list[str] = []
    for row in csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if delimiter == ";":  # Semicolons are used where the comma is the decimal mark.
            cells = [re.sub(r"^([-+]?\d+),(?=\d[\deE+ %-]*$)", r"\1.", cell) for cell in cells]
        if not any(map(_CELL.fullmatch, cells)):
            header = cells if _filled(cells) >= _filled(header) else header
        else:
            yield from _in_row(header + [""] * (len(cells) - len(header)), cells)


def _in_log(lines: Iterable[str]) -> Iterator[Found]:
    """A seed holds until the next is named, and a heading for the lines indented under it.

    Rows of numbers under a row of words are a table.
    """
    header: list[str] = []
    headings: dict[int, str] = {}  # By indent.
    seed = ""
    for line in (line for line in lines if re.search(r"\w", line)):
        seed, indent = _seed_in(line) or seed, len(line) - len(line.lstrip())
        headings = {depth: text for depth, text in headings.items() if depth < indent}
        if line.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                yield from list(_in_json(json.loads(line), (), seed))
                continue
        is_ruled = "|" in line
        cells = (
            [c.strip() for c in line.strip().strip("|").split("|")] if is_ruled else line.split()
        )
        if not _IN_LINE.search(line):
            header, headings[indent] = cells, line.strip()[:_LONGEST_LABEL]
        elif _is_row(header, cells, is_ruled=is_ruled):
            yield from _in_row([""] * (len(cells) - len(header)) + header, cells, seed)
        else:
            # A row with blank cells, as scikit-learn's accuracy is, does not end its table.
            header = header if all(map(_CELL.fullmatch, cells[-2:])) else []
            yield from _in_line(line, tuple(headings.values()), seed)


def _is_row(header: Sequence[str], cells: Sequence[str], *, is_ruled: bool) -> bool:
    """A log's line alternates names and numbers, while a row's numbers stand side by side."""
    numeric = [bool(_CELL.fullmatch(cell)) for cell in cells]
    if is_ruled:
        return len(cells) == len(header) and any(numeric)
    return len(header) > 1 and 0 <= len(cells) - len(header) <= 2 and all(numeric[-2:])


def _in_row(header: Sequence[str], cells: Sequence[str], seed: str = "") -> Iterator[Found]:
    seed = next(filter(None, map(_seed_in, cells)), seed)
    return _in_record(list(zip(header, cells, strict=False)), (), seed)


def _in_line(line: str, outer: Labels, seed: str) -> Iterator[Found]:
    """A number's labels are the words since the last one, and a split that was named before."""
    line, end = _WRAPPER.sub("", line), 0
    split, carried, last = "", "", Labels()
    for match in _IN_LINE.finditer(line):
        gap, end = line[end : match.start()][-_LONGEST_LABEL:], match.end()
        name = named[0] if (named := _NAME_AT_END.search(gap)) else ""
        before = f"{carried} {gap[: named.start() if named else 0]}"[-_LONGEST_LABEL:]
        split = labels.split_of([before]) or split
        seed = _seed_in(name + gap[named.end() :] + match[0] if named else "") or seed
        if gap.strip() in ("±", "+/", "+/-"):
            last = (*last[:3], "std")
        elif gap.strip(", ") or not last or labels.is_counter(last[-1]):  # Else a list goes on.
            last = tuple(filter(None, (split, " ".join(re.findall(r"[\w@-]+", before)), name)))
        # As in "test accuracy after epoch 3: 0.91", where the words are meant for the 0.91.
        is_aside = labels.is_counter(name) or (match[0].isdecimal() and gap.endswith(f"{name} "))
        carried = before if is_aside else ""
        yield from _values(match, (*outer, *last), seed)


def _values(match: re.Match[str], path: Labels, seed: str) -> Iterator[Found]:
    value = float(match["number"].replace(",", ""))
    path = tuple(filter(None, (_SEED.sub("", label).strip("_- ") for label in path)))
    yield Found(path, value, seed)
    if match["percent"]:
        yield Found(("%", *path), value / 100, seed)


def _seed_in(text: str) -> str:
    return (match[1].lstrip("0") or "0") if (match := _SEED.search(text)) else ""


def _is_tag(text: str) -> bool:
    return bool(_TAG.fullmatch(text)) and not _CELL.fullmatch(text)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))
