import ast
from pathlib import Path
from string import Formatter

import pytest

from core.text.language import Phrase, advised, join, say, say_slashless
from core.text.numerals import parse_number

ROOT = Path(__file__).parents[1]


def test_both_languages_of_every_phrase_have_the_same_placeholders():
    def placeholders(node):
        return {name for _, name, _, _ in Formatter().parse(node.value) if name}

    phrases = [
        node.args
        for package in ("core", "connectors", "gateway", "prompts")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Phrase"
        if all(isinstance(argument, ast.Constant) for argument in node.args)
    ]
    assert len(phrases) > 100
    assert [en.value for en, zh in phrases if placeholders(en) != placeholders(zh)] == []


def test_only_our_own_commands_lose_their_slash():
    ours = Phrase(
        "{what}: /log {id} (or /{name}), a/b in /v1", "{what}：发送/log {id}（或 /{name}）"
    )
    filled = ours(what="df /run", id=1, name="plot")
    text = join([filled, "/kill", advised("/attach /log")], " ")
    assert say(text, "en") == "df /run: /log 1 (or /plot), a/b in /v1 /kill /attach /log"
    assert say_slashless(text, "en") == "df /run: !log 1 (or !plot), a/b in /v1 /kill !attach /log"
    assert say_slashless(filled, "zh") == "df /run：发送!log 1（或 !plot）"


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        ("25", 25),
        ("２５", 25),
        ("十", 10),
        ("二十五", 25),
        ("二五", 25),
        ("一百二", 120),
        ("一百零二", 102),
        ("", None),
        ("²", None),
        ("1" * 30, None),
    ],
)
def test_numbers_as_people_type_and_say_them(typed, number):
    assert parse_number(typed) == number
