"""A small client for arXiv: its Atom API, and papers as HTML or PDF."""

import asyncio
import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import NamedTuple
from xml.etree import ElementTree

import aiohttp
from yarl import URL

from core.errors import Refusal
from core.network import open_session, retry_after
from core.research.settings import ResearchSettings
from core.secrets import cause_of

_LARGEST = 50 << 20
_TRIES, _MOST_REDIRECTS, _LONGEST_PAUSE = 4, 5, 60
_MOVED = (301, 302, 303, 307, 308)
_TIMEOUT = aiohttp.ClientTimeout(total=180, sock_connect=15, sock_read=60)
_ID = re.compile(r"(?<![\d.])(\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})(v\d+)?(?!\d)")
_BLOCKS = {"p", "div", "li", "tr", "figcaption", "br"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_UNREAD = {"head", "script", "style", "nav", "footer", "button", "math", "svg"}


class Paper(NamedTuple):
    id: str
    title: str
    authors: str
    date: str
    abstract: str


@dataclass
class _Pace:
    """All quests and councils share one connection to a server, and its pauses."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_at: float = 0


class _Busy(Refusal):
    retry_after: float = 0


_paces: defaultdict[str, _Pace] = defaultdict(_Pace)


def identify(text: str) -> str:
    """Takes an id as people write it: bare, after "arXiv:", or in an address."""
    if not (match := _ID.search(text)):
        raise Refusal(f"{text!r} is not an arXiv id, such as 1706.03762.")
    return match[0]


async def describe(settings: ResearchSettings, paper_id: str) -> Paper:
    if not (papers := await _query(settings, id_list=paper_id)):
        raise Refusal(f"arXiv has no paper {paper_id}.")
    return papers[0]


async def search(settings: ResearchSettings, query: str) -> list[Paper]:
    if not re.search(r"\b(ti|au|abs|cat|all):", query):
        query = " AND ".join(f"all:{term}" for term in re.findall(r'"[^"]+"|[\w-]+', query))
    return await _query(settings, search_query=query, max_results="8")


async def full_text(settings: ResearchSettings, paper_id: str) -> str | None:
    """None for a paper that arXiv has not turned into HTML."""
    if (html := await _get(settings, f"/html/{paper_id}")) is None:
        return None
    reader = _Reader()
    reader.feed(html.decode(errors="replace"))
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\0"))
    return "\n\n".join(filter(None, lines))


async def pdf(settings: ResearchSettings, paper_id: str) -> bytes:
    content = await _get(settings, f"/pdf/{paper_id}")
    if not content or not content.startswith(b"%PDF"):
        raise Refusal(f"arXiv has no full text of {paper_id}.")
    return content


async def _query(settings: ResearchSettings, **query: str) -> list[Paper]:
    try:
        feed = ElementTree.fromstring(await _get(settings, "/api/query", **query) or b"")
    except ElementTree.ParseError:
        raise Refusal("arXiv's answer was not a list of papers. Try again later.") from None

    def text(entry: ElementTree.Element, path: str) -> str:
        return ", ".join(" ".join((found.text or "").split()) for found in entry.findall(path))

    return [
        Paper(
            text(entry, "{*}id").partition("/abs/")[2],
            text(entry, "{*}title"),
            text(entry, "{*}author/{*}name"),
            text(entry, "{*}published")[:10],
            text(entry, "{*}summary"),
        )
        for entry in feed.findall("{*}entry")
        if "/abs/" in text(entry, "{*}id")  # An error comes as an entry too.
    ]


async def _get(settings: ResearchSettings, path: str, **query: str) -> bytes | None:
    """A redirect is a request like any other, so it waits its turn."""
    url = URL(settings.arxiv_url + path).with_query(query)
    for _ in range(1 + _MOST_REDIRECTS):
        if not isinstance(answer := await _in_turn(settings, url), URL):
            return answer
        url = answer
    raise Refusal("arXiv redirects without end. Try again later.")


async def _in_turn(settings: ResearchSettings, url: URL) -> bytes | URL | None:
    pace, clock, tries = _paces[settings.arxiv_url], asyncio.get_running_loop().time, 0
    async with pace.lock:
        while True:
            if (wait := pace.free_at - clock()) > max(_LONGEST_PAUSE, settings.arxiv_pause_seconds):
                raise Refusal(f"arXiv asked us to wait. Try again in {wait:.0f} seconds.")
            await asyncio.sleep(wait)
            pause, tries = settings.arxiv_pause_seconds, tries + 1
            try:
                return await _fetch(settings, url)
            except _Busy as busy:
                pause = max(busy.retry_after, pause * 2 ** (tries - 1))
                if tries == _TRIES:
                    raise
            finally:
                pace.free_at = clock() + pause


async def _fetch(settings: ResearchSettings, url: URL) -> bytes | URL | None:
    try:
        async with (
            open_session(settings.arxiv_url, settings.proxy) as session,
            session.get(url, timeout=_TIMEOUT, allow_redirects=False) as response,
        ):
            if response.status == 404:
                return None
            if response.status in _MOVED and "Location" in response.headers:
                return url.join(URL(response.headers["Location"]))
            if response.status != 200:
                text = f"arXiv answered {response.status}. Try again later."
                if response.status != 429 and response.status < 500:
                    raise Refusal(text)
                busy = _Busy(text)
                with contextlib.suppress(LookupError, ValueError):
                    busy.retry_after = min(3600, retry_after(response.headers))
                raise busy
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > _LARGEST:
                    raise Refusal("arXiv's answer is larger than 50 MB.")
            return bytes(content)
    except (aiohttp.ClientError, OSError) as error:
        cause = cause_of(error)
        raise _Busy(f"arXiv cannot be reached ({cause}). Kept papers still open.") from None


class _Reader(HTMLParser):
    """Keeps a page's prose, headings and tables, with formulas as TeX. NUL marks a break."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unread = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "math":
            self.handle_data(f"${dict(attrs).get('alttext') or ''}$")
        if tag in _UNREAD:
            self._unread += 1
        elif tag in _HEADINGS:
            self.handle_data(f"\0{'#' * int(tag[1])} ")
        elif tag in ("td", "th"):
            self.handle_data(" | ")
        elif tag in _BLOCKS:
            self.handle_data("\0")

    def handle_endtag(self, tag: str) -> None:
        if tag in _UNREAD:
            self._unread = max(0, self._unread - 1)

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self.pieces.append(data)
