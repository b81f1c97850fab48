import pytest

from core.errors import Refusal
from gateway.commands.arguments import take_options, take_yes


@pytest.mark.parametrize(
    ("typed", "rest", "values"),
    [
        ("Fit it --dir ~/a --on gpu1", "Fit it", {"dir": "~/a", "on": "gpu1"}),
        ("—Dir=~/a Try --on-policy --lr 1", "Try --on-policy --lr 1", {"dir": "~/a"}),
        ("--dir “~/Mei’s work”，复现", "，复现", {"dir": "~/Mei’s work"}),
        ("--dir '~/a --on b'", "", {"dir": "~/a --on b"}),
    ],
)
def test_options_as_people_type_them(typed, rest, values):
    assert take_options(typed, ["dir", "on"]) == (rest, values)


@pytest.mark.parametrize("typed", ["Fit --dir", "Fit --dir=", '--dir ""', "--dir --on gpu1"])
def test_an_option_needs_its_value(typed):
    with pytest.raises(Refusal, match="--dir needs a value"):
        take_options(typed, ["dir", "on"])


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("3 Yes!", ("3", True)),
        ("3确认。", ("3", True)),
        ("y", ("", True)),
        ("3 today", ("3 today", False)),
        ("yes 3", ("yes 3", False)),
    ],
)
def test_a_closing_yes(typed, expected):
    assert take_yes(typed) == expected


async def test_two_numbers_are_not_read_as_one_quest_to_delete(world, ann):
    for _ in range(12):
        await ann.asks("/new", "New quest")
    await ann.asks("/delete 1 2 yes", "You have no quest 1 2")
    await ann.asks("/delete 12 y", "Quest 12 is deleted")
