"""Sentences that people read, each declared once in English and Chinese."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, get_args

Language = Literal["en", "zh"]
ENGLISH_NAMES = {"en": "English", "zh": "Chinese"}  # As a model is told them.

_HAN = re.compile(r"[\u4e00-\u9fff]+")
# Code, quotations, addresses, paths, file names, options and a command's name are in no language.
_CITED = re.compile(
    r"""```.*?```|`[^`]*`|"[^"]*"|“[^“”]*”|「[^「」]*」|《[^《》]*》|(?<!\S)--?[a-z][\w-]*"""
    r"|^/[a-z]+|(?<!\S)[!-~]*/[!-~]\S*|(?<![\w-])[\w-]++\.[a-z]+",
    re.DOTALL,
)
_CHINESE_GRAMMAR = re.compile("[的了吗呢吧请帮我你把是在怎么这那，。？！：]|一下")
_ENGLISH_WORD = re.compile(r"(?<![!-&*-~])[A-Za-z][a-z]*(?![A-Za-z0-9_=])")
_ENGLISH_GRAMMAR = re.compile(
    "an?|the|is|are|of|to|on|in|for|with|and|what|why|how|does|please|this|that|it|my", re.I
)
_COMMAND_SLASH = re.compile(
    r"(?<![!-'\)-_a-~])/(?=(?:[a-z]++|\{\w+\})(?![0-9A-Z_/]|\.[a-z]))|(?<![\w}])/(?=[\u4e00-\u9fff])"
)


@dataclass(frozen=True, slots=True)
class Phrase:
    """Our own words. Anyone else's come in as values, or through `join` or `verbatim`."""

    en: str
    zh: str
    # Once other words are mixed in, our commands can no longer be told from their paths.
    slashless: tuple[str, str] | None = field(default=None, compare=False, repr=False)

    def __call__(self, **values: object) -> "Phrase":
        """Fill the placeholders. A value may itself be a phrase."""
        return compose(
            lambda said: said(self).format_map(
                {k: said(v) if isinstance(v, Phrase) else v for k, v in values.items()}
            )
        )


Text = str | Phrase


def say(text: Text, language: Language) -> str:
    if isinstance(text, str):
        return text
    return text.zh if language == "zh" else text.en


def say_slashless(text: Text, language: Language) -> str:
    """With `!` for the `/` of each command in our own words, where a platform keeps `/`."""
    if isinstance(text, str):
        return text
    if text.slashless:
        return text.slashless[language == "zh"]
    words = say(text, language)
    return _COMMAND_SLASH.sub("!", words) if "/" in words else words


_FORMS: list[Callable[[Text], str]] = [
    partial(form, language=language)
    for form in (say, say_slashless)
    for language in get_args(Language)
]


def compose(write: Callable[[Callable[[Text], str]], str]) -> Phrase:
    """A phrase that is made from others. `write` gets the means to say them, in each form."""
    en, zh, slashless_en, slashless_zh = map(write, _FORMS)
    return Phrase(en, zh, (slashless_en, slashless_zh))


def verbatim(en: str, zh: str) -> Phrase:
    return Phrase(en, zh, (en, zh))


def advised(command: str) -> Phrase:
    """A command for a person to type, whose argument may be anything."""
    return Phrase(command, command, (f"!{command[1:]}",) * 2)


def join(texts: Iterable[Text | None], separator: str = "\n") -> Phrase:
    """One phrase out of several, leaving out the empty ones."""
    kept = [text for text in texts if text]
    return compose(lambda said: separator.join(map(said, kept)))


def is_chinese(text: str) -> bool:
    """Whether the sentences are Chinese. Each language borrows terms, so grammar counts most."""
    if text.isascii():
        return False
    prose = _CITED.sub(" ", text if len(text) < 2000 else f"{text[:1000]} {text[-1000:]}").strip()
    if not (runs := _HAN.findall(prose)):
        return False
    grammar = len(_CHINESE_GRAMMAR.findall(prose))
    chinese = sum(1 + len(run) // 8 for run in runs) + 2 * grammar + bool(_HAN.match(prose))
    english = sum(2 if _ENGLISH_GRAMMAR.fullmatch(w) else 1 for w in _ENGLISH_WORD.findall(prose))
    # A request that opens in Chinese may go on in English, and a question may follow a long error.
    asking = runs if "\n" in prose else runs[:1] if _HAN.match(prose) else []
    return chinese > english or any(len(_CHINESE_GRAMMAR.findall(run)) > 1 for run in asking)


def duration(seconds: float) -> Phrase:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return Phrase(f"{hours} h {minutes} min", f"{hours} 小时 {minutes} 分")
    if minutes:
        return Phrase(f"{minutes} min", f"{minutes} 分钟")
    return Phrase(f"{seconds} s", f"{seconds} 秒")


def size(count: int) -> str:
    return f"{count / 2**20:.4g} MB" if count >= 2**20 else f"{count / 2**10:.4g} KB"
