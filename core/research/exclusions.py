"""What stays out of checkpoints and of the baseline registry."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from core.errors import Refusal
from core.files.boundary import Boundary
from core.research.settings import ResearchSettings
from core.secrets import redact

ORDINARY_FILE = 50_000  # Bytes.
CLUTTER = ("__pycache__", ".venv", "node_modules", ".ipynb_checkpoints", ".pytest_cache")

_SECRET_FILE = re.compile(
    r"(^|/)(\.ssh/|\.aws/|(\.env(\.(?!example|sample|template)[\w.-]+)?|\.envrc|\.netrc|\.pypirc"
    r"|\.npmrc|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|kaggle\.json"
    r"|(credentials|secrets?)(\.(json|ya?ml|toml|txt))?|[^/]*\.(env|pem|key|p12|pfx))$)",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY-----|\b(sk-[\w-]*[A-Za-z0-9]{24}|gh[pousr]_[A-Za-z0-9]{30}"
    rb"|github_pat_\w{30}|hf_[A-Za-z0-9]{30}|AKIA[A-Z0-9]{16}\b)"
)


def reason_to_exclude(files: Boundary, name: str, largest: int) -> str | None:
    """Blocks. Why a file on disk must be left out."""
    try:
        with files.open(files.cwd / name) as file:
            if os.fstat(file.fileno()).st_size > largest:
                return "large"
            return objection(name, file.read(largest + 1), largest)
    except (OSError, Refusal):  # A running job may have just removed it.
        return "unreadable"


def data_sets(top: Path, names: list[str], settings: ResearchSettings) -> tuple[str, ...]:
    """Blocks. The folders with too much in them. A large file is left out by itself anyway."""
    most, folders = settings.most_new_files, [name.rpartition("/")[0] for name in names]
    too_full = {folder for folder, count in Counter(folders).items() if count > most}
    # One file that weighs too much stands for all of such a folder's.
    sizes = {os.path.join(each, "*"): (most + 1) * ORDINARY_FILE for each in too_full}  # noqa: PTH118
    for name in (name for name, at in zip(names, folders, strict=True) if at not in too_full):
        sizes[name] = 0
        with contextlib.suppress(OSError):
            size = (top / name).lstat().st_size
            sizes[name] = size if size <= settings.largest_file else 0
    return crowded(sizes, most)


def objection(path: str, content: bytes, largest: int) -> str | None:
    """Why a file must be left out. `content` need not go further than one byte over `largest`."""
    if len(content) > largest:
        return "large"
    if _SECRET_FILE.search(path) or _SECRET_TEXT.search(content):
        return "secret"
    text = content.decode(errors="replace")
    return "secret" if redact(text) != text else None


def crowded(sizes: Mapping[str, int], most: int) -> tuple[str, ...]:
    """The innermost folders that hold more than `most` of these files, each ending in a slash.

    A file counts for as many ordinary ones as it weighs, since a data set may be few but heavy.
    """
    directly: Counter[str] = Counter()
    for path, size in sizes.items():
        directly[path[: path.rfind("/") + 1]] += size // ORDINARY_FILE or 1
    loads: Counter[PurePosixPath] = Counter()
    for name, load in directly.items():
        loads.update(dict.fromkeys(PurePosixPath(name, "file").parents[:-1], load))
    full = []
    for folder in sorted(loads, key=lambda folder: -len(folder.parts)):
        if (load := loads[folder]) > most:
            full.append(f"{folder}/")
            loads.subtract(dict.fromkeys(folder.parents, load))
    return tuple(a for a in full if not any(b != a and a.startswith(b) for b in full))
