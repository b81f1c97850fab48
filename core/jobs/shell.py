"""The shell that jobs run in: its environment, and who may have one."""

import contextlib
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from core.errors import Refusal
from core.files import user_home
from core.files.boundary import PRIVATE, Boundary
from core.files.home import Home
from core.jobs import repositories, sandbox, script, tool_home, variables
from core.jobs.jobs import Job
from core.jobs.mount_table import MountTable
from core.people import OWNER
from core.quests.quests import Quest
from core.quests.workspace import LOGS
from core.settings import Folders, Names, Section
from core.text.language import Phrase

_INIT = Path(__file__).with_name("supervisor.py").resolve()

NO_SHELL = Phrase(
    "Only the owner gets a shell on this machine, because bubblewrap cannot confine one here.",
    "这台机器上 bubblewrap 无法隔离命令，因此只有主人可以使用 shell。",
)


class ShellSettings(Section):
    confine: bool = True
    writable: Folders = ()
    readable: Folders = ()  # Hidden folders that everyone's commands may read.
    roots: Folders = ()  # Where people other than the owner may choose a --dir.
    pass_env: Names = ()  # Variables that everyone's jobs get, as they are.


class Grants(NamedTuple):
    """What one command gets on purpose, beyond the profile. Whoever grants it has checked it."""

    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()  # Interpreters' folders and credential files, even if hidden.
    variables: Mapping[str, str] = {}  # They pass unfiltered, and replace the gateway's.


NO_GRANTS = Grants()


class BindMount(NamedTuple):
    """What a sandbox has in the place of `path`."""

    path: Path
    source: Path
    writable: bool


class NeedsApproval(Exception):
    """The agent would get an unconfined shell, and the owner has not agreed to that yet."""


