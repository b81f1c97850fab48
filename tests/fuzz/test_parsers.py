"""Files and text from outside: each parser gives a result or a refusal, and gives it quickly."""

import contextlib
import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from connectors import entities as telegram
from connectors.lingzhu import formatting as lingzhu
from connectors.lingzhu import speech
from connectors.qq import formatting as qq
from connectors.slack import blocks, composer
from connectors.weixin import formatting as weixin
from core.council import handovers
from core.errors import Refusal
from core.files import front_matter
from core.files.boundary import safe_name
from core.jobs import logs, typography
from core.messaging import markdown
from core.messaging.messages import Part
from core.messaging.splitting import split_text, units
from core.text.numerals import parse_number
from core.watch import rules, timers
from core.watch.log_text import WIDEST_LINE
from tests.fuzz.strategies import made_of
from tests.watch.reader import LineReader

MARKDOWN = [*"*_`~[]()<>|#$&!\\ \n\t-=1a汉😀", "```", "**", "~~", "__", "\n\n", "http://a.b", "1. "]
YAML = [
    *"\n :-[]{},\"'#|>?!%@",
    "a",
    ": ",
    "\n  ",
    "\n- ",
    "&x ",
    "*x",
    "<<",
    "---",
    "\\ud83d",
    "\\0",
]
LOG = [
    *" /[]<:,=|%\t.-+01e²٣━•",
    *("loss", "loss: ", "step ", "epoch ", "eta ", "acc=", "it/s", "nan", "inf", "1e999", "1e308"),
    *("9" * 400, "5/10", " [00:01<00:02", "__DS_PROGRESS__ ", '{"loss":', '"total":', "}", "true"),
    *("Traceback (most recent call last):", "Error: ", "total_timesteps", "grad_norm ", "all"),
]


@given(made_of(*YAML, most=20))
@example("a: &x [*x]")
@example("a: " + "[" * 49_000)
@example("a:\n" + "- " * 24_000)
@example(
    "a: &a [b]\n"
    + "".join(f"a{n}: &a{n} [*a{n - 1 or ''}, *a{n - 1 or ''}]\n" for n in range(1, 24))
)
@example('a: "\\0"')
def test_front_matter_is_refused_or_can_be_shown_and_saved(head):
    with contextlib.suppress(Refusal):
        fields, body = front_matter.split(f"---\n{head}\n---\nBody")
        assert body.endswith("Body")
        assert len(str(fields)) < 100 * len(head) + 100
        assert "\0" not in "".join(map(str, fields.values()))
        front_matter.join(fields, body).encode()


@given(st.dictionaries(st.sampled_from(["title", "id"]), made_of(*YAML, "\xa0", "\x85")))
@example({"title": "a: b: c"})
def test_front_matter_that_we_write_is_read_back(fields):
    fields = {key: " ".join(value.replace("\0", "").split()) for key, value in fields.items()}
    assert front_matter.split(front_matter.join(fields, "Body")) == (fields, "Body")


@given(st.lists(made_of(*LOG), max_size=12))
@example(['{"a":' * 300])
@example(['__DS_PROGRESS__ {"a":' + "[" * 1500])
@example(['{"loss":' + "9" * 400 + "}"])
def test_any_log_is_read_and_its_reading_kept(printed):
    reading = LineReader()
    for now, line in enumerate(printed * 2):
        reading.feed(line[:WIDEST_LINE], now)
        reading.pace.estimate()
    assert LineReader.decode(reading.encode()).latest() == reading.latest()


@given(made_of(*MARKDOWN, most=40), st.integers(40, 200))
def test_any_markdown_fits_every_platform(text, limit):
    for part in telegram.split(telegram.formatted("#1 Label", text, markdown=True), limit):
        assert units(part.text) <= limit
        assert all(span["offset"] + span["length"] <= units(part.text) for span in part.spans)
    for form in (text, weixin.readable(text), markdown.plain(text), lingzhu.speakable(text)):
        assert all(units(piece) <= limit for piece in split_text(form, limit, markdown=True))


@given(made_of(*"0９²٣零十百千两号第 ,。", *"hmsd:T-+.", "绑定", "回答", "2030", "我现在的任务是"))
def test_numbers_times_and_speech(text):
    assert 0 <= (parse_number(text) or 0) < 2**31
    meaning = speech.understand(text)
    assert meaning.text.startswith(("/", "／")) or meaning.intent != speech.Intent.COMMAND
    with contextlib.suppress(Refusal):
        assert timers.moment(text, 1.8e9) >= 1.8e9
    with contextlib.suppress(Refusal):
        assert rules.parse(text).keywords


@given(made_of(*"./\\ \0-汉😀", "..", "a" * 300, "汉" * 100))
def test_any_name_becomes_one_file_name(name):
    safe = safe_name(name)
    assert 0 < len(safe.encode()) <= 240 and "/" not in safe and safe.strip(".")


@given(made_of(*'{}[]":,\\ \n1', '{"a":', "</think>", "\\u12", "\\beta"))
@example('{"a":' * 5000)
@example('{"a":' + "1" * 5000 + "}")
def test_a_council_member_gives_an_object_or_is_told_why_not(text):
    with contextlib.suppress(handovers.BadHandover):
        assert isinstance(handovers.object_in(text), dict)


def read_log(text):
    reading = LineReader()
    for start in range(0, len(text) // 4, WIDEST_LINE):
        reading.feed(text[start : start + WIDEST_LINE - 1] + "x", 0)


EMOJI = [{"type": "emoji", "name": "a", "unicode": "1f170"}]
PARSERS = {
    "plain": markdown.plain,
    "is_literal": markdown.is_literal,
    "split": lambda text: split_text(text, 2000, markdown=True),
    "telegram": lambda text: telegram.formatted("", text, markdown=True),
    "weixin": weixin.readable,
    "qq": lambda text: qq.defused(text[:4000]),  # It only ever gets one part.
    "to slack": lambda text: blocks.content(Part(f"https://a{text}")),
    "from slack": lambda text: composer.with_slash(composer.typed(text, EMOJI).text),
    "shell command": typography.restore,
    "speech": speech.understand,
    "front matter": lambda text: front_matter.split(f"---\na: {text}\n---\n"),
    "terminal": lambda text: logs.clip(logs.visible(text.encode())),
    "log": read_log,
    "council": handovers.object_in,
}
STARTS = ["", "```\n", "*a", "__", "回答"]
RUNS = [
    *" \n1a_*`[|>.&",
    "~~a ",
    "```a\n",
    "[a](",
    "1*",
    ":a:",
    " –la",
    "a: ",
    "`a` 1*1 ",
    "\x1b[",
    ",\n",
    "\n ",
]


@pytest.mark.parametrize("name", PARSERS)
def test_no_text_makes_a_parser_crawl(name):
    """A pattern that backtracks takes many seconds on these, and one that does not a hundredth."""
    slow = []
    for start in STARTS:
        for run in RUNS:
            began = time.thread_time()
            with contextlib.suppress(Refusal, handovers.BadHandover):
                PARSERS[name](start + run * (30_000 // len(run)) + "!x")
            if (took := time.thread_time() - began) > 1:
                slow.append((start, run, round(took, 1)))
    assert slow == []
