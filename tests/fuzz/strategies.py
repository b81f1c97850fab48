"""Text that parsers trip over, and sound JSON with a few of its parts spoilt."""

import copy
import functools
import hashlib

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

# Unlike one letter repeated, PostgreSQL cannot compress it to fit an index.
LONG = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(150))
DEEP = functools.reduce(lambda inner, _: [inner], range(300), [])
GONE = "(left out)"
ODD = [
    *(GONE, None, True, False, 0, -1, 1.5, 2**31, 2**70, float("nan"), float("inf")),
    *("", " ", "a\0b", "\ud83d", "😀汉", "²", LONG, [], [None], ["a"], {}, {"a\0": "\ud83d"}, DEEP),
]


def made_of(*pieces, most=12):
    """Text of these pieces, with anything at all between them."""
    other = st.text(st.characters(exclude_categories=["Cs"]), max_size=4)
    piece = st.one_of(*[st.sampled_from(pieces)] * 4, other)
    return st.lists(piece, max_size=most).map("".join)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list) and value is not DEEP:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def replaced(value, path, odd):
    if not path:
        return odd
    value, key = copy.copy(value), path[0]
    if len(path) == 1 and odd is GONE:
        del value[key]
    else:
        value[key] = replaced(value[key], path[1:], odd)
    return value


@st.composite
def spoilt(draw, *samples):
    value = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 3))):
        path = draw(st.sampled_from(list(places(value))[1:] or [()]))
        value = replaced(value, path, draw(st.sampled_from(ODD)))
    return value


def examples(strategy, times=1):
    """A list of them, for a test that feeds one running gateway and so cannot start afresh."""
    found = []

    @settings(max_examples=settings().max_examples * times, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found
