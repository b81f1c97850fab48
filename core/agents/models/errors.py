"""A model's failures, sorted by what the caller does next, and the advice for each."""

import contextlib
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from core import network
from core.agents.models.causes import Fault, diagnose, read_complaint
from core.errors import Refusal
from core.secrets import scrub
from core.text import headline
from core.text.language import Phrase


class Advice(NamedTuple):
    """What a person is told. `{table}` is the model's table in config.toml."""

    problem: Phrase
    remedy: Phrase
    offers_skip: bool = False


BAD_KEY = Advice(
    Phrase("the model's provider refused the key.", "模型服务商拒绝了密钥。"),
    Phrase(
        "Correct {table}.api_key in config.toml and restart questgate.",
        "请更正 config.toml 中的 {table}.api_key 并重启 questgate。",
    ),
)
NO_CREDIT = Advice(
    Phrase("the model account is out of quota or credit.", "模型账户的额度或余额不足。"),
    Phrase("Top it up, then /resume.", "充值后发送 /resume。"),
)
NO_ACCESS = Advice(
    Phrase("the model's provider denied access.", "模型服务商拒绝了访问。"),
    Phrase(
        "See in the provider's console that the account is active and that {table}.api_key may "
        "use this model, then /resume.",
        "请在服务商的控制台确认账户状态正常，且 {table}.api_key 有权使用这个模型，"
        "然后发送 /resume。",
    ),
)
WRONG_REGION = Advice(
    Phrase("the model is not offered in this region.", "这个模型不向当前地区提供服务。"),
    Phrase(
        "Check {table}.proxy in config.toml, or choose a model that is offered here, and restart "
        "questgate.",
        "请检查 config.toml 中的 {table}.proxy，或换用本地区可用的模型，然后重启 questgate。",
    ),
)
TOO_LONG = Advice(
    Phrase("the request does not fit the model's window.", "请求超出了模型的上下文窗口。"),
    Phrase(
        "Set {table}.context_tokens to the window's real size, or use a larger model, and restart "
        "questgate.",
        "请把 {table}.context_tokens 设为窗口的实际大小，或换用更大的模型，然后重启 questgate。",
    ),
)
MODERATED = Advice(
    Phrase(
        "the provider's content filter refused something in the conversation.",
        "模型服务商的内容审核拒绝了对话中的某些内容。",
    ),
    Phrase(
        "Later messages will be refused along with it. /skip sets it aside and carries on.",
        "之后的消息也会连带被拒。发送 /skip 可将它搁置并继续。",
    ),
    offers_skip=True,
)
NO_SUCH_MODEL = Advice(
    Phrase("the provider does not offer this model.", "服务商不提供这个模型。"),
    Phrase(
        "Correct {table}.name in config.toml, or run `questgate setup`, and restart questgate.",
        "请更正 config.toml 中的 {table}.name，或运行 `questgate setup`，然后重启 questgate。",
    ),
)
WRONG_ADDRESS = Advice(
    Phrase("no such model answers at this address.", "这个地址上找不到该模型的接口。"),
    Phrase(
        "Check {table}.base_url, which usually ends in /v1, and {table}.name in config.toml, and "
        "restart questgate.",
        "请检查 config.toml 中的 {table}.base_url（通常以 /v1 结尾）和 {table}.name，"
        "然后重启 questgate。",
    ),
)
NO_TOOLS = Advice(
    Phrase("the model or its server takes no tools.", "模型或其服务器不支持工具调用。"),
    Phrase(
        "Turn tool calls on in the server, or set {table}.name to a model that takes tools, and "
        "restart questgate.",
        "请在服务器上开启工具调用，或把 {table}.name 换成支持工具的模型，然后重启 questgate。",
    ),
)
OUTPUT_LIMIT = Advice(
    Phrase("the model's provider refused the output limit.", "模型服务商拒绝了输出长度上限。"),
    Phrase(
        "Set {table}.max_output_tokens in config.toml to what the model allows, and restart "
        "questgate.",
        "请把 config.toml 中的 {table}.max_output_tokens 设在模型允许的范围内，"
        "然后重启 questgate。",
    ),
)
BAD_PARAMETER = Advice(
    Phrase("the model's provider refused a parameter.", "模型服务商拒绝了某个参数。"),
    Phrase(
        "Correct it in {table}.extra_body in config.toml, and restart questgate.",
        "请在 config.toml 的 {table}.extra_body 中更正它，然后重启 questgate。",
    ),
)
REFUSED = Advice(
    Phrase("the model's provider refused the request.", "模型服务商拒绝了请求。"),
    Phrase(
        "/resume tries again, and /skip goes on without the newest step. `questgate doctor` tests "
        "the settings in [{table}].",
        "发送 /resume 重试，或发送 /skip 搁置最新的一步后继续。"
        "`questgate doctor` 可检查 [{table}] 的设置。",
    ),
    offers_skip=True,
)

