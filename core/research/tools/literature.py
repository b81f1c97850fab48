"""`artifact_arxiv`: papers, fetched once and kept in the quest's folder."""

import asyncio
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from core.errors import Refusal
from core.files.pdf import text_of
from core.research import arxiv
from core.research.ledger import LITERATURE, Ledger, paper_path
from core.research.records import bullets, page
from core.research.settings import ResearchSettings
from core.text import headline
from core.tools.tool import Tool, ToolContext

SHOWN = 12_000

# A council's members work side by side, and often want the same paper.
_fetching: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class Arxiv(Tool):
    """Search arXiv, read a paper (kept in literature/arxiv/), or list those kept."""

    name = "artifact_arxiv"
    in_order = repeatable = True  # arXiv asks for one request at a time.

    mode: Literal["read", "search", "list"] = "read"
    paper_id: str = ""
    query: str = ""
    full_text: bool = False

    async def run(self, context: ToolContext) -> str:
        ledger = Ledger(context.boundary.folder)
        settings = context.services.section(ResearchSettings)
        if self.mode == "list":
            return await asyncio.to_thread(_kept, ledger)
        if self.mode == "search":
            if not self.query.strip():
                raise Refusal("A search needs a query.")
            papers = await arxiv.search(settings, self.query)
            found = (f"{p.id} ({p.date}) {p.title}: {headline(p.abstract, 300)}" for p in papers)
            return bullets(found) or "Nothing matches. Try fewer words."
        paper_id = arxiv.identify(self.paper_id)
        async with _fetching.setdefault(ledger.folder / paper_path(paper_id), asyncio.Lock()):
            text = await _abstract(ledger, settings, paper_id)
            return await _whole(ledger, settings, paper_id) if self.full_text else text[:SHOWN]


async def _abstract(ledger: Ledger, settings: ResearchSettings, paper_id: str) -> str:
    path = paper_path(paper_id)
    if not (text := await asyncio.to_thread(ledger.text, path)):
        paper = await arxiv.describe(settings, paper_id)
        about = f"arXiv:{paper.id}, {paper.date}. {headline(paper.authors, 600)}"
        text = page(paper.title, {"Source": about, "Abstract": paper.abstract})
        await asyncio.to_thread(ledger.write, path, text)
    return text


async def _whole(ledger: Ledger, settings: ResearchSettings, paper_id: str) -> str:
    stem = paper_path(paper_id).removesuffix(".md")
    path, pdf = f"{stem}.txt", f"{stem}.pdf"
    text = await asyncio.to_thread(ledger.text, path)
    if not text and not await asyncio.to_thread(ledger.has, pdf):
        if not (text := await arxiv.full_text(settings, paper_id) or ""):
            content = await arxiv.pdf(settings, paper_id)
            await asyncio.to_thread(ledger.files.write, pdf, content)
            text = await asyncio.to_thread(text_of, content)
        await asyncio.to_thread(ledger.files.write, path, text.encode())
    if not text:
        return f"arXiv has it only as a PDF. Try `read` on {ledger.folder / pdf}; it may be a scan."
    if len(text) <= SHOWN:
        return text
    line = text.count("\n", 0, SHOWN) + 1
    return f"{text[:SHOWN]}\n[Read on in {ledger.folder / path}, from line {line}.]"


def _kept(ledger: Ledger) -> str:
    lines = []
    for name in ledger.names(LITERATURE):
        if name.endswith(".md"):
            title = ledger.text(f"{LITERATURE}/{name}", 300).partition("\n")[0].lstrip("# ")
            lines.append(f"{name.removesuffix('.md').replace('_', '/')}: {title}")
    return bullets(lines)[:SHOWN] or "No papers are kept yet."


TOOLS = (Arxiv,)
