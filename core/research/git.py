"""Runs git on a repository that an agent can write, without running anything that it planted.

Git has no switch to ignore a repository's configuration, from which hooks, filters and monitors
all come. So it is given a directory of our own, which links to the objects and refs and nothing
else. Links planted among those are refused, and where commands are confined git is too, so that
a link made after the check leads nowhere that the agent could not go.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from core.errors import Refusal
from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs import sandbox
from core.people import OWNER
from core.quests.quests import Quest
from core.text import headline
from core.text.language import Phrase

NAME, EMAIL = "questgate", "questgate@localhost"
_LONGEST_SECONDS = 300
_LINKED = ("objects", "refs", "packed-refs", "shallow")
_ELSEWHERE = ("commondir", "objects/info/alternates")

NO_GIT = Phrase(
    "Research quests need git, which is not installed.", "研究任务需要 git，但本机没有安装。"
)
FAILED = Phrase("git {verb} failed: {cause}", "git {verb} 失败：{cause}")
LEADS_AWAY = Phrase(
    "{path} points away from the quest's own repository, so git was not run. Remove it.",
    "{path} 指向本任务仓库之外，因此没有运行 git。请删除它。",
)


@dataclass(frozen=True)
class Git:
    program: Sequence[str]
    private: Path
    folder: Path

    def __call__(
        self, *words: str, tree: Path | None = None, index: Path | None = None, feed: str = ""
    ) -> str:
        """Only `tree` and `index` say where to work. No `.git` file or folder is looked for."""
        tree = tree or self.folder
        return self.plain(
            *words,
            cwd=tree,
            feed=feed,
            GIT_DIR=str(self.private),
            GIT_WORK_TREE=str(tree),
            GIT_INDEX_FILE=str(index or self.private / "no-index"),
        )

    def plain(self, *words: str, cwd: Path, feed: str = "", **env: str) -> str:
        env |= {"PATH": os.defpath, "HOME": str(self.private), "LC_ALL": "C"}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        try:
            done = subprocess.run(
                [*self.program, "-C", str(cwd), *words],
                input=os.fsencode(feed),
                env=env,
                capture_output=True,
                timeout=_LONGEST_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Refusal(FAILED(verb=words[0], cause="timed out")) from None
        if done.returncode:
            cause = headline(done.stderr.decode(errors="replace"), 300)
            raise Refusal(FAILED(verb=words[0], cause=cause))
        return os.fsdecode(done.stdout).removesuffix("\n")


@contextlib.contextmanager
def session(
    home: Home, quest: Quest, *, confined: bool, hidden: Sequence[Path], omitted: Sequence[str]
) -> Iterator[Git]:
    """Git for the quest's repository, which is made if need be. Checkouts lack `omitted`."""
    program, folder = _program(), home.quest(quest.id)
    for needed in (folder, home.run):
        needed.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="git-", dir=home.run) as name:
        private = Path(name)
        _make_private_git_dir(private, folder / ".git", omitted)
        readable = [private, *([Path(quest.workdir)] if quest.workdir else [])]
        jail = _jail(home, quest, hidden, readable) if confined else []
        git = Git([*jail, program], private, folder)
        if not os.path.lexists(folder / ".git"):
            git.plain("init", "--quiet", "--initial-branch=main", "--template=", cwd=folder)
        _recover(folder, _inspect(folder / ".git"))
        _give_identity(git)
        yield git


@contextlib.contextmanager
def of_project(
    home: Home, quest: Quest, *, confined: bool, hidden: Sequence[Path]
) -> Iterator[Git | None]:
    """Git that only reads the repository of the quest's `--dir`, if that has one."""
    if (real := _project_git_dir(quest)) is None:
        yield None
        return
    for needed in (home.quest(quest.id), home.run):
        needed.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="git-", dir=home.run) as name:
        private = Path(name)
        _make_private_git_dir(private, real, ())
        jail = _jail(home, quest, hidden, [private, real]) if confined else []
        yield Git([*jail, _program()], private, private)


