"""The last step: pairing the owner's accounts, and sending a test message through the outbox."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence

from core.errors import Refusal
from core.files.home import Home
from core.messaging.deliveries import DeliveryState
from core.text.language import Phrase, Text, join, say
from core.upkeep import checkup, pairing
from gateway.cli import client
from gateway.cli.terminal import language, progress, show
from gateway.doctor import database, running
from gateway.doctor.findings import with_timeout
from gateway.platforms.registry import checked_connector, connector_class
from gateway.settings import Settings
from gateway.setup.dialogue import Dialogue, heading, show_success

SERVE = (sys.executable, "-P", "-m", "questgate", "serve")
START_SECONDS = 90
WAIT_SECONDS, SCRIPT_WAIT_SECONDS = 300, 20
PAUSE = 0.05

HEADING = Phrase("3/3  Reach your phone", "3/3  连接手机")
STARTING = Phrase("Starting the gateway…", "正在启动网关…")
NO_START = Phrase("The gateway did not start.\n{log}", "网关未能启动。\n{log}")
OUTDATED = Phrase(
    "The gateway is still running on the earlier settings. Restart it; jobs and quests carry on.",
    "网关仍在使用之前的设置。请重启它，作业和任务不受影响。",
)
RESTARTED = Phrase("Have you restarted or stopped it?", "已经重启或停止网关了吗？")
CODE = Phrase("The code that it answers with (Enter skips)", "它回复的配对码（回车跳过）")
YOUR_OWN = Phrase(
    "Is that account your own? It then gets full control of this machine.",
    "这是你自己的账号吗？如果是，它将获得本机的全部权限。",
)
THEIR_NAME = Phrase("Their name", "对方的名字")
PAIR_LATER = Phrase(
    "To pair {name} later, write to the bot and run the `questgate pair` that it answers with.",
    "以后要配对 {name}，给机器人发消息并执行它回复的 `questgate pair` 命令即可。",
)
TEST = Phrase(
    "questgate is set up, and this is its test message. "
    "/run starts a job that I watch, and /attach finds one that is already running.",
    "questgate 已设置完成，这是一条测试消息。"
    "用 /run 启动作业，或用 /attach 接管已在运行的作业，我来盯着。",
)
SENDING = Phrase(
    "Sending a test message… (Ctrl-C stops waiting)", "正在发送测试消息…（Ctrl-C 结束等待）"
)
SENT = Phrase("{name} has delivered the test message.", "测试消息已通过 {name} 发出。")
NOT_YET = Phrase("{name} has not delivered it yet: {reason}", "{name} 尚未发出：{reason}")
NOT_SENT = Phrase(
    "{name} did not confirm the test message: {reason}", "{name} 未能确认测试消息：{reason}"
)


def reach(dialogue: Dialogue, home: Home, chosen: Settings, codes: Sequence[str]) -> None:
    heading(HEADING)
    while running.connectors() is not None and running.is_outdated(home):
        show(OUTDATED, "yellow")
        if not dialogue.asks or not dialogue.confirm(RESTARTED, True):
            return
    with _gateway():
        for code in codes:
            _pair(code, owner=True)
        for name, table in chosen.connectors.items():
            if setup := connector_class(name).setup():
                check = setup.check_from_outside(checked_connector(name, table))
                try:
                    asyncio.run(with_timeout(check, f"connectors.{name}"))
                except Refusal as refusal:
                    dialogue.complain(refusal)
            _ask_to_pair(dialogue, home, name)
        if names := [name for name in chosen.connectors if name in _paired(home)]:
            _send_test(dialogue, home, names)


@contextlib.contextmanager
def _gateway() -> Iterator[None]:
    """The one that is running, or else one of our own for as long as it is needed."""
    if running.connectors() is not None:
        yield
        return
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        # In a group of its own, so that Ctrl-C can end a wait without ending the gateway.
        process = subprocess.Popen(
            SERVE, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log, process_group=0
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            with progress(STARTING):
                while not _answers():
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise Refusal(NO_START(log=log.read()[-2000:].strip()))
                    time.sleep(PAUSE)
            yield
        finally:
            process.terminate()
            process.wait()


def _answers() -> bool:
    with contextlib.suppress(client.Unanswered):
        return running.connectors() is not None
    return False


def _ask_to_pair(dialogue: Dialogue, home: Home, name: str) -> None:
    """The code goes to the phone and is typed here, so writing first gains a stranger nothing."""
    if dialogue.asks and name not in _paired(home):
        show(_first_words(name))
        while name not in _paired(home) and (typed := dialogue.ask(CODE, optional=True)):
            try:
                _pair(typed, **_whose(dialogue, home))
            except Refusal as refusal:
                dialogue.complain(refusal)
    if name not in _paired(home):
        show(PAIR_LATER(name=name), "yellow")


def _whose(dialogue: Dialogue, home: Home) -> dict[str, object]:
    """A later platform may be for the lab, and its first code a labmate's."""
    with database.open_database(home) as tx:
        is_first = pairing.is_the_very_first(tx)
    if is_first or dialogue.confirm(YOUR_OWN, False):
        return {"owner": True}
    return {"name": dialogue.ask(THEIR_NAME)}


def _pair(typed: str, **whose: object) -> None:
    code = typed.rpartition("pair ")[2]  # People paste the whole command.
    show_success(client.call("POST", "/api/pair", {"code": code, **whose})["result"])


def _paired(home: Home) -> frozenset[str]:
    with database.open_database(home) as tx:
        return database.paired(tx)


def _first_words(name: str) -> Text:
    setup = connector_class(name).setup()
    return setup.first_words if setup else name


def _send_test(dialogue: Dialogue, home: Home, names: Sequence[str]) -> None:
    push = client.call("POST", "/api/notify", {"text": say(TEST, language())})["push"]
    deadline = time.monotonic() + (WAIT_SECONDS if dialogue.asks else SCRIPT_WAIT_SECONDS)
    waiting: dict[str, str | None] = dict.fromkeys(names)  # With the reason that was shown.
    with contextlib.suppress(KeyboardInterrupt):
        while waiting and time.monotonic() < deadline:
            with progress(SENDING):
                news = _next_news(home, push, waiting, deadline)
            for name, state, reason in news:
                waiting[name] = reason
                if state in (DeliveryState.PENDING, DeliveryState.HELD):
                    advice = _first_words(name) if state == DeliveryState.HELD else None
                    show(join([NOT_YET(name=name, reason=reason), advice]), "yellow")
                    if state == DeliveryState.PENDING or dialogue.asks:
                        continue
                elif state in (DeliveryState.SENT, DeliveryState.FOLDED):  # A digest took it along.
                    show_success(SENT(name=name))
                else:
                    dialogue.complain(Refusal(NOT_SENT(name=name, reason=reason)))
                del waiting[name]
    for name, reason in waiting.items():
        dialogue.complain(Refusal(NOT_YET(name=name, reason=reason or "…")))


def _next_news(
    home: Home, push: int, shown: dict[str, str | None], deadline: float
) -> list[checkup.DeliveryOutcome]:
    for _ in client.events("/api/events"):
        with database.open_database(home) as tx:
            fates = {fate.connector: fate for fate in checkup.outcomes(tx, push)}
        news = [
            fate
            for name, fate in fates.items()
            if name in shown
            and (
                fate.state not in (DeliveryState.PENDING, DeliveryState.HELD)
                or fate.reason not in (None, shown[name])
            )
        ]
        if news or time.monotonic() > deadline:
            return news
    return []
