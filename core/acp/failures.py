"""An outside agent's failures, in words that say what to do."""

import json
import re
import time

from core.acp import reset_time
from core.acp.programs import Program
from core.agents.models import Transient
from core.agents.models.errors import KEPT
from core.quests.quests import Reason
from core.secrets import scrub
from core.text import headline
from core.text.language import Phrase, Text, duration
from core.turns.journal import TurnBlocked
from core.turns.plan_limits import PlanLimit

_AUTH_REQUIRED, _QUOTA_EXCEEDED, _OVERLOADED = -32000, -32003, -32004
_GEMINI_QUOTA = 429  # Gemini's only word on a daily quota. It waits out shorter ones by itself.
_SHORT_WAIT = 120  # Seconds. A limit that resets so soon is a transient failure.
_SIGNED_OUT = re.compile(
    r"\b401\b|unauthori[sz]ed|authenticat|not (logged|signed) in|/login|api.?key", re.IGNORECASE
)
_SPENT = re.compile(
    r"(?<!not your )(usage|plan|daily|weekly|monthly|session|hour)[ _]limit"
    r"|(hit|reached) your (?!rate).{0,20}limit|out of (extra )?usage|(?<!disk )quota"
    r"|exhausted your capacity|使用上限|限额",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"balance|credits?\b|billing details|insufficient_quota|余额|欠费", re.IGNORECASE
)
_PERIODIC = re.compile(r"(usage|daily|weekly|monthly|session|hour)[ _]limit", re.IGNORECASE)
_LIMIT_NOTICE = re.compile(
    r"\W*((API )?Error: )?(You(['’]ve| have) (hit|reached) your|You['’]re out of extra usage"
    r"|Claude( AI| Max| Pro)?)? ?((usage|session|daily|weekly|monthly|5-hour|Opus|Sonnet) )*"
    r"((?<=\w )limit( reached)?|(?<=usage ))\s*[.·∙|].{0,400}",
    re.IGNORECASE,
)
# Kimi's notice, and OpenCode's log of any request but the small one for a title.
_RETRYING = re.compile(r'request failed; retrying|"stream error".*small=false')
_TRANSIENT = re.compile(
    r"\b(429|50[0234]|529)\b|overloaded|rate.?limit|limiting requests"
    r"|too many requests|connection (error|refused)|disconnected",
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
SET_KEY = Phrase(
    "Set {variable} in the gateway's environment or in agents.programs.{name}.env, and restart "
    "questgate.",
    "请在网关的环境变量或 agents.programs.{name}.env 中设置 {variable}，然后重启 questgate。",
)
WITH = Phrase(" with “{command}”", "（运行“{command}”）")
NO_CREDIT = Phrase("{name}'s account is out of credit.", "{name} 的账户余额不足。")
TOP_UP = Phrase(
    "Top it up and /resume, or choose another /agent.",
    "充值后发送 /resume，或用 /agent 换一个智能体。",
)
STILL_RUNNING = Phrase(
    "a command that {name} started earlier will not end.", "{name} 之前启动的命令无法结束。"
)
PROCESSES = Phrase("Process {pids}", "进程 {pids}")
END_IT = Phrase(
    "End it on the gateway's machine, then /resume.",
    "请在网关所在的机器上结束它，然后发送 /resume。",
)
FAILED = Phrase("{name} reported an error.", "{name} 报告了错误。")
NOT_STARTED = Phrase("{name} could not be started.", "无法启动 {name}。")
CRASHED = Phrase("{name} ended unexpectedly (exit {code}).", "{name} 意外退出（退出码 {code}）。")
HUNG = Phrase("{name} stopped responding, so I ended it.", "{name} 没有响应，已将其结束。")
SILENT_FOR = Phrase("It sent nothing for {wait}.", "它已有 {wait}没有任何输出。")
RETRY = Phrase(
    "/resume tries again, and /agent chooses another.", "发送 /resume 重试，或用 /agent 换一个。"
)


class AgentError(Exception):
    """The agent answered a request with an error, and is still running."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data

    @property
    def needs_login(self) -> bool:
        return self.code == _AUTH_REQUIRED


def classify(program: Program, error: AgentError) -> Exception:
    name, message = program.name, str(error)
    cause = headline(scrub(message), 400)
    now, data = time.time(), json.dumps(error.data, ensure_ascii=False)
    reset = reset_time.read(data, now) or reset_time.read(message, now)  # The data is exact.
    # The words count for more than the code: a provider may answer a spent plan with a 403.
    is_spent = error.code in (_QUOTA_EXCEEDED, _GEMINI_QUOTA) or _SPENT.search(message)
    is_transient = error.code == _OVERLOADED or _TRANSIENT.search(message)
    is_signed_out = error.needs_login or _SIGNED_OUT.search(message)
    if reset and (is_spent or is_transient or not is_signed_out):
        if reset - now > _SHORT_WAIT:
            return PlanLimit(name, cause, reset)
        return Transient(f"{name}: {cause}", after=max(30, reset - now))
    if _NO_CREDIT.search(message) and not (error.needs_login or _PERIODIC.search(message)):
        return AgentFailed(Reason.MODEL, NO_CREDIT(name=name), cause, TOP_UP)
    if is_spent:
        return PlanLimit(name, cause, None)
    if is_signed_out:
        if program.key_variable:
            remedy = SET_KEY(name=name, variable=program.key_variable)
            return AgentFailed(Reason.MODEL, SIGNED_OUT(name=name), cause, remedy)
        how = WITH(command=program.login) if program.login else ""
        return AgentFailed(Reason.MODEL, SIGNED_OUT(name=name), cause, LOG_IN(how=how))
    if is_transient:
        return Transient(f"{name}: {cause}", after=30)  # The agent has been retrying already.
    return AgentFailed(Reason.STUCK, FAILED(name=name), cause, RETRY)


def is_limit_notice(reply: str) -> bool:
    """Some agents end a turn as if all were well, with their plan's notice as the whole reply."""
    if not _LIMIT_NOTICE.fullmatch(reply):
        return False
    return bool(reset_time.read(reply, time.time()) or re.search(r"resets |again later", reply))


def is_waiting_for_limit(warning: str) -> bool:
    """Whether a notice or a logged line says that a request met a limit, and will be retried."""
    return bool(_RETRYING.search(warning) and _SPENT.search(warning))


def still_running(program: Program, pids: list[int]) -> TurnBlocked:
    cause = PROCESSES(pids=", ".join(map(str, pids)))
    return AgentFailed(Reason.STUCK, STILL_RUNNING(name=program.name), cause, END_IT)


def missing(program: Program) -> TurnBlocked:
    name, cause = program.name, NOT_ON_PATH(command=program.command[0])
    remedy = INSTALL(command=program.install) if program.install else CHECK_COMMAND(name=name)
    return AgentFailed(Reason.MODEL, NOT_INSTALLED(name=name), cause, remedy)


def cannot_start(program: Program, error: Exception) -> TurnBlocked:
    return AgentFailed(Reason.STUCK, NOT_STARTED(name=program.name), str(error), RETRY)


def crashed(program: Program, code: int | None, stderr: str) -> TurnBlocked:
    cause = scrub(stderr).strip()[-500:] or "—"
    return AgentFailed(Reason.STUCK, CRASHED(name=program.name, code=code), cause, RETRY)


def hung(program: Program, seconds: float) -> TurnBlocked:
    return AgentFailed(
        Reason.STUCK, HUNG(name=program.name), SILENT_FOR(wait=duration(seconds)), RETRY
    )


class AgentFailed(TurnBlocked):
    def __init__(self, reason: Reason, problem: Phrase, cause: Text, remedy: Phrase) -> None:
        super().__init__(reason, KEPT(problem=problem, cause=cause, remedy=remedy))
        self.cause = cause