def _project_git_dir(quest: Quest) -> Path | None:
    """Only the owner, who may read all of the machine, is led out of the `--dir` to find it."""
    if not quest.workdir:
        return None
    workdir = Path(quest.workdir)
    if quest.person_id != OWNER:
        try:
            _inspect(workdir / ".git")
        except Refusal:
            return None
        return workdir / ".git"
    candidates = (folder / ".git" for folder in (workdir, *workdir.parents))
    if (found := next(filter(os.path.exists, candidates), None)) is None:
        return None
    with contextlib.suppress(OSError, ValueError):
        if found.is_file():  # A worktree's or a submodule's.
            found = found.parent / found.read_text().removeprefix("gitdir:").strip()
        if (found / "commondir").is_file():
            found /= (found / "commondir").read_text().strip()
        return found.resolve() if (found / "objects").is_dir() else None
    return None


def _program() -> str:
    if not (program := shutil.which("git")):
        raise Refusal(NO_GIT)
    return program


def _jail(home: Home, quest: Quest, hidden: Sequence[Path], readable: list[Path]) -> list[str]:
    sandbox.refuse_links(*readable)
    table = sandbox.base_table(home, quest)
    table.hide(*sandbox.outside_project(hidden, quest))
    table.show(*sandbox.program_files(Path(_program())))
    for path in readable:
        table.bind(path, writable=False)
    sandbox.mount_quest(table, home, quest, writable=True)
    return sandbox.command(table, home.quest(quest.id))


def _make_private_git_dir(private: Path, real: Path, omitted: Sequence[str]) -> None:
    """Make our own git directory, which shares only the real one's objects and refs."""
    for name in _LINKED:
        (private / name).symlink_to(real / name)
    (private / "HEAD").write_text("ref: refs/questgate/unborn\n")
    (private / "config").write_text(
        f"[core]\nlogAllRefUpdates = false\nsparseCheckout = {bool(omitted)}\n"
        f"[user]\nname = {NAME}\nemail = {EMAIL}\n"
    )
    (private / "info").mkdir()
    (private / "info/sparse-checkout").write_text("\n!/".join(["/*", *omitted]) + "\n")


def _recover(folder: Path, locks: Sequence[Path]) -> None:
    """Mend what a git that was killed leaves: a repository half made, and its locks."""
    for name in ("objects", "refs/heads"):
        (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError), (folder / ".git/HEAD").open("x") as head:
        head.write("ref: refs/heads/main\n")
    if locks and not _is_git_running(folder):
        for lock in locks:
            lock.unlink(missing_ok=True)


def _is_git_running(folder: Path) -> bool:
    """Ours copies a `--dir` from inside it, where the person's own git is no concern."""
    for process in psutil.process_iter(["name"]):
        with contextlib.suppress(psutil.Error):
            if process.info["name"] == "git":
                places = process.cwd(), process.environ().get("GIT_INDEX_FILE", "")
                if any(Path(place).is_relative_to(folder) for place in places):
                    return True
    return False


def _give_identity(git: Git) -> None:
    """The agent's own git needs one to commit."""
    with contextlib.suppress(Refusal), Boundary(git.folder).open(".git/config") as config:
        if b"email =" in config.read(100_000):
            return
    with contextlib.suppress(Refusal):  # Ours works without, whatever state the file is in.
        for key, value in (("user.name", NAME), ("user.email", EMAIL)):
            git("config", "--file", ".git/config", key, value)


def _inspect(real: Path) -> list[Path]:
    """Refuse a git directory in which anything leads elsewhere, and return its locks."""
    if real.is_symlink() or not real.is_dir():
        raise Refusal(LEADS_AWAY(path=".git"))
    for name in _ELSEWHERE:
        if os.path.lexists(real / name):
            raise Refusal(LEADS_AWAY(path=f".git/{name}"))
    folders, hooks = [str(real)], str(real / "hooks")  # Its hooks are never used.
    locks = []
    while folders:
        # The agent's own git may remove a folder under our feet.
        with contextlib.suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.path != hooks:
                        folders.append(entry.path)
                elif not entry.is_file(follow_symlinks=False):
                    raise Refusal(LEADS_AWAY(path=os.path.relpath(entry.path, real.parent)))
                elif entry.name.endswith(".lock"):
                    locks.append(Path(entry.path))
    return locks
