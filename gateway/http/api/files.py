"""A quest's documents, and the files that pushes carry."""

import asyncio
import codecs
import contextlib
import heapq
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from aiohttp import web
from pydantic import Field

from core.errors import Missing, Refusal
from core.files.boundary import MISSING, Boundary
from core.jobs import log_space
from core.messaging import mailbox
from core.quests.quests import Quest
from core.secrets import redact
from core.text import storable
from core.text.language import Phrase
from core.tools.tool import Arguments
from core.views import conversation
from gateway.http.routing import BYTES, Caller, route
from gateway.http.shapes import Limit, Page, Time, View, Words, as_html, page

ONE_READ = 128 << 10
PICTURES = {f".{kind}": kind for kind in ("png", "jpeg", "gif", "webp", "avif", "bmp")}
PICTURES |= {".jpg": "jpeg", ".svg": "svg+xml"}
ARRIVAL_SECONDS = 60  # A message is listed before its files have been fetched.
# An SVG keeps its styles and inlaid pictures, and can neither run nor fetch anything.
INERT = "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'; img-src data:"

UNREADABLE = Phrase("{path} cannot be read: {cause}", "无法读取 {path}：{cause}")
EXPIRED = Phrase(
    "The gateway no longer keeps its copy of {name} (retention.media_days).",
    "网关已不再保留 {name} 的副本（retention.media_days）。",
)


class Where(Arguments):
    path: Words = Field("", max_length=4096, description="Relative to the working folder")
    own: bool = Field(False, description="Start from the quest's own folder, not its `--dir`")

    def within(self, boundary: Boundary) -> Path:
        return (boundary.folder if self.own else boundary.cwd) / self.path


class Listing(Where):
    before: str = Field("", description="The `next` of the page before")
    limit: Limit = 200


class Download(Where):
    fresh: int = Field(0, description="Ignored. A new value gets past a browser's cache")


class TextQuery(Where):
    start: int = Field(0, ge=0, le=2**60, description="The `next` of the part before")


class Item(View):
    name: str
    is_folder: bool
    size: int
    changed_at: Time


class Text(View):
    text: str | None = Field(description="Null if the file is not text")
    html: str | None = Field(description="For Markdown, rendered with its own HTML as text")
    size: int
    next: int | None


@route("GET", "/quests/{quest}/files")
def folder(caller: Caller, quest: Quest, query: Listing) -> Page[Item]:
    """List a folder of a quest: folders first, by name, and without hidden files."""
    boundary = caller.services.folder_of(quest)
    path = boundary.resolve(query.within(boundary))
    if not query.path and not path.exists():  # A quest's folder is made when first needed.
        return Page[Item](items=[], next=None)
    with _explained(query.path), os.scandir(path) as entries:
        visible = (entry for entry in entries if not entry.name.startswith("."))
        later = (entry for entry in visible if _order(entry) > query.before)
        listed = page(heapq.nsmallest(query.limit + 1, later, _order), query.limit, _order)
        items = (_item(boundary, entry) for entry in listed.items)
        return Page[Item](items=list(filter(None, items)), next=listed.next)


@route("GET", "/quests/{quest}/file")
def file_status(caller: Caller, quest: Quest, query: Where) -> Item:
    """Read the size and time of a quest's file or folder."""
    boundary = caller.services.folder_of(quest)
    with _explained(query.path):
        path = boundary.resolve(query.within(boundary))
        return _described(Path(query.path).name, path.is_dir(), path.stat())


@route("GET", "/quests/{quest}/text")
def text(caller: Caller, quest: Quest, query: TextQuery) -> Text:
    """Read one part of a quest's file as text."""
    with _open(caller, quest, query) as file:
        size = file.seek(0, 2)
        file.seek(min(query.start, size))
        data = file.read(ONE_READ)
    if (more := query.start + len(data) < size) and b"\n" in data:
        data = data[: data.rfind(b"\n") + 1]
    if b"\0" in data:
        return Text(text=None, html=None, size=size, next=None)
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    words = redact(decoder.decode(data, final=not more))
    end = query.start + len(data) - len(decoder.getstate()[0])
    html = as_html(words) if query.path.lower().endswith((".md", ".markdown")) else None
    return Text(text=words, html=html, size=size, next=end if more else None)


@route("GET", "/quests/{quest}/download", media=BYTES)
async def download(caller: Caller, quest: Quest, query: Download) -> web.Response:
    """Download a quest's file."""
    file = await asyncio.to_thread(_open, caller, quest, query)
    file = await asyncio.to_thread(log_space.without_hole, file)
    return web.Response(body=file, headers=_attachment(Path(query.path)))


@route("GET", "/pushes/{push}/files/{number}", media=BYTES)
async def pushed(caller: Caller, push: int, number: int) -> web.FileResponse:
    """Download a file that a push carried."""
    files = await caller.store.run(conversation.files_of, caller.id, push)
    if number >= len(files):
        raise Missing(MISSING(path=f"{push}/{number}"))
    path = await asyncio.to_thread(caller.services.spool.fetch, files[number])
    if not await asyncio.to_thread(path.exists):
        raise Missing(EXPIRED(name=path.name))
    return web.FileResponse(path, headers=_attachment(path))


@route("GET", "/quests/{quest}/messages/{message}/files/{number}", media=BYTES)
async def sent(caller: Caller, quest: Quest, message: int, number: int) -> web.Response:
    """Download a file that was sent to a quest."""
    for _ in range(ARRIVAL_SECONDS * 4):
        mail = await caller.store.run(mailbox.get, message)
        files = mail.attachments or [] if mail and mail.quest_id == quest.id else []
        if number >= len(files) or "error" in files[number]:
            break
        if path := files[number].get("path"):
            return await download(caller, quest, Download(path=path, own=True))
        await asyncio.sleep(0.25)
    raise Missing(MISSING(path=f"{message}/{number}"))


def _attachment(path: Path) -> dict[str, str]:
    """Never shown in place, so that a page which an agent wrote cannot run as ours."""
    picture = PICTURES.get(path.suffix.lower())
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name)}",
        "Content-Type": f"image/{picture}" if picture else BYTES,
        "Content-Security-Policy": INERT,
    }


def _open(caller: Caller, quest: Quest, where: Where) -> BinaryIO:
    boundary = caller.services.folder_of(quest)
    with _explained(where.path):
        boundary.resolve(path := where.within(boundary)).stat()
        return boundary.open(path)


def _order(entry: os.DirEntry[str]) -> str:
    return f"{int(not _is_folder(entry))}{storable(entry.name)}"


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with contextlib.suppress(OSError):  # A link may lead round in a circle.
        return entry.is_dir()
    return False


def _item(boundary: Boundary, entry: os.DirEntry[str]) -> Item | None:
    """A link has the size and time of what it names, if that is the quest's to see."""
    if entry.is_symlink():
        with contextlib.suppress(Refusal, OSError):
            return _described(entry.name, _is_folder(entry), boundary.resolve(entry.path).stat())
    with contextlib.suppress(FileNotFoundError):
        return _described(entry.name, _is_folder(entry), entry.stat(follow_symlinks=False))
    return None


def _described(name: str, is_folder: bool, status: os.stat_result) -> Item:
    size, changed_at = status.st_size, status.st_mtime
    return Item(name=storable(name), is_folder=is_folder, size=size, changed_at=changed_at)


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Missing(MISSING(path=path)) from None
    except OSError as error:
        raise Refusal(UNREADABLE(path=path, cause=error.strerror)) from None
