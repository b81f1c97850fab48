"""Relative links in a worktree, which lies elsewhere than the folder that they were made in."""

import os
from pathlib import Path

from core.files.user_home import real


def mend(tree: Path, origin: Path, name: str) -> None:
    """Have the link `name` lead where it does in `origin`, or to the worktree's copy of that."""
    link, origin = tree / name, real(origin)
    if link.parent.resolve() != link.parent or not link.is_symlink():
        return
    if (target := link.readlink()).is_absolute():
        return
    original = origin / name
    meant = _place(original.parent / target)
    # Any other link was made in a worktree, and so leads the same way from this one.
    is_original = original.is_symlink() and original.readlink() == target
    if not meant.is_relative_to(origin):
        if is_original:
            _point(link, meant)
    elif os.path.lexists(copy := tree / meant.relative_to(origin)) or not os.path.lexists(meant):
        if is_original and _place(link.parent / target) != copy:
            _point(link, Path(os.path.relpath(copy, link.parent)))
    else:
        _point(link, meant)


def leading_out(origin: Path, names: list[str]) -> list[str]:
    """Those of `origin`'s links that end outside it."""
    return [name for name in names if not real(origin / name).is_relative_to(real(origin))]


def _place(path: Path) -> Path:
    """Where a path is, without following it if it is a link itself."""
    return Path(os.path.normpath(real(path.parent) / path.name))


def _point(link: Path, target: Path) -> None:
    link.unlink()
    link.symlink_to(target)
