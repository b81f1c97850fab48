"""The first step: choosing a model or a coding agent."""

import asyncio
import shutil
from collections.abc import Callable

from core.acp.programs import BUILT_IN
from core.acp.settings import AgentSettings
from core.agents.models import ModelSettings
from core.errors import Refusal
from core.text.language import Phrase, Text, join
from gateway import settings
from gateway.cli.terminal import CHECKING, language, progress, show
from gateway.doctor.model_test import Unsuitable, offered, try_model
from gateway.doctor.models import installed, try_agent
from gateway.setup.dialogue import Dialogue, ask_until_valid, heading
from gateway.setup.draft import Draft, Table
from gateway.setup.providers import PROVIDERS, Provider
from gateway.setup.ranking import ranked

MOST_LISTED = 12
MOST_TRIED = 3
OLLAMA_WINDOW = 64_000

HEADING = Phrase("1/3  Choose a model", "1/3  选择模型")
KEEP = Phrase("Keep {name}", "继续使用 {name}")
AGENT = Phrase("{name}, the coding agent on this machine", "{name}（本机的编程智能体）")
LATER = Phrase("None for now: watching runs needs no model", "暂不设置：监控作业不需要模型")
IN_CHINA = Phrase("Is the account in mainland China?", "账户是在中国大陆注册的吗？")
ADDRESS = Phrase("Address, such as http://127.0.0.1:8000/v1", "地址，例如 http://127.0.0.1:8000/v1")
KEYS_AT = Phrase("Keys are made at {where}", "密钥可在这里创建：{where}")
KEY = Phrase("API key", "API 密钥")
ANY_KEY = Phrase("API key, if it needs one", "API 密钥（不需要则直接回车）")
OFFERED = Phrase("It offers: {names}", "可用的模型：{names}")
NOT_LISTED = Phrase(
    "No list came from the provider, so {name} is suggested from published prices.",
    "未从服务商获取到模型列表，因此根据公开的价格表推荐 {name}。",
)
NAME = Phrase("Model", "模型")
UNKNOWN = Phrase("{flag} {name} is unknown. {advice}", "无法识别 {flag} {name}。{advice}")
_USUAL = {"en": "openai", "zh": "deepseek"}


def choose(dialogue: Dialogue, draft: Draft, provider: str | None, agent: str | None) -> None:
    heading(HEADING)
    given = draft.flags.pop("model", {})
    agents = settings.check(AgentSettings, draft.table("agents"), "agents")
    for flag, name, known in (
        ("--provider", provider, [*PROVIDERS]),
        ("--agent", agent, agents.names),
    ):
        if name and name not in known:
            raise Refusal(UNKNOWN(flag=flag, name=name, advice=settings.suggestion(name, known)))
    if provider or given:
        _set_model(dialogue, draft, provider, given)
    if agent:
        _set_agent(dialogue, draft, agents, agent)
    if provider or given or agent:
        return
    is_outside = agents.default != BUILT_IN
    current = agents.default if is_outside else draft.table("model").get("name")
    options: dict[str, Text] = {"keep": KEEP(name=current)} if current else {}
    options |= {name: each.title for name, each in PROVIDERS.items()}
    options |= {f"agent:{name}": AGENT(name=name) for name in _installed_agents(agents)}
    options |= {} if current else {"later": LATER}
    fresh = _USUAL[language()] if dialogue.asks else "later"
    (picked,) = dialogue.choose(options, "keep" if current else fresh)
    if picked.startswith("agent:") or (picked == "keep" and is_outside):
        _set_agent(dialogue, draft, agents, picked.partition(":")[2] or agents.default)
    elif picked != "later":
        _set_model(dialogue, draft, None if picked == "keep" else picked, {})


def _installed_agents(agents: AgentSettings) -> list[str]:
    """An agent that only lacks its adapter counts too, since its check says how to get that."""
    programs = agents.every_program
    return [each.name for each in programs if installed(each) or shutil.which(each.name)]


def _set_agent(dialogue: Dialogue, draft: Draft, agents: AgentSettings, name: str) -> None:
    program = agents.program(name)
    assert program
    if ask_until_valid(dialogue, lambda: dialogue.check(lambda: try_agent(program))):
        draft.save("agents", {"default": name})