class Shell:
    def __init__(self, settings: ShellSettings, home: Home) -> None:
        self.settings, self._home = settings, home
        self.program = script.find_shell()
        self.can_confine = settings.confine and sandbox.works()

    def confines(self, quest: Quest, *, for_agent: bool) -> bool:
        """Whether a job must be confined. Raises if it may not run at all."""
        if not self.settings.confine or (quest.person_id == OWNER and not for_agent):
            return False
        if self.can_confine:
            return True
        if quest.person_id != OWNER:
            raise Refusal(NO_SHELL)
        if not quest.shell_approved:
            raise NeedsApproval
        return False

    def boundary(self, quest: Quest) -> Boundary:
        """The quest's files, with the /tmp that its agent's commands have."""
        boundary = quest.boundary(self._home)
        is_free = not self.can_confine and (quest.shell_approved or not self.settings.confine)
        return boundary.with_real_temp() if is_free and quest.person_id == OWNER else boundary

    def argv(
        self, job: Job, quest: Quest, cwd: Path, hidden: Sequence[Path], grants: Grants = NO_GRANTS
    ) -> list[str]:
        argv = script.argv(self.program, job.command)
        if not job.confined:
            return argv
        opened = [cwd] if job.council_run else []
        *jail, end = self.jail(quest, cwd, hidden, opened, grants, read_only=bool(opened))
        init = [str(Path(sys.executable).resolve()), "-IS", str(_INIT)]
        return [*jail, "--as-pid-1", end, *init, *argv]

    def jail(
        self,
        quest: Quest,
        cwd: Path,
        hidden: Sequence[Path],
        opened: Sequence[Path] = (),
        grants: Grants = NO_GRANTS,
        *,
        read_only: bool = False,
        bind_mounts: Sequence[BindMount] = (),
    ) -> list[str]:
        """The words that confine a command. `opened` can be written even if it is private."""
        boundary, private = quest.boundary(self._home), sandbox.private_paths(self._home)
        project, logs = boundary.workdir, boundary.folder / LOGS
        sandbox.refuse_links(*boundary.roots, logs, *grants.writable)
        if project and user_home.is_hidden(project):  # An earlier version accepted it.
            raise Refusal(PRIVATE(path=project))
        shared = [path for path in self._shared(boundary, grants) if not _within(path, private)]
        work = [*shared, *boundary.roots]
        hidden = sandbox.outside_project(hidden, quest)

        table = sandbox.base_table(self._home, quest)
        env = self._mount_home(table, quest, cwd, work)
        table.hide(*hidden)
        table.show(Path(self.program), *sandbox.installation(), *self.settings.readable)
        # What lies among the work shows already, and a job may have made it a link to anywhere.
        table.show(*(p for p in grants.readable if not _within(p, [*work, *private])))
        for path in shared:
            if not user_home.holds_home(path):
                table.bind(path, writable=True)
        if project and not user_home.holds_home(project):
            is_writable = not read_only and not boundary.protects_workdir
            table.bind(project, writable=is_writable)
            self._mount_repository(table, quest, project, [*hidden, *private], writable=is_writable)
        sandbox.mount_quest(table, self._home, quest, writable=not read_only)
        for path in opened:
            table.bind(path, writable=True)
        for path in (logs, self._bin):
            table.bind(path, writable=False)
        for path, source, writable in bind_mounts:
            table.bind(path, source, writable=writable)
        settings = [
            word
            for pair in env.items()
            for word in ("--setenv", *pair)
            if pair[0] not in grants.variables
        ]
        return sandbox.command(table, cwd, [*sandbox.accelerators(), *settings])

    def _mount_home(
        self, table: MountTable, quest: Quest, cwd: Path, work: Sequence[Path]
    ) -> dict[str, str]:
        own, home = self._home.person(quest.person_id), user_home.folder()
        table.bind(own / "cache", writable=True)
        env = {"XDG_CACHE_HOME": str(own / "cache")}
        if quest.person_id != OWNER or home == home.parent or not home.is_dir():
            return env | tool_home.mount_own(table, own)
        env |= tool_home.mount_owners(table, own, cwd, writable=_within(home, work))
        table.show(*(path for path in tool_home.interpreters() if not _within(path, work)))
        return env | tool_home.mount_model_caches(table, work)

    def _mount_repository(
        self,
        table: MountTable,
        quest: Quest,
        project: Path,
        hidden: Sequence[Path],
        *,
        writable: bool,
    ) -> None:
        """Let git commit in a project whose git directory lies outside it."""
        if not (git := repositories.git_directory(project)) or _within(git, hidden):
            return
        top = git.parent if git.name == ".git" else git
        if quest.person_id != OWNER and (
            not _within(top, self.settings.roots) or any(_within(path, [top]) for path in hidden)
        ):
            return  # They could not have chosen the whole repository.
        if project.is_relative_to(top):
            table.show(top)
        table.bind(git, writable=writable)
        for name in ("hooks", "config"):  # Both run code in the rest of the repository.
            table.bind(git / name, writable=False)

    def _shared(self, boundary: Boundary, grants: Grants) -> list[Path]:
        """Nothing opens a part of a project that is only to be read."""
        protected = boundary.roots[1:] if boundary.protects_workdir else ()
        return [p for p in (*self.settings.writable, *grants.writable) if not _within(p, protected)]

    def writable(self, boundary: Boundary) -> list[Path]:
        """The folders in which a confined command can keep its work."""
        roots = [boundary.folder] if boundary.protects_workdir else boundary.roots
        return [*roots, Path("/tmp"), *self._shared(boundary, Grants(boundary.allowed))]

    def variables(
        self, quest: Quest, grants: Grants = NO_GRANTS, *, confined: bool
    ) -> dict[str, str]:
        """The environment of one of the quest's commands."""
        env = self.environment(os.environ)
        if confined:
            env = variables.allowed(env, self.settings.pass_env, is_owner=quest.person_id == OWNER)
            own = self._home.person(quest.person_id) / "home"
            scripts = (
                user_home.folder() / tool_home.USER_BASE
                if quest.person_id == OWNER
                else own / ".local"
            ) / "bin"
            env["PATH"] += f"{os.pathsep}{scripts}"  # Where `pip install --user` puts them.
        return env | dict(grants.variables)

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """The user's environment, without our secrets, theirs, or our virtual environment."""
        env = variables.without_secrets(base, self.settings.pass_env)
        path = env.get("PATH", os.defpath).split(os.pathsep)
        if sys.prefix != sys.base_prefix:
            ours = Path(sys.prefix).resolve()
            path = [entry for entry in path if Path(entry).resolve() != ours / "bin"]
            if Path(env.get("VIRTUAL_ENV", "/")).resolve() == ours:
                del env["VIRTUAL_ENV"]
        return env | {"PATH": os.pathsep.join([*path, str(self._bin)]), "PYTHONUNBUFFERED": "1"}

    @property
    def _bin(self) -> Path:
        """A folder that holds only our command, so that jobs can call `questgate notify`."""
        folder = self._home.run / "bin"
        script = folder / "questgate"
        text = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -Im questgate "$@"\n'
        with contextlib.suppress(OSError):  # On a full disk, `rm` must run without it.
            folder.mkdir(parents=True, exist_ok=True)
            if not script.exists() or script.read_text() != text:
                script.write_text(text)
            script.chmod(0o755)
        return folder


def _within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
