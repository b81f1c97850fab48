"""Voice to text, through an OpenAI-compatible `/audio/transcriptions` endpoint."""

import asyncio
from pathlib import Path

import aiohttp
from pydantic import SecretStr

from core.errors import Refusal
from core.files import Boundary
from core.language import Phrase
from core.network import open_session
from core.secrets import redact
from core.settings import ProxyAddress, Secret, Section, WebAddress
from core.text import headline

NOT_SET_UP = Phrase(
    "config.toml has no [media.speech] table.", "config.toml 中没有 [media.speech] 配置。"
)
FAILED = Phrase("the speech service failed ({cause}).", "语音识别服务出错（{cause}）。")
SILENCE = Phrase("no words were heard in it.", "没有识别出内容。")


class SpeechSettings(Section):
    base_url: WebAddress = "https://api.openai.com/v1"
    api_key: Secret = SecretStr("")
    name: str = "whisper-1"
    proxy: ProxyAddress | None = None


async def transcribe(settings: SpeechSettings | None, boundary: Boundary, path: str) -> str:
    if settings is None:
        raise Refusal(NOT_SET_UP)
    key = settings.api_key.get_secret_value()
    try:
        with await asyncio.to_thread(boundary.open, path) as audio:
            form = aiohttp.FormData({"model": settings.name})
            form.add_field("file", audio, filename=f"voice{Path(path).suffix}")
            async with (
                open_session(settings.base_url, settings.proxy) as session,
                session.post(
                    f"{settings.base_url}/audio/transcriptions",
                    data=form,
                    headers={"Authorization": f"Bearer {key}"} if key else {},
                    allow_redirects=False,
                ) as reply,
            ):
                if reply.status != 200:
                    raise ValueError(f"{reply.status} {await reply.text(errors='replace')}")
                text = str((await reply.json(content_type=None))["text"]).strip()
    except (aiohttp.ClientError, OSError, ValueError, LookupError, TypeError) as error:
        raise Refusal(FAILED(cause=headline(redact(str(error)) or "timeout", 200))) from None
    if not text:
        raise Refusal(SILENCE)
    return text
