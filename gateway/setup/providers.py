"""The model providers that the wizard knows by name."""

import contextlib
from typing import NamedTuple

import aiohttp

from core.agents.models import ModelSettings
from core.agents.models.anthropic import Messages
from core.agents.models.openai import ChatCompletions
from core.language import Phrase, Text
from core.network import open_session


class Provider(NamedTuple):
    title: Text
    address: str = ""
    model: str = ""  # A first suggestion, which gives way to the provider's own list.
    keys_at: str = ""  # Empty if a key is optional.
    format: str = "openai"
    in_china: str = ""  # The address for accounts there, whose keys work nowhere else.
    note: Text = ""


PROVIDERS = {
    "openai": Provider(
        "OpenAI", "https://api.openai.com/v1", "gpt-5", "https://platform.openai.com/api-keys"
    ),
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "claude-sonnet-4-5",
        "https://console.anthropic.com/settings/keys",
        format="anthropic",
    ),
    "deepseek": Provider(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        "deepseek-chat",
        "https://platform.deepseek.com/api_keys",
    ),
    "qwen": Provider(
        Phrase("Qwen", "通义千问"),
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "qwen-plus",
        "https://bailian.console.aliyun.com (Model Studio)",
        in_china="https://dashscope.aliyuncs.com/compatible-mode/v1",
    ),
    "kimi": Provider(
        "Kimi",
        "https://api.moonshot.ai/v1",
        "kimi-k2.5",
        "https://platform.moonshot.ai, https://platform.moonshot.cn",
        in_china="https://api.moonshot.cn/v1",
    ),
    "openrouter": Provider(
        "OpenRouter", "https://openrouter.ai/api/v1", "openai/gpt-5", "https://openrouter.ai/keys"
    ),
    "ollama": Provider(
        Phrase("Ollama, on this machine", "Ollama（本机）"),
        "http://127.0.0.1:11434/v1",
        note=Phrase(
            "Start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or it silently cuts long requests.",
            "请用 OLLAMA_CONTEXT_LENGTH=64000 启动 Ollama，否则它会悄悄截断较长的请求。",
        ),
    ),
    "other": Provider(Phrase("Another OpenAI-compatible server", "其他兼容 OpenAI 的服务")),
}


async def models_of(settings: ModelSettings) -> list[str]:
    """What the server offers, or nothing if it will not say. The check that follows tells why."""
    wire = (Messages if settings.provider == "anthropic" else ChatCompletions)(settings)
    with contextlib.suppress(Exception):
        async with (
            open_session(settings.address, settings.proxy) as session,
            session.get(
                f"{settings.address}/models",
                headers=wire.headers(),
                timeout=aiohttp.ClientTimeout(total=8),
                allow_redirects=False,  # The key must not travel to another host.
            ) as response,
        ):
            return [str(each["id"]) for each in (await response.json())["data"]]
    return []
