"""A copy of a program's state folders, which the owner's confined agent sees in their place.

The real ones hold hooks and settings that run unconfined when the owner uses the program by hand,
so the agent never writes them. All that comes back from it is a renewed token.
"""

import asyncio
import contextlib
import hashlib
import json
import logging
import re
import shutil
import threading
from collections.abc import AsyncIterator
from pathlib import Path

from core.acp.programs import Program, located
from core.errors import Refusal
from core.files.boundary import Boundary
from core.files.home import Home
from core.jobs.shell import BindMount
from core.people import OWNER

log = logging.getLogger(__name__)

SYNC_SECONDS = 3.0  # Renewing a token voids the old one, so neither side may keep that for long.
_LONGEST_LOGIN = 1 << 20
_RENEWABLE = re.compile(
    r"(access|refresh|id)_?token|access|refresh|last_refresh|expir(es|y)(_?(at|in|date))?",
    re.IGNORECASE,
)
_COPY_LOCK = threading.Lock()  # The owner's quests share one copy.


def renewed(login: object, theirs: object, key: str = "") -> object:
    """`login` with their tokens and expiry times. Any other field might name code to run."""
    if isinstance(login, dict) and isinstance(theirs, dict):
        return {name: renewed(value, theirs.get(name), name) for name, value in login.items()}
    is_alike = any(isinstance(login, t) and isinstance(theirs, t) for t in (str, int | float))
    return theirs if is_alike and theirs and _RENEWABLE.fullmatch(key) else login


class StateCopy:
    """Its plain methods block. The agent may have left links here, hence the `Boundary`."""

    def __init__(self, program: Program, home: Home) -> None:
        self._program = program
        self._own = Boundary(home.person(OWNER).resolve() / "agents" / program.name)

    def prepare_mounts(self) -> list[BindMount]:
        """Lend it the owner's settings and login as they are now."""
        self.sync_login()
        program, mounts = self._program, []
        with _COPY_LOCK:
            for real in located(program.state):
                if real.is_dir() or not (real.exists() or real.suffix):
                    real.mkdir(mode=0o700, parents=True, exist_ok=True)  # A place to mount on.
                    self._copy_of(real).mkdir(parents=True, exist_ok=True)
                else:
                    self._lend(real, _read(real))
                mounts += [BindMount(path, self._copy_of(real), True) for path in _names(real)]
            for real in located((*program.settings, *program.credentials)):
                if real.is_dir():
                    self._lend(real, None)  # A link in its place would lead the mount astray.
                    parents = _names(real.parent)
                    mounts += [BindMount(path / real.name, real, False) for path in parents]
                else:
                    self._lend(real, _read(real))
        return mounts

    def sync_login(self) -> None:
        self._own.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for real in located(self._program.credentials):
            try:
                with _COPY_LOCK:
                    self._sync(real)
            except (OSError, Refusal) as error:
                log.warning("Cannot share %s with %s: %s", real, self._program.name, error)

    @contextlib.asynccontextmanager
    async def sharing_login(self) -> AsyncIterator[None]:
        async def keep_up() -> None:
            while True:
                await asyncio.sleep(SYNC_SECONDS)
                await asyncio.to_thread(self.sync_login)

        await asyncio.to_thread(self.sync_login)
        task = asyncio.create_task(keep_up())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.to_thread(self.sync_login)

    def _sync(self, real: Path) -> None:
        """Whichever side has changed the login since it was lent gives it to the other."""
        receipt = self._own.folder / f"lent-{_digest(bytes(real))[:12].decode()}"
        login, lent = _read(real), _read(receipt)
        if login and _digest(login) == lent:
            login = self._take_back(real, login)
        if _digest(login) != lent:
            self._lend(real, login)
            self._own.write(receipt, _digest(login))

    def _take_back(self, real: Path, login: bytes) -> bytes:
        try:
            with self._own.open(self._copy_of(real)) as copy:
                before, theirs = json.loads(login), json.loads(copy.read(_LONGEST_LOGIN))
        except (Refusal, ValueError, RecursionError):  # Gone, or half written.
            return login
        if (after := renewed(before, theirs)) != before:
            login, target = json.dumps(after, indent=2).encode(), real.resolve()
            Boundary(target.parent).write(target, login)
        return login

    def _lend(self, real: Path, content: bytes | None) -> None:
        copy = self._own.resolve(self._copy_of(real).parent) / real.name
        if copy.is_symlink() or (content is None and not copy.is_dir()):
            copy.unlink(missing_ok=True)
        if content is not None:
            if copy.is_dir():
                shutil.rmtree(copy)
            self._own.write(copy, content)

    def _copy_of(self, real: Path) -> Path:
        return self._own.folder / real.relative_to(real.anchor)


def _names(path: Path) -> set[Path]:
    """A sandbox lacks the links among the home directory's hidden entries."""
    return {path.parent.resolve() / path.name, path.resolve()}


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _digest(content: bytes | None) -> bytes:
    return hashlib.sha256(content or b"").hexdigest().encode()
