"""A quest's git repository: its records on one branch, and each line of work on its own.

A `--dir` is only ever read. Its files are copied to the branch `source`, from which the branch
`baseline` starts, and its own repository is not opened at all.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from core.errors import Refusal
from core.files.boundary import Boundary
from core.quests.workspace import LOGS, UPLOADS
from core.research import links
from core.research.exclusions import CLUTTER, data_sets, reason_to_exclude
from core.research.git import Git
from core.research.ledger import STATE, Ledger
from core.research.settings import ResearchSettings
from core.secrets import scrub
from core.text import headline, storable

WORKTREES, SOURCE, BASELINE = "worktrees", "source", "baseline"
# A worktree omits these, since a stale copy would be taken for the real one.
# fmt: off
RECORDS = (
    "brief.md", "plan.md", "status.md", "SUMMARY.md", STATE, "artifacts/", "ideas/", "memory/",
    "literature/", "experiments/main/", "experiments/analysis/", "paper/outlines/",
    "paper/selected_outline.json",
)
# fmt: on
_CLUTTER = [f"{name}/" for name in CLUTTER]
_NOT_HISTORY = [
    f"/{name}/" for name in (LOGS, UPLOADS, WORKTREES, "tmp", "artifacts/graphs", "paper/sent")
]
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Checkout(NamedTuple):
    tree: Path
    index_file: Path
    branch: str


class Commit(NamedTuple):
    branch: str
    head: str
    is_new: bool = False
    left_out: Sequence[str] = ()

    @property
    def omissions(self) -> str:
        """A sentence to append, if anything was left out."""
        more = f" and {len(self.left_out) - 8} more" if len(self.left_out) > 8 else ""
        names = storable(", ".join(self.left_out[:8]))
        return f" Left out of git: {names}{more}." if names else ""

    def __str__(self) -> str:
        verb = "Committed" if self.is_new else "Nothing new on"
        return f"{verb} {self.branch} at {self.head:.8}.{self.omissions}"


class Repository:
    """Every method blocks."""

    def __init__(
        self, git: Git, ledger: Ledger, workdir: Path | None, settings: ResearchSettings
    ) -> None:
        self.git, self._ledger, self._workdir, self._settings = git, ledger, workdir, settings
        self._folder = ledger.folder
        if not ledger.has(".git/info/exclude"):  # So that the agent's git overlooks them too.
            ledger.write(".git/info/exclude", "\n".join([*_CLUTTER, *_NOT_HISTORY]))

    def heads(self) -> dict[str, str]:
        """Each branch's commit, the most recent first."""
        shape = "--format=%(refname:lstrip=2) %(objectname)"
        listed = self.git("for-each-ref", "--sort=-committerdate", shape, "refs/heads")
        return dict(line.split(" ") for line in listed.splitlines())

    def records(self) -> Checkout:
        return self._checkout(self._folder, ".git")

    def workspace(self, worktree: str | None) -> Checkout:
        """Where work happens: a worktree, or else the `--dir`, or else the quest's folder."""
        if worktree:
            tree = self._real(worktree)
            if not tree.is_dir():
                raise Refusal(f"{worktree} is gone. artifact_activate_branch restores it.")
            return self._checkout(tree, f".git/worktrees/{tree.name}")
        if self._workdir:
            return Checkout(self._workdir, self._folder / ".git/source-index", SOURCE)
        return self.records()

    def commit(self, checkout: Checkout, message: str, *, allow_empty: bool = False) -> Commit:
        tree, index, branch = checkout
        if any((index.parent / name).exists() for name in _UNFINISHED):
            raise Refusal(f"Finish or abort the merge or rebase in {tree} first.")
        parent = self.heads().get(branch)
        # Starting from the last commit means that what the agent staged is checked as well.
        start = ("--reset", parent) if parent else ("--empty",)
        self.git("read-tree", "--no-sparse-checkout", *start, tree=tree, index=index)
        left_out = self._stage(checkout)
        content = self.git("write-tree", tree=tree, index=index)
        if parent and not allow_empty and content == self.git("rev-parse", f"{parent}^{{tree}}"):
            return Commit(branch, parent, left_out=left_out)
        head = self._add_commit(content, parent, message)
        self.git("update-ref", f"refs/heads/{branch}", head, parent or "")
        return Commit(branch, head, is_new=True, left_out=left_out)

    def fork(self, branch: str, start: str, message: str) -> None:
        """Make a branch, unless it exists. Its empty first commit tells what it is for."""
        if branch not in self.heads():
            self.point(branch, self._add_commit(f"{start}^{{tree}}", start, message))

    def point(self, branch: str, commit: str) -> None:
        self.git("update-ref", f"refs/heads/{branch}", commit)

    def worktree(self, branch: str) -> str:
        """The branch's folder, checked out if it is missing. Empty for where the quest began.

        `git worktree` would go by the repository's configuration, so we lay out its files.
        """
        if branch == self.records().branch or (self._workdir and branch == SOURCE):
            return ""
        name = branch.replace("/", "-")
        path, admin = f"{WORKTREES}/{name}", f".git/worktrees/{name}"
        tree, index = self._real(path), self._folder / admin / "index"
        unfilled = self._ledger.files.resolve(f"{admin}/unfilled")  # Outlasts a crash.
        if not self._ledger.names(path):  # Files that are there may be unsaved work, and stay.
            self._ledger.write(f"{admin}/unfilled", "")
        if unfilled.exists() or not self._ledger.has(f"{admin}/HEAD"):
            self._ledger.write(f"{admin}/commondir", "../..")
            self._ledger.write(f"{admin}/gitdir", str(tree / ".git"))
            self._ledger.write(f"{path}/.git", f"gitdir: ../../{admin}")
            fill = ["-u"] if unfilled.exists() else []
            unfilled.with_name("index.lock").unlink(missing_ok=True)
            self.git("read-tree", "--empty", tree=tree, index=index)
            self.git("read-tree", "--reset", *fill, f"refs/heads/{branch}", tree=tree, index=index)
            for link in self.links(Checkout(tree, index, branch)):
                links.mend(tree, self._workdir or self._folder, link)
            self._ledger.write(f"{admin}/HEAD", f"ref: refs/heads/{branch}")
            unfilled.unlink(missing_ok=True)
        if (found := self._checkout(tree, admin).branch) != branch:
            raise Refusal(f"{path} has {found} checked out. Run `git switch {branch}` there.")
        return path

    def uncommitted(self, checkout: Checkout) -> list[str]:
        """What a checkout holds and its branch does not. A folder of only such stands for them."""
        words = ["ls-files", "-z", "--others", "--directory"]
        words += [f"--exclude={pattern}" for pattern in _CLUTTER if pattern != ".venv/"]
        listed = self.git(*words, tree=checkout.tree, index=checkout.index_file)
        return list(filter(None, listed.split("\0")))

    def links(self, checkout: Checkout) -> list[str]:
        """The symbolic links that a checkout tracks."""
        listed = self.git(
            "ls-files", "-z", "--stage", tree=checkout.tree, index=checkout.index_file
        )
        return [line.partition("\t")[2] for line in listed.split("\0") if line.startswith("120000")]

    def _real(self, path: str) -> Path:
        if self._ledger.files.resolve(path) != self._folder / path:
            raise Refusal(f"{path} is a link, where a worktree should be. Remove the link.")
        return self._folder / path

    def _checkout(self, tree: Path, admin: str) -> Checkout:
        head = self._ledger.text(f"{admin}/HEAD", 1000).strip()
        if (branch := head.removeprefix("ref: refs/heads/")) == head:
            raise Refusal(f"{tree} is not on a branch. Run `git switch BRANCH` there.")
        return Checkout(tree, self._folder / admin / "index", branch)

    def _add_commit(self, content: str, parent: str | None, message: str) -> str:
        parents = ("-p", parent) if parent else ()
        subject = headline(scrub(message), 200)
        return self.git("commit-tree", content, *parents, feed=f"{subject}\n")

    def _stage(self, checkout: Checkout) -> list[str]:
        """Bring the index up to date, and return what was left out of it."""
        tree, index, _ = checkout
        files, largest = Boundary(tree), self._settings.largest_file
        changed = self._changed(tree, index)
        if tree != self._workdir:  # A link to data must reach later branches, even if ignored.
            changed += [name for name in self.uncommitted(checkout) if (tree / name).is_symlink()]
        crowded = data_sets(tree, changed, self._settings)
        left_out = [f"{folder} (too many files)" for folder in crowded]
        added, removed = [], []
        for name in changed:
            if name.startswith(crowded):
                continue
            path = tree / name
            if path.parent.resolve() != path.parent or not (path.is_symlink() or path.is_file()):
                removed.append(name)
            elif not path.is_symlink() and (why := reason_to_exclude(files, name, largest)):
                left_out.append(f"{name} ({why})")
            else:
                added.append(name)
        for names, how in ((removed, ["--force-remove"]), (added, ["--add", "--remove"])):
            if names:
                words = ("update-index", "--replace", *how, "-z", "--stdin")
                self.git(*words, tree=tree, index=index, feed="\0".join(names))
        return left_out

    def _changed(self, tree: Path, index: Path | None) -> list[str]:
        """Files that differ from the index. Those of a cloned repository count like any others."""
        ignored = _CLUTTER + (_NOT_HISTORY if tree == self._folder else [])
        words = ["-z", "--modified", "--others", "--exclude-standard"]
        words += [f"--exclude={pattern}" for pattern in ignored]
        changed = []
        for name in filter(None, self.git("ls-files", *words, tree=tree, index=index).split("\0")):
            if name.endswith("/"):
                changed += [name + inner for inner in self._changed(tree / name, None)]
            else:
                changed.append(name)
        return changed
