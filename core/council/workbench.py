"""The tools of a member, which reads the quest's files and changes only a folder of its own."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from core.council.personas import Persona
from core.council.templates import WORKERS, Step
from core.errors import Refusal
from core.files import Boundary
from core.quests.quests import Quest
from core.tools.files import Edit, Read, Write
from core.tools.shell import Bash
from core.tools.tool import Desk, Result, Tool, Workshop

MOST_LISTED = 300

_PLACE_IN_FILE = re.compile(r"(:\d|#| \(|,? lines? \d|，|（).*")


class MemberDesk(Desk):
    def __init__(
        self,
        workshop: Workshop,
        quest: Quest,
        own_folder: str | None,
        may_run: Callable[[str], Awaitable[bool]],
    ) -> None:
        """With a folder of its own, that is where a member's relative paths start."""
        whole = quest.boundary(workshop.home)
        super().__init__(workshop, quest, replace(whole, worktree=own_folder or whole.worktree))
        self.may_run = may_run
        self.files_read: set[Path] = set()

    @property
    def own(self) -> Desk:
        return Desk(self.workshop, self.quest, Boundary(self.boundary.cwd))

    def has_read(self, source: str) -> bool:
        """Whether a source, perhaps with a line number or a remark, is a file that it read."""
        for path in (source, _PLACE_IN_FILE.sub("", source)):
            try:
                if self.boundary.resolve(path.strip("` ")) in self.files_read:
                    return True
            except (Refusal, OSError):
                continue
        return False


def _at(desk: Desk) -> MemberDesk:
    assert isinstance(desk, MemberDesk)
    return desk


class ListFolder(Tool):
    """List a folder."""

    name = "list"
    repeatable = True

    path: str = "."

    async def run(self, desk: Desk) -> str:
        return await asyncio.to_thread(self._list, desk.boundary)

    def _list(self, boundary: Boundary) -> str:
        folder = boundary.resolve(self.path)
        is_unmade = folder == boundary.folder and not folder.exists()
        entries = [] if is_unmade else sorted(folder.iterdir())
        names = [entry.name + "/" * entry.is_dir() for entry in entries[:MOST_LISTED]]
        more = [f"[…and {len(entries) - len(names)} more]"] * (len(entries) > len(names))
        return "\n".join(names + more) or "The folder is empty."


class ReadSource(Read):
    async def run(self, desk: Desk) -> str | Result:
        result = await super().run(desk)
        _at(desk).files_read.add(desk.boundary.resolve(self.path))
        return result


class WriteOwn(Write):
    async def run(self, desk: Desk) -> str:
        return await super().run(_at(desk).own)


class EditOwn(Edit):
    async def run(self, desk: Desk) -> str:
        return await super().run(_at(desk).own)


class ApprovedBash(Bash):
    """Run a shell command in your folder, once the person has approved it. Use few."""

    async def run(self, desk: Desk) -> Result:
        # Nothing can tell whether a command reaches outside or can be undone.
        if not await _at(desk).may_run(self.command):
            raise Refusal("Not run: the person did not approve this command.")
        folder = desk.boundary.resolve(".")
        await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
        return await super().run(desk)


_READING: list[type[Tool]] = [ListFolder, ReadSource]
_CHANGING: dict[str, type[Tool]] = {"write": WriteOwn, "edit": EditOwn, "bash": ApprovedBash}


def tools_for(persona: Persona, step: Step) -> list[type[Tool]]:
    """What its constraints allow. Only a researcher or a builder can change anything."""
    allowed = persona.team.constraints.tools
    if step.output in ("brief", "ballot"):
        return []
    changing = [tool for name, tool in _CHANGING.items() if name in allowed]
    return _READING * ("read" in allowed) + changing * (step.role in WORKERS)


def needs_a_folder(tools: list[type[Tool]]) -> bool:
    return any(tool in _CHANGING.values() for tool in tools)
