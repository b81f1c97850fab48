"""Finds the numbers that a draft asserts, in Markdown or LaTeX, English or Chinese."""

import re
import unicodedata
from enum import Enum
from typing import NamedTuple

from core.research import numbers


class Unit(Enum):
    """Each with the pattern that follows a number in it."""

    PERCENT = r"%|per ?cent\b"
    POINTS = r"(?:percentage[ -])?points?\b|pp\b|个?百分点"
    TIMES = r"(?:×|x\b)(?! ?\d)|times\b|倍"
    SEEDS = r"(?:random )?seeds\b|个(?:随机)?种子"
    PLAIN = ""


_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "million": 1e6, "B": 1e9, "万": 1e4, "亿": 1e8}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_POWER = r"10 ?\^ ?[{(]?([-+]?\d{1,3})[})]?"
# Applied in order, these leave one way to write each number.
_PLAIN_FORMS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"−|\\textminus(?:\{\})? ?|(?<![\d%] )(?<![\w%$])–(?=[\d.])|(?<=[\u4e00-\u9fff])–", "-"),
        (r"(?<=\d)(?:\{,\}|\\,)(?=\d{3}(?!\d))", ","),
        (r"\\(?:text|math)(?:bf|it|rm)\{([^{}]*)\}|\*\*|\$|\\[,;!]|\\(?=%)", r"\1"),
        (r"\{?\\(?:times|cdot)(?![a-z])\}?", "×"),
        (r"\\pm(?![a-z])|\+/?-", "±"),
        (r"(\\[a-zA-Z]+)(?=[-+.\d])", r"\1 "),
        (rf"(?<=\d) ?[×x*·] ?{_POWER}", r"e\1"),
        (rf"(?<![\d.]){_POWER}", r"1e\1"),
        (r"(?<=[\d%])(?:-{1,3}|\+)(?=[\d.])|(?<=\d) --+ ?|---", "–"),
        (r"百分之([\d.]+)", r"\1%"),
        (r"(?<=\d) %", "%"),
    )
]
_NOT_PROSE = re.compile(
    r"^(```|~~~).*?^\1|<!--.*?-->|\]\([^)\n]*\)|https?://\S+|`[^`\n]*[A-Za-z]{2}[^`\n]*`"
    r"|^#+ *(?:\d+\.? *)?(?:references|bibliography|参考文献)\s*$.*?(?=^#|\Z)"
    r"|\\begin\{thebibliography\}.*?\\end\{thebibliography\}"
    r"|\\(?:cite|ref|eqref|label|include|usepackage|documentclass|[vh]space)\w*(?:\[[^]]*\])*\{[^}]*\}"
    r"|[\d.]+ ?\\(?:line|text|column)width|^#+ *(?!0\.\d)[\d.]+(?![\d.%])"
    r"|^ *%[^\n]*|[\d.]+(?:pt|em|ex|cm|mm|in)(?=[]}])|\\(?:cmidrule|cline)[(a-z)]*\{[^}]*\}"
    r"|^ *\d+[.)] |\[\d+(?:[,–-] ?\d+)*\]"
    r"|(?:\b(?:fig|sec|eq)s?\.?|\b(?:figure|table|section|equation|appendix|python|pytorch|cuda)s?"
    r"|[图表§])[ ~]?\(?(?!0\.\d)\d[\d.]*(?![\d.%])"
    r"|\b\d{4}\.\d{4,5}(?:v\d+)?\b|\b10\.\d{4,}/\S+|\b\d+(?:\.\d+){2,}"
    r"|(?<![\d.])(?:19|20)\d\d(?![\d%]|\.\d| ?(?:m?s|[MG]i?B|steps|tokens|samples)\b)"
    r"|(?<![\d.])9[059] ?%[ ~]?(?:的)?(?=CI\b|confidence|interval|置信|区间)"
    r"|\bp ?[<>] ?0?\.0(?:5|1|01)\b|(?<![\d.])[A-Za-z]+-\d[\w.]*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_UNITS = "|".join(f"(?P<{unit.name}>{unit.value})" for unit in Unit if unit.value)
_NUMBER = re.compile(
    rf"(?<![A-Za-z0-9_.])(?P<sign>[-+]?)(?P<digits>{numbers.DIGITS})"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})(?![A-Za-z])|[ ~]?(?:{_UNITS}))?"
)


class Known(NamedTuple):
    """A number on record."""

    value: float
    unit: Unit
    is_change: bool = False  # Then prose may give its sign in words, as in "falls by 0.3".


class Written(NamedTuple):
    """A number in prose."""

    text: str
    value: float
    slack: float  # Half of its last digit.
    unit: Unit
    context: str

    def states(self, known: Known) -> bool:
        is_unsigned = known.is_change and self.text[0] not in "+-"
        value = abs(known.value) if is_unsigned else known.value
        return abs(value - self.value) <= self.slack and self._may_be_in(known.unit)

    def _may_be_in(self, unit: Unit) -> bool:
        """A table gives the unit in its heading, so a bare number may be in one."""
        if self.unit != Unit.PLAIN or unit == Unit.PLAIN:
            return unit == self.unit
        return unit == Unit.SEEDS if self.text.isdecimal() else unit != Unit.SEEDS


def numbers_in(text: str) -> list[Written]:
    """Leaves out numbering, citations, years, names such as CIFAR-10, and counts up to ten."""
    text = re.sub("[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda match: f"^{match[0].translate(_RAISED)}", text)
    text = unicodedata.normalize("NFKC", text.replace("，", "， "))
    for pattern, plain in _PLAIN_FORMS:
        text = pattern.sub(plain, text)
    found = []
    for match in _NUMBER.finditer(_NOT_PROSE.sub(lambda match: " " * len(match[0]), text)):
        digits, scale = match["digits"].replace(",", ""), _SCALES.get(match["scale"], 1)
        unit = Unit.__members__.get(match.lastgroup or "", Unit.PLAIN)
        if match[0].isdecimal() and float(digits) <= 10:
            continue
        context = " ".join(text[max(0, match.start() - 30) : match.end() + 20].split())
        value = float(match["sign"] + digits) * scale
        found.append(Written(match[0], value, numbers.slack(digits) * scale, unit, context))
    return found
