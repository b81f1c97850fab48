"""One research quest on disk, held by one caller at a time."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from core.errors import Refusal
from core.quests import quests
from core.quests.quests import Quest
from core.research import git, links
from core.research.contract import Contract
from core.research.ledger import STATE, Ledger
from core.research.registry import Registry
from core.research.repository import BASELINE, RECORDS, SOURCE, Checkout, Commit, Repository
from core.research.settings import ResearchSettings
from core.text import headline
from core.tools.tool import ToolServices

T = TypeVar("T")

MOST_IN_FOLDER = 100
NOT_FOR_RUNS = ("analysis/", "paper/")
GATE_CLOSED = (
    "The baseline gate is closed. Open it with artifact_confirm_baseline in the baseline stage, or "
    "with artifact_waive_baseline and a reason, there or in the decision stage."
)

_locks: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()


class ResearchFolder(Ledger):
    """A quest's records together with its repository. `with_folder` lends one."""

    def __init__(
        self, services: ToolServices, quest: Quest, hidden: list[Path], exits: contextlib.ExitStack
    ) -> None:
        super().__init__(services.home.quest(quest.id))
        self.quest, self.contract = quest, Contract.of(quest)
        self.boundary = quest.boundary(services.home)
        self._settings = services.section(ResearchSettings)
        self.largest_file = self._settings.largest_file
        self.registry = Registry(services.home.person(quest.person_id), self._settings)
        self._services, self._hidden, self._exits = services, hidden, exits

    @property
    def has_repository(self) -> bool:
        return os.path.lexists(self.folder / ".git")

    @cached_property
    def repository(self) -> Repository:
        """Using it makes it."""
        services, workdir = self._services, self.boundary.workdir
        omitted = () if workdir else RECORDS  # A project's own plan.md is not one of our records.
        session = git.session(
            services.home,
            self.quest,
            confined=services.shell.can_confine,
            hidden=self._hidden,
            omitted=omitted,
        )
        return Repository(self._exits.enter_context(session), self, workdir, self._settings)

    @property
    def workspace(self) -> Checkout:
        return self.repository.workspace(self.quest.worktree)

    def require_open_gate(self) -> None:
        if self.state.gate == "pending":
            raise Refusal(GATE_CLOSED)

    def save_work(self, message: str = "Save the work so far") -> Commit:
        return self.repository.commit(self.workspace, message)

    def origin(self) -> str:
        """The worktree where the baseline is worked on. For a `--dir` it is a copy, made once."""
        if not self.boundary.workdir:
            return ""
        repository = self.repository
        if BASELINE not in repository.heads():
            project = repository.workspace(None)
            copied = repository.commit(project, "Copy the project")
            lacking = sorted(repository.uncommitted(project), key=lambda name: name.count("/"))
            self.state.uncopied = headline(", ".join(lacking[:100]), 400)
            outward = links.leading_out(project.tree, repository.links(project))
            self.state.outward_links = headline(", ".join(outward[:100]), 400)
            self.write(STATE, self.state)
            repository.fork(BASELINE, copied.head, "Establish the baseline")
        return repository.worktree(BASELINE)

    def enter(self, branch: str) -> str:
        """Save the work, and return the branch's worktree, which is never a `--dir` itself."""
        if self.boundary.cwd.is_dir():
            self.save_work()
        return self.repository.worktree(branch) or self.origin()

    def worktree_for(self, stage: str | None) -> str | None:
        """The worktree that a quest goes back to with this stage, if it has one."""
        if stage == "baseline" and self.quest.worktree:
            return self.enter(self.repository.records().branch)
        if stage in ("write", "finalize") and self.state.paper_branch:
            return self.enter(self.state.paper_branch)
        if stage == "experiment" and self.workspace.branch.startswith(NOT_FOR_RUNS):
            idea = self.idea(self.state.idea)
            return self.enter(idea.branch) if idea else None
        return None

    def branch_of(self, reference: str) -> str:
        """Takes the id of an idea or a run, or a branch's name."""
        record = self.idea(reference) or self.run(reference)
        heads = self.repository.heads()
        if (branch := record.branch if record else reference) not in heads:
            known = ", ".join(list(heads)[:20]) or "none yet"
            raise Refusal(f"{reference!r} names no branch. The branches are: {known}.")
        return branch

    def foundation(self, reference: str) -> Commit:
        """What a new branch starts from: by default, the work as it stands."""
        current = self.save_work()
        if reference in (BASELINE, SOURCE):
            origin = self.repository.workspace(self.origin() if reference == BASELINE else None)
            return self.repository.commit(origin, "Save the starting point")
        if not reference:
            return current
        if run := self.run(reference.removeprefix("run/")):  # Its branch may have gone on since.
            return Commit(run.branch, run.commit)
        branch = self.branch_of(reference)
        return Commit(branch, self.repository.heads()[branch])

    def evidence(self, paths: Iterable[str]) -> list[str]:
        """Check that files exist, and name each so that it is found from any branch."""
        found = []
        bases = (self.boundary.cwd, self.folder)  # Job logs are named from the quest's folder.
        for path in paths:
            places = (self.boundary.resolve(base / path) for base in bases)
            if not (place := next(filter(Path.exists, places), None)):
                raise Refusal(f"There is no file {path}. Name only files that exist.")
            inside = islice(place.iterdir(), MOST_IN_FOLDER + 1) if place.is_dir() else [place]
            entries = sorted(map(self.boundary.resolve, inside))
            if not (files := list(filter(Path.is_file, entries))) or entries[MOST_IN_FOLDER:]:
                raise Refusal(f"{path} does not hold 1 to {MOST_IN_FOLDER} files. Name the files.")
            found += [str(file).removeprefix(f"{self.folder}/") for file in files]
        return found


async def with_folder(
    services: ToolServices, quest: Quest, work: Callable[[ResearchFolder], T]
) -> T:
    """Do blocking work in a thread, which keeps the lock even if its caller is stopped."""
    hidden = await services.store.run(quests.workdirs_of_others, quest.person_id)
    lock = _locks.setdefault(services.home.quest(quest.id), threading.Lock())

    def locked() -> T:
        with lock, contextlib.ExitStack() as exits:
            return work(ResearchFolder(services, quest, hidden, exits))

    return await asyncio.to_thread(locked)
