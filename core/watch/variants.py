"""What differs between the commands of several runs."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from core.secrets import redact
from core.text import headline

LONGEST_VALUE = 28

_ASSIGNMENT = re.compile(r"[-+]*([^\W\d][\w./-]*)=(.*)", re.DOTALL)
_OPTION = re.compile(r"--?([^\W\d][\w.-]*)")
_OPERATOR = re.compile(r"[();<>|&]+")
_SEED = re.compile(r"(?:.*[._-])?(?:seed|random[_-]state)(?:[_-]everything)?|pythonhashseed", re.I)
# These say where a run writes or runs, and so differ even between the seeds of one setting.
_INCIDENTAL = re.compile(
    r"(?:.*\.)?(?:out|output|save|log|logging|results?|run|exp|experiment|job|wandb)"
    r"(?:[_-]?(?:dir|path|file|folder|name|id))?"
    r"|(?:.*\.)?(?:ckpt|checkpoint|work|default_root|run|tb|tensorboard)[_.-]?dir"
    r"|o|name|tag|device|gpu|gpu[_-]id|cuda_visible_devices|(?:.*[_-])?port|>\d+",
    re.IGNORECASE,
)


class Variant(NamedTuple):
    """The parts of one command that the others do not all share, as they are shown."""

    settings: tuple[str, ...]
    seed: str
    incidental: tuple[str, ...]


def variants(commands: Sequence[str]) -> list[Variant]:
    parsed = [_arguments(redact(command)) for command in commands]
    names = dict.fromkeys(name for each in parsed for name in each)
    differing = [name for name in names if len({each.get(name) for each in parsed}) > 1]
    seeds = [name for name in differing if is_seed(name)]
    incidental = [name for name in differing if _INCIDENTAL.fullmatch(name)]
    settings = [name for name in differing if name not in seeds + incidental]

    def shown(each: dict[str, str], names: list[str]) -> tuple[str, ...]:
        return tuple(_shown(name, each[name]) for name in names if name in each)

    return [
        Variant(shown(each, settings), " ".join(shown(each, seeds)), shown(each, incidental))
        for each in parsed
    ]


def seed_of(command: str) -> str:
    """The value of its seed, however the option is spelt. Empty if it names none."""
    arguments = _arguments(redact(command))
    return " ".join(dict.fromkeys(v for name, v in arguments.items() if is_seed(name)))


def is_seed(name: str) -> bool:
    return bool(_SEED.fullmatch(name))


def shortened(setting: str) -> str:
    """A long value keeps its end, which is where paths differ."""
    name, equals, value = setting.rpartition("=")
    value = " ".join(value.split())
    end = value if len(value) <= LONGEST_VALUE else "…" + value[1 - LONGEST_VALUE :]
    return headline(name, LONGEST_VALUE) + equals + end


def _arguments(command: str) -> dict[str, str]:
    """Values by option name. Other words go by their place: #0, #1, and >2 for an output file."""
    found: dict[str, str] = {}
    option, before, place = None, "", 0
    for word in _words(command):
        if assignment := _ASSIGNMENT.fullmatch(word):
            found[assignment[1]], option = assignment[2], None
        elif flag := _OPTION.fullmatch(word):
            found[option := flag[1]] = ""
        elif _OPERATOR.fullmatch(word):
            option = None
        elif option:
            found[option] = f"{found[option]} {word}".lstrip()
            option = None if word.endswith((".py", ".sh")) else option
        else:
            is_output = before == "tee" or ">" in before
            found[f"{'>' if is_output else '#'}{place}"], place = word, place + 1
        before = word
    return found


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(re.sub(r"\\\n|\d>&\d", " ", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:  # An unclosed quote, as in a here-document.
        return command.split()


def _shown(name: str, value: str) -> str:
    if name[0] in "#>":
        return value
    return f"{name}={value}" if value else f"--{name}"