KEPT = Phrase(
    "Parked: {problem}\n{cause}\nYour message is kept. {remedy}",
    "已挂起：{problem}\n{cause}\n你的消息已保留。{remedy}",
)

_WAIT = re.compile(r"(?:retry|try again) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)")
_AMOUNT = re.compile(r"([\d.]+) ?(ms|milli|[smh])")
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class ModelError(Exception):
    pass


class Transient(ModelError):
    """Worth trying again, and no sooner than `after` seconds if the provider said so."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class Rejected(ModelError, Refusal):
    """Trying again changes nothing until a person acts."""

    def __init__(self, cause: str, advice: Advice = REFUSED, table: str = "model") -> None:
        self.advice, self.cause = advice, cause
        self.problem, self.remedy = advice.problem, advice.remedy(table=table)
        Refusal.__init__(self, KEPT(problem=self.problem, cause=cause, remedy=self.remedy))

    def about(self, table: str) -> Self:
        """The same failure, with advice that names another table, such as `models.cheap`."""
        return type(self)(self.cause, self.advice, table)


class Overflow(Rejected):
    """A shorter request may pass."""


class AccountRefused(Rejected):
    """It is the account that is refused, so no other request would pass."""


class Moderated(Rejected):
    """A content filter refuses every request that holds some message."""


_LASTING: dict[Fault, tuple[type[Rejected], Advice]] = {
    Fault.CREDIT: (AccountRefused, NO_CREDIT),
    Fault.KEY: (AccountRefused, BAD_KEY),
    Fault.ACCOUNT: (AccountRefused, NO_ACCESS),
    Fault.REGION: (AccountRefused, WRONG_REGION),
    Fault.OVERFLOW: (Overflow, TOO_LONG),
    Fault.MODERATION: (Moderated, MODERATED),
    Fault.MODEL: (Rejected, NO_SUCH_MODEL),
    Fault.ADDRESS: (Rejected, WRONG_ADDRESS),
    Fault.TOOLS: (Rejected, NO_TOOLS),
    Fault.OUTPUT_LIMIT: (Rejected, OUTPUT_LIMIT),
    Fault.PARAMETER: (Rejected, BAD_PARAMETER),
    Fault.UNKNOWN: (Rejected, REFUSED),
}


def classify(status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    """`status` is 200 for an error that arrived inside a stream."""
    complaint = read_complaint(status, body)
    said = headline(scrub(complaint.message or complaint.labels), 300)
    shown = said if complaint.status == 200 else f"{complaint.status} {said}"
    wait = _retry_after(headers, complaint.wording)
    cause = diagnose(complaint, names_a_wait=wait is not None)
    if cause is Fault.TRANSIENT:
        return Transient(shown, wait)
    kind, what_to_do = _LASTING[cause]
    return kind(shown, what_to_do)


def _retry_after(headers: Mapping[str, str], wording: str) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: network.retry_after(headers),
        lambda: _seconds(_WAIT.findall(wording)[0]),
    )
    for read in readings:
        with contextlib.suppress(LookupError, ValueError):
            return min(86400, max(0, read()))
    return None


def _seconds(span: str) -> float:
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _AMOUNT.findall(span))
