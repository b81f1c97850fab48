"""A command with some of its arguments changed, and the rest as it was typed."""

import re
from typing import NamedTuple

from core.jobs import typography

_WORD = re.compile(
    r"""(?P<operator>\d?[<>]+&?\d?|[|&;\n()]+|#.*)"""
    r"""|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\([^()]*\)|[^\s|&;<>()])+"""
)
_NAME = re.compile(r"(--?[^\W\d][\w.-]*)(?:=|$)|\+*([^\W\d][\w./-]*)=")


class _Argument(NamedTuple):
    name: str | None  # None for a word that belongs to no option.
    start: int
    end: int


def apply(command: str, changes: str) -> str:
    """`--lr 3`, `--lr=3` and `lr=3` replace their like. Anything else is added."""
    changes, added = typography.restore(changes), []
    for name, start, end in _arguments(changes):
        same = [each for each in _arguments(command) if name and each.name == name]
        for old in reversed(same):
            command = command[: old.start] + changes[start:end] + command[old.end :]
        if not same:
            added.append(changes[start:end])
    place = _end_of_program(command)
    return " ".join([command[:place], *added]) + command[place:]


def _arguments(line: str) -> list[_Argument]:
    found: list[_Argument] = []
    takes_values = False
    for word in _WORD.finditer(line):
        named = None if word["operator"] else _NAME.match(word[0])
        is_value = not (named or word["operator"] or word[0].endswith((".py", ".sh")))
        if takes_values and is_value:
            found[-1] = found[-1]._replace(end=word.end())
        else:
            found.append(_Argument(named and (named[1] or named[2]), *word.span()))
            takes_values = bool(named) and "=" not in word[0]
    return found


def _end_of_program(command: str) -> int:
    """Where the last program's arguments end, before any pipe or redirection of its output."""
    end, is_open = len(command), True
    for word in _WORD.finditer(command):
        if operator := word["operator"]:
            is_open = operator.strip("()") in ("&&", ";", "\n") or operator == "("
        elif is_open:
            end = word.end()
    return end