def _set_model(dialogue: Dialogue, draft: Draft, name: str | None, given: Table) -> None:
    """Without a provider's name, what is saved and given is tried before anything is asked."""
    changes, is_first = dict(given), True
    spares: list[str] = []

    def ask() -> None:
        nonlocal is_first
        was_first, is_first = is_first, False
        # The key was meant for the address that came with it, so a retry keeps that.
        answered = set(given) if was_first else set(given) & {"base_url", "provider"}
        moves = "base_url" in given or "provider" in given
        if name or moves or not was_first or "name" not in draft.table("model", changes):
            spares[:] = _ask(dialogue, draft, name, changes, answered)

    def checked() -> ModelSettings:
        return settings.check(ModelSettings, draft.table("model", changes), "model")

    def check() -> None:
        dialogue.check(lambda: _try_in_turn(checked, changes, spares))

    if ask_until_valid(dialogue, check, ask, checked, changes):
        draft.save("model", changes)
        if name and draft.table("agents").get("default", BUILT_IN) != BUILT_IN:
            draft.save("agents", {"default": BUILT_IN})


def _ask(
    dialogue: Dialogue, draft: Draft, name: str | None, changes: Table, answered: set[str]
) -> list[str]:
    """Returns other models to try, where no person chose this one."""

    def is_open(key: str) -> bool:
        return key not in answered and not draft.is_variable("model", key)

    def current(key: str) -> str:
        return str(draft.table("model", changes).get(key, ""))

    provider, before = PROVIDERS[name or "other"], current("base_url")
    saved = _address(draft.table("model"))
    if name and "provider" not in answered:
        changes["provider"] = provider.format
    if is_open("base_url"):
        default = before or (saved if current("name") and not name else "")
        changes["base_url"] = _ask_address(dialogue, provider, default)
    is_new = _address(draft.table("model", changes)) != saved
    if is_new:  # The saved key is never offered to another server.
        changes |= {key: changes.get(key) for key in ("api_key", "name")}
        if changes["name"] != draft.table("model").get("name"):  # Nor do its figures hold there.
            changes |= {key: changes.get(key) for key in ("prices", "context_tokens")}
    if provider.note:
        show(provider.note)
    if name == "ollama":
        window = draft.table("model", changes).get("context_tokens", OLLAMA_WINDOW)
        changes["context_tokens"] = window
    elif is_open("api_key"):
        if provider.keys_at:
            show(KEYS_AT(where=provider.keys_at))
        question, optional = (KEY, False) if provider.keys_at else (ANY_KEY, True)
        key = dialogue.ask(
            question, current("api_key"), flag="--api-key", secret=True, optional=optional
        )
        changes["api_key"] = key or None
    if not is_open("name"):
        return []
    names = _suggestions(dialogue, provider, draft.table("model", changes))
    changes["name"] = dialogue.ask(NAME, names[0] if names else "", flag="--model")
    return [] if dialogue.asks else names[1:MOST_TRIED]


def _ask_address(dialogue: Dialogue, provider: Provider, default: str) -> str:
    if provider.in_china:
        is_there = default == provider.in_china or (
            default != provider.address and language() == "zh"
        )
        return provider.in_china if dialogue.confirm(IN_CHINA, is_there) else provider.address
    typed = provider.address or dialogue.ask(ADDRESS, default, flag="--base-url")
    return typed.rstrip("/").removesuffix("/chat/completions")


def _address(table: Table) -> str:
    known = PROVIDERS["anthropic" if table.get("provider") == "anthropic" else "openai"]
    return str(table.get("base_url", known.address)).rstrip("/")


def _suggestions(dialogue: Dialogue, provider: Provider, table: Table) -> list[str]:
    """The names to try, best first. A saved name is the only one, unless it is retired."""
    saved = [str(table["name"])] if "name" in table else []
    checked = settings.check(ModelSettings, table | {"name": "?"}, "model")
    with progress(CHECKING):
        listed = asyncio.run(offered(checked)) if dialogue.checks else []
        names = ranked(provider, listed)
    if listed and names:
        show(OFFERED(names=", ".join(names[:MOST_LISTED]) + "…" * (len(names) > MOST_LISTED)))
    elif names and not saved:
        show(NOT_LISTED(name=names[0]))
    own = next((each for each in listed if [each.name] == saved), None)
    if saved and (not listed or (own and not own.is_retired)):
        return saved
    # A name that is not listed may be an alias, so a script tries it before giving it up.
    return names + saved if dialogue.asks else saved + names


async def _try_in_turn(
    checked: Callable[[], ModelSettings], changes: Table, spares: list[str]
) -> Text:
    """A list does not say which models take tools, or which this account may use."""
    while spares:
        try:
            return await try_model(checked())
        except Unsuitable as problem:
            show(join(["✗", problem.cause], " "), "yellow")
            changes["name"] = spares.pop(0)
    return await try_model(checked())
