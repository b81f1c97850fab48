"""What a question and a persona have in common, in English or Chinese. Pure functions."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from core.council.personas import Persona, folded
from core.council.subjects import FILLER, FILLER_ZH, SUBJECTS
from core.council.translations import is_shipped
from core.text.language import Phrase

KNOWS = Phrase("knows {subject}, and you ask about {words}", "熟悉{subject}，而问题涉及{words}")
MENTIONS = Phrase("its profile covers {words}", "其介绍中提到{words}")

_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"[^\W_{_HAN}]{{2,}}(?:\+\+)?")
_TOKEN = re.compile(rf"[^\W_{_HAN}]+(?:\+\+)?")
_CHINESE = re.compile(f"[{_HAN}]{{2,}}")
_FILLER_ZH = re.compile("|".join(FILLER_ZH.split()))
_MENTION = re.compile(r"[@＠][A-Za-z0-9_-]+")


class Match(NamedTuple):
    terms: int  # How many of the question's terms the persona covers. Its field is one more.
    why: Phrase


def match(persona: Persona, question: str) -> Match | None:
    """A capability that is only claimed counts for nothing here either."""
    question = _MENTION.sub(" ", question)
    labels = [persona.id, persona.name, persona.category_name or "", *persona.tags]
    labels += persona.team.capabilities
    # A shipped line tells how a generalist works, and so names no subject.
    description, text = ("" if is_shipped(it) else it for it in (persona.description, persona.text))
    profile = "\n".join([*labels, description])
    shared = _shared(question, profile)
    # Its text is long, so one word in common may be chance, unless it is a name such as CUDA.
    in_text = _shared(question, text)
    acronyms = {word.casefold() for word in _WORD.findall(text) if word.isupper()}
    shared += [word for word in in_text if len(in_text) > 2 or word.casefold() in acronyms]
    known = _known(profile, text)
    fields = {name: words for name, words in _subjects(question).items() if name in known}
    if fields:
        subject = max(fields, key=lambda name: len(fields[name]))
        why = KNOWS(subject=subject, words=_quoted(fields[subject]))
        return Match(1 + len({*fields[subject], *shared}), why)
    return Match(len(set(shared)), MENTIONS(words=_quoted(shared))) if shared else None


def _stem(word: str) -> str:
    """Enough to make one term of "bake", "bakes" and "baking"."""
    stem = re.sub(r"(?<=\w{3})(?:ies|ing|ed|(?<!s)s)$", "", folded(word))
    return re.sub(r"(?<=\w{3})[ey]$", "", stem)


@cache
def _stems(words: str) -> frozenset[str]:
    return frozenset("_".join(map(_stem, term.split("_"))) for term in words.split())


@lru_cache(maxsize=256)
def _terms(text: str) -> dict[str, str]:
    """Each word that is no filler, as it was written, by its stem."""
    words = {_stem(word): word for word in _WORD.findall(text) if not word.isdecimal()}
    return {stem: word for stem, word in words.items() if stem not in _stems(FILLER)}


@lru_cache(maxsize=256)
def _words_and_pairs(text: str) -> dict[str, str]:
    """As they were written, by their stems."""
    words = list(_TOKEN.finditer(text))
    pairs = ((a, b) for a, b in pairwise(words) if b.start() - a.end() == 1)
    spans = {f"{_stem(a[0])}_{_stem(b[0])}": text[a.start() : b.end()] for a, b in pairs}
    return {_stem(word[0]): word[0] for word in words} | spans


def _found(terms: str, text: str) -> list[str]:
    """The terms of a list that a text has, leaving out any that is only part of another."""
    words = [word for stem, word in _words_and_pairs(text).items() if stem in _stems(terms)]
    words += [term for term in terms.split() if not term.isascii() and term in text]
    return [word for word in words if not any(word in other != word for other in words)]


@lru_cache(maxsize=256)
def _subjects(question: str) -> dict[Phrase, list[str]]:
    found = {name: _found(" ".join(field), question) for name, field in SUBJECTS.items()}
    return {name: words for name, words in found.items() if words}


@lru_cache(maxsize=256)
def _known(profile: str, text: str) -> set[Phrase]:
    """A text may use a field's term in passing, so there it takes two, or the field's name."""
    return {
        name
        for name, field in SUBJECTS.items()
        if _found(" ".join(field), profile)
        or _found(field.names, text)
        or _found(field.terms, text)[1:]
    }


def _shared(question: str, text: str) -> list[str]:
    words = [word for stem, word in _terms(question).items() if stem in _terms(text)]
    pairs = {text[at : at + 2] for at in range(len(text))}
    # Chinese has no spaces, so a term is a stretch in which the text has every pair of characters.
    for run in _CHINESE.findall(_FILLER_ZH.sub(" ", question)):
        marks = "".join("x" if run[at : at + 2] in pairs else " " for at in range(len(run) - 1))
        words += [run[found.start() : found.end() + 1] for found in re.finditer("x+", marks)]
    return list(dict.fromkeys(words))


def _quoted(words: list[str]) -> Phrase:
    quoted = [f"“{word[:40]}”" for word in dict.fromkeys(words)][:3]
    return Phrase(", ".join(quoted), "".join(quoted))
