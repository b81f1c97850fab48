"""An outside agent's failures, in words that say what to do."""

import re

from core.acp.programs import Program
from core.agents.models import Transient
from core.agents.models.errors import KEPT
from core.language import Phrase, Text, duration
from core.quests.journal import Obstacle
from core.quests.quests import Reason
from core.secrets import scrub
from core.text import headline

_AUTH_REQUIRED, _QUOTA_EXCEEDED, _OVERLOADED = -32000, -32003, -32004
_SIGNED_OUT = re.compile(
    r"\b401\b|unauthori[sz]ed|authenticat|not (logged|signed) in|/login|api.?key", re.IGNORECASE
)
_SPENT = re.compile(
    r"(usage|plan|weekly|session|hour) limit|hit your .{0,20}limit|quota|billing|balance|credit\b",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"\b(429|50[0234]|529)\b|overloaded|rate.?limit|connection (error|refused)|disconnected",
    re.IGNORECASE,
)

NOT_INSTALLED = Phrase("{name} is not installed.", "尚未安装 {name}。")
NOT_ON_PATH = Phrase("{command} is not on the gateway's PATH.", "网关的 PATH 中没有 {command}。")
INSTALL = Phrase(
    "Run “{command}” on the gateway's machine, then /resume.",
    "请在网关所在的机器上运行“{command}”，然后发送 /resume。",
)
CHECK_COMMAND = Phrase(
    "Correct agents.programs.{name}.command and restart questgate.",
    "请更正 agents.programs.{name}.command 并重启 questgate。",
)
SIGNED_OUT = Phrase("{name} is not logged in.", "{name} 尚未登录。")
LOG_IN = Phrase(
    "Log it in on the gateway's machine{how}, then /resume.",
    "请在网关所在的机器上登录{how}，然后发送 /resume。",
)
WITH = Phrase(" with “{command}”", "（运行“{command}”）")
SPENT = Phrase("{name} has reached its plan's limit.", "{name} 已达到套餐的用量上限。")
WAIT = Phrase(
    "/resume when the limit resets, or choose another /agent.",
    "额度恢复后发送 /resume，或用 /agent 换一个智能体。",
)
FAILED = Phrase("{name} reported an error.", "{name} 报告了错误。")
NOT_STARTED = Phrase("{name} could not be started.", "无法启动 {name}。")
CRASHED = Phrase("{name} ended unexpectedly (exit {code}).", "{name} 意外退出（退出码 {code}）。")
HUNG = Phrase("{name} stopped responding, so I ended it.", "{name} 没有响应，已将其结束。")
SILENT_FOR = Phrase("It sent nothing for {wait}.", "它已有 {wait}没有任何输出。")
RETRY = Phrase(
    "/resume tries again, and /agent chooses another.", "发送 /resume 重试，或用 /agent 换一个。"
)


class Declined(Exception):
    """The agent answered a request with an error, and is still running."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def needs_login(self) -> bool:
        return self.code == _AUTH_REQUIRED


def classify(program: Program, error: Declined) -> Exception:
    name, message = program.name, str(error)
    cause = headline(scrub(message), 400)
    if not error.needs_login and (error.code == _QUOTA_EXCEEDED or _SPENT.search(message)):
        return _parked(Reason.MODEL, SPENT(name=name), cause, WAIT)
    if error.needs_login or _SIGNED_OUT.search(message):
        how = WITH(command=program.login) if program.login else ""
        return _parked(Reason.MODEL, SIGNED_OUT(name=name), cause, LOG_IN(how=how))
    if error.code == _OVERLOADED or _PASSING.search(message):
        return Transient(f"{name}: {cause}", after=30)  # The agent has been retrying already.
    return _parked(Reason.STUCK, FAILED(name=name), cause, RETRY)


def missing(program: Program) -> Obstacle:
    name, cause = program.name, NOT_ON_PATH(command=program.command[0])
    remedy = INSTALL(command=program.install) if program.install else CHECK_COMMAND(name=name)
    return _parked(Reason.MODEL, NOT_INSTALLED(name=name), cause, remedy)


def cannot_start(program: Program, error: Exception) -> Obstacle:
    return _parked(Reason.STUCK, NOT_STARTED(name=program.name), str(error), RETRY)


def crashed(program: Program, code: int | None, last_words: str) -> Obstacle:
    cause = scrub(last_words).strip()[-500:] or "—"
    return _parked(Reason.STUCK, CRASHED(name=program.name, code=code), cause, RETRY)


def hung(program: Program, seconds: float) -> Obstacle:
    return _parked(Reason.STUCK, HUNG(name=program.name), SILENT_FOR(wait=duration(seconds)), RETRY)


def _parked(reason: Reason, problem: Phrase, cause: Text, remedy: Phrase) -> Obstacle:
    return Obstacle(reason, KEPT(problem=problem, cause=cause, remedy=remedy))
