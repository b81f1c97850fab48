"""This machine's GPUs, as NVIDIA's driver reports them."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import psutil

from core.errors import Refusal
from core.jobs.settings import JobSettings
from core.text.language import Phrase

PATIENCE_SECONDS = 0.5
IDLE_BYTES = 2 << 30  # The driver reserves some of each card for itself.

NONE_FOUND = Phrase(
    "No NVIDIA GPU was found on this machine. To use others, list them in config.toml: "
    "[jobs] gpus = [0, 1]",
    "这台机器上没有找到 NVIDIA 显卡。其他显卡请在 config.toml 中列出：[jobs] gpus = [0, 1]",
)
TOO_FEW = Phrase(
    "That needs {asked} GPUs, and this machine has {count} for jobs.",
    "需要 {asked} 张显卡，而这台机器可供作业使用的只有 {count} 张。",
)

_thread = ThreadPoolExecutor(1, "gpus")  # A driver that hangs holds up this thread alone.


class Card(NamedTuple):
    """All but its number are unknown without a driver."""

    number: str
    model: str | None = None
    percent: int | None = None
    used: int | None = None  # Bytes, like `total`.
    total: int | None = None
    pids: tuple[int, ...] = ()  # Of the programs that compute on it.
    has_display: bool = False

    @property
    def is_in_use(self) -> bool:
        """In a container the driver lists no process of others', and only memory shows them."""
        return bool(self.pids) or (not self.has_display and (self.used or 0) > IDLE_BYTES)

    def lineage(self) -> set[int]:
        """Its processes and their ancestors, among which is the supervisor of any job on it."""
        pids = set(self.pids)
        for pid in self.pids:
            with contextlib.suppress(psutil.Error):
                pids |= {parent.pid for parent in psutil.Process(pid).parents()}
        return pids


def read(settings: JobSettings) -> Future[list[Card]]:
    """The cards that jobs may have."""
    return _thread.submit(_read, settings.gpus)


def shortage(asked: int, count: int) -> Phrase | None:
    if asked <= count:
        return None
    return TOO_FEW(asked=asked, count=count) if count else NONE_FOUND


def check(settings: JobSettings, asked: int) -> None:
    """Refuse a job that could never start. If the driver is slow, the queue says so later."""
    with contextlib.suppress(TimeoutError):
        cards = read(settings).result(PATIENCE_SECONDS) if settings.gpus is None else settings.gpus
        if problem := shortage(asked, len(cards)):
            raise Refusal(problem)


def _read(chosen: tuple[int, ...] | None) -> list[Card]:
    import pynvml

    def ask(question: Callable[..., Any], *subject: object) -> Any:
        """Many cards leave some questions unanswered."""
        with contextlib.suppress(pynvml.NVMLError):
            return question(*subject)

    def card(number: int) -> Card | None:
        if (handle := ask(pynvml.nvmlDeviceGetHandleByIndex, number)) is None:
            return None
        memory = ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
        use = ask(pynvml.nvmlDeviceGetUtilizationRates, handle)
        programs = ask(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or ()
        return Card(
            str(number),
            ask(pynvml.nvmlDeviceGetName, handle),
            use and use.gpu,
            memory and memory.used,
            memory and memory.total,
            tuple(each.pid for each in programs),
            bool(ask(pynvml.nvmlDeviceGetGraphicsRunningProcesses, handle)),
        )

    if (count := ask(pynvml.nvmlDeviceGetCount)) is None:
        ask(pynvml.nvmlInit)  # It can take seconds, so it is done once and never shut down.
        count = ask(pynvml.nvmlDeviceGetCount) or 0
    if chosen is None:
        return list(filter(None, map(card, range(count))))
    return [card(number) or Card(str(number)) for number in chosen]
