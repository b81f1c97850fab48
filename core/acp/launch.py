"""An agent's command line and environment, which decide whose login and files it can reach."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from core import secrets
from core.acp import failures
from core.acp.programs import Program
from core.acp.state_copy import StateCopy
from core.errors import Refusal
from core.files.home import Home
from core.jobs import project_shell, sandbox
from core.jobs.shell import Grants, Shell
from core.people import OWNER
from core.quests.quests import Quest
from core.quests.workspace import LOGS
from core.text.language import Phrase

UNCONFINED = Phrase(
    "Only the owner can use an outside agent here, because bubblewrap is off or does not work.",
    "这台机器上的 bubblewrap 已关闭或不可用，因此只有主人可以使用外部智能体。",
)


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    cwd: Path


def confines(program: Program, quest: Quest, shell: Shell) -> bool:
    """Raises `NeedsApproval` or `Refusal` if the program may not run at all."""
    if quest.person_id == OWNER:
        return program.confine and shell.confines(quest, for_agent=True)
    if not shell.can_confine:
        raise Refusal(UNCONFINED)
    return True


def prepare(
    program: Program, quest: Quest, shell: Shell, home: Home, hidden: Sequence[Path]
) -> Launch:
    """Makes the folders that it needs, so it blocks."""
    boundary = quest.boundary(home)
    (boundary.folder / LOGS).mkdir(parents=True, exist_ok=True)
    cwd = boundary.workdir or boundary.folder  # Not its worktree: agents file sessions by folder.
    confined = confines(program, quest, shell)
    grants = project_shell.grants_of(quest, shell, home)
    env = _environment(program, quest, shell, grants, confined=confined)
    path = os.path.expanduser(program.command[0])  # noqa: PTH111
    if (executable := shutil.which(path, path=env["PATH"])) is None:
        raise failures.missing(program)
    argv = [str(Path(executable).absolute()), *program.command[1:]]
    readable = [*grants.readable, *sandbox.program_files(Path(argv[0]))]
    if prelude := project_shell.prelude(quest, home):  # Its input and output carry the protocol.
        argv = [shell.program, "-c", f'{{ {prelude}}} >&2 </dev/null; exec "$0" "$@"', *argv]
    if confined:
        try:
            is_owner = quest.person_id == OWNER
            bind_mounts = StateCopy(program, home).prepare_mounts() if is_owner else []
            grants = grants._replace(readable=readable)
            bwrap, *jail = shell.jail(quest, cwd, hidden, (), grants, bind_mounts=bind_mounts)
        except (OSError, Refusal) as error:
            raise failures.cannot_start(program, error) from None
        argv = [bwrap, "--die-with-parent", *jail, *argv]
    return Launch(argv, env, cwd)


def _environment(
    program: Program, quest: Quest, shell: Shell, grants: Grants, *, confined: bool
) -> dict[str, str]:
    env, given = shell.variables(quest, grants, confined=confined), dict(program.env)
    if quest.person_id == OWNER:
        given |= {name: os.environ[name] for name in program.pass_env if name in os.environ}
    for name in given.keys() - shell.environment(given):  # Those that no job would be given.
        secrets.guard(given[name])
    return env | given
