"""Questions and answers, on a terminal, through a pipe, or with nobody there."""

import asyncio
import getpass
import sys
import unicodedata
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from connectors.setup import Unreachable
from core.errors import Refusal
from core.text import storable
from core.text.language import Phrase, Text, join
from gateway.cli.terminal import CHECKING, progress, said, show

ENDED = Phrase(
    "The input ended before the last question. What was saved is kept. For a script, add --yes.",
    "问题还没答完，输入就结束了。已保存的设置不受影响。在脚本中请加上 --yes。",
)
NEEDED = Phrase("With --yes, give {flag}.", "使用 --yes 时，请提供 {flag}。")
HIDDEN = Phrase("{question} (hidden as you paste)", "{question}（输入不会显示）")
KEEP = Phrase("Enter keeps the last one", "回车沿用上次的值")
CHOICE = Phrase("Your choice", "请选择")
CHOICES = Phrase("Your choice, or several such as 1 3", "请选择，可多选，如 1 3")
NOT_OFFERED = Phrase("Type a number from the list.", "请输入列表中的编号。")
AFTER_FAILURE = {
    "again": Phrase("Try again", "重试"),
    "proxy": Phrase("Try through a proxy", "通过代理重试"),
    "save": Phrase("Save it anyway", "仍然保存"),
    "skip": Phrase("Skip this for now", "暂时跳过"),
}
PROXY = Phrase("Proxy, such as http://127.0.0.1:7890", "代理地址，例如 http://127.0.0.1:7890")
_YES, _NO = ("y", "yes", "是", "好"), ("n", "no", "否", "不")


@dataclass(frozen=True)
class Dialogue:
    asks: bool  # Otherwise every default is taken, and the first failure ends the run.
    checks: bool

    def ask(
        self,
        question: Text,
        default: str = "",
        *,
        flag: str = "",
        secret: bool = False,
        optional: bool = False,
    ) -> str:
        """`flag` is how a script would answer."""
        shown = f" [{said(KEEP if secret else default)}]" if default else ""
        hidden = secret and sys.stdin.isatty()
        prompt = f"{said(HIDDEN(question=question) if hidden else question)}{shown}: "
        while True:
            answer = (_read(prompt, hidden) if self.asks else "") or default
            if answer or optional:
                return answer
            if not self.asks:
                raise Refusal(NEEDED(flag=flag))

    def confirm(self, question: Text, default: bool) -> bool:
        while self.asks and (typed := _read(f"{said(question)} [{'Y/n' if default else 'y/N'}]: ")):
            if (answer := _plain(typed)) in _YES + _NO:
                return answer in _YES
        return default

    def choose(self, options: Mapping[str, Text], default: str, several: bool = False) -> list[str]:
        """The keys of those that were picked, by number or by key."""
        if not self.asks:
            return [default]
        numbered = {str(number): key for number, key in enumerate(options, 1)}
        for number, key in numbered.items():
            show(join([f"  {number:>2}.", options[key]], " "))
        while True:
            typed = self.ask(CHOICES if several else CHOICE, str([*options].index(default) + 1))
            picked = list(dict.fromkeys(numbered.get(word, word) for word in _plain(typed).split()))
            if picked and set(picked) <= set(options) and (several or len(picked) == 1):
                return picked
            show(NOT_OFFERED, "yellow")

    def check(self, trial: Callable[[], Coroutine[Any, Any, Text]]) -> None:
        if self.checks:
            with progress(CHECKING):
                verdict = asyncio.run(trial())
            show_success(verdict)

    def complain(self, refusal: Refusal) -> None:
        if not self.asks or refusal.text is ENDED:
            raise refusal
        show(join(["✗", refusal.text], " "), "red")


def ask_until_valid(
    dialogue: Dialogue,
    check: Callable[[], None],
    ask: Callable[[], None] = lambda: None,
    validate: Callable[[], object] = lambda: None,
    changes: dict[str, Any] | None = None,
) -> bool:
    """Have `ask` fill in `changes` until they pass. Returns whether they are to be saved."""
    step = "again"
    while step in ("again", "proxy"):
        offered = ["again", "skip"]  # What is malformed is never saved.
        try:
            if step == "proxy" and changes is not None:
                changes["proxy"] = dialogue.ask(PROXY, optional=True) or None
            else:
                ask()
            validate()
            offered.insert(1, "save")
            check()
            return True
        except Refusal as refusal:
            dialogue.complain(refusal)
            if changes is not None and (isinstance(refusal, Unreachable) or changes.get("proxy")):
                offered.insert(1, "proxy")
            (step,) = dialogue.choose({key: AFTER_FAILURE[key] for key in offered}, "again")
    return step == "save"


def heading(text: Text) -> None:
    show()
    show(text, bold=True)


def show_success(text: Text) -> None:
    show(join(["✓", text], " "), "green")


def _read(prompt: str, hidden: bool = False) -> str:
    try:
        typed = getpass.getpass(prompt) if hidden else input(prompt)
    except EOFError:
        raise Refusal(ENDED) from None
    if not sys.stdin.isatty():
        print()
    # What is copied from a page or a file often brings its quotes, or invisible marks.
    visible = "".join(each for each in storable(typed) if unicodedata.category(each) != "Cf")
    return visible.strip().strip("\"'“”‘’")


def _plain(typed: str) -> str:
    """Lower case, with full-width characters as ASCII and punctuation as spaces."""
    return (
        unicodedata.normalize("NFKC", typed)
        .lower()
        .translate(str.maketrans(",、。.", "    "))
        .strip()
    )
