"""What a project adds to each of its commands: its grants, and its Python environment."""

import asyncio
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from core.errors import Refusal
from core.files import user_home
from core.files.home import Home
from core.jobs import activation, credentials, grants, logs, refused
from core.jobs.jobs import Job
from core.jobs.shell import Grants, Shell
from core.people import OWNER
from core.quests import quests, workspace
from core.quests.quests import Project, Quest
from core.store import Store
from core.text.language import Phrase

CHECK_SECONDS = 60
_MARK = "questgate-python:"
_PROBE = f'p=$(command -v python || command -v python3) && p="$p ($("$p" -V))"; echo "{_MARK}$p"'
_SETUP_FAILED = "The project's /env command failed, so nothing was run."

FAILED = Phrase(
    "That command failed, so the environment is as it was.\n{output}",
    "该命令执行失败，环境保持不变。\n{output}",
)
TOO_SLOW = Phrase("It had not ended after {seconds} s.", "{seconds} 秒后仍未结束。")


def grants_of(quest: Quest, shell: Shell, home: Home) -> Grants:
    """Folders are checked again, since a job could have swapped one for a link. This blocks."""
    project, writable = quest.project or Project(), []
    for folder in map(Path, project.folders):
        with contextlib.suppress(Refusal, OSError):
            grants.check_folder(folder, quest, shell, home, ())
            folder.mkdir(exist_ok=True)  # Scratch space gets purged.
            writable.append(folder)
    is_owner = quest.person_id == OWNER
    own = activation.kept(project.variables or {}) if is_owner else {}
    variables = activation.conda_functions({**os.environ, **own})
    readable = _interpreters(quest, home) if is_owner else []
    return Grants(writable, readable, variables | credentials.variables(project.credentials))


def launch(
    job: Job, quest: Quest, shell: Shell, home: Home, cwd: Path, hidden: Sequence[Path]
) -> tuple[list[str], dict[str, str]]:
    """A job's words and variables. This blocks."""
    given = grants_of(quest, shell, home)
    if job.council_run:
        given = Grants(readable=given.readable)
    *words, line = shell.argv(job, quest, cwd, hidden, given)
    env = shell.variables(quest, given, confined=job.confined)
    return [*words, prelude(quest, home) + line], env


def prelude(quest: Quest, home: Home) -> str:
    """Shell text that enters the environment. As variables, it would act outside the sandbox."""
    project, steps = quest.project or Project(), []
    layers = [activation.kept(project.variables or {})]
    if venv := _own_venv(quest, home):
        layers.append({"VIRTUAL_ENV": str(venv), "PATH": str(venv / "bin")})
    for name, value in (item for layer in layers for item in layer.items()):
        steps.append(f"export {name}={shlex.quote(value)}" + (':"$PATH"' if name == "PATH" else ""))
    if project.command:
        steps.append(
            f"__qg_cwd=$PWD; cd {shlex.quote(str(_folder(quest, home)))} && "
            f'eval {shlex.quote(project.command)} && cd "$__qg_cwd" || '
            f'{{ echo "{_SETUP_FAILED}" >&2; exit 1; }}'
        )
    return "".join(f"{step}; " for step in steps)


def python(quest: Quest, home: Home) -> str:
    """Which Python a command gets, without running anything."""
    project = quest.project or Project()
    if venv := _own_venv(quest, home):
        return str(venv / "bin/python")
    return project.python or _system_python(os.getenv("PATH", os.defpath))


def find_python(path: str) -> str | None:
    return shutil.which("python", path=path) or shutil.which("python3", path=path)


def probe(quest: Quest, shell: Shell, home: Home, hidden: Sequence[Path]) -> str:
    """Enter the environment as the agent would, and return its Python, if any. This blocks."""
    confined = shell.can_confine or shell.confines(quest, for_agent=False)
    (home.quest(quest.id) / workspace.LOGS).mkdir(parents=True, exist_ok=True)
    given, cwd = grants_of(quest, shell, home), _folder(quest, home)
    jail = shell.jail(quest, cwd, hidden, grants=given) if confined else []
    argv = [*jail, shell.program, "-c", prelude(quest, home) + _PROBE]
    with tempfile.TemporaryFile() as file:  # What it leaves running would hold a pipe open.
        process = subprocess.Popen(
            [argv[0], "--die-with-parent", *argv[1:]] if confined else argv,
            cwd=cwd,
            env=shell.variables(quest, given, confined=confined),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
        try:
            process.wait(CHECK_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise Refusal(FAILED(output=TOO_SLOW(seconds=CHECK_SECONDS))) from None
        file.seek(max(0, file.seek(0, os.SEEK_END) - 8000))
        output = logs.visible(file.read()).replace(_SETUP_FAILED, "").strip()
    # "conda actvate ml; true" succeeds, and so may a script with a mistake in it.
    if _MARK not in output or "command not found" in output:
        lines = output.partition(_MARK)[0].splitlines()[-6:]
        raise Refusal(FAILED(output="\n".join(map(logs.clip, lines))))
    return logs.clip(output.rpartition(_MARK)[2].partition("\n")[0])


async def find_refused(store: Store, shell: Shell, home: Home, job: Job) -> str | None:
    """The folder that a failed job could not write, or "" if none can be offered."""
    quest = await store.run(quests.get, job.quest_id)
    taken = await store.run(quests.workdirs_of_others, quest.person_id)
    return await asyncio.to_thread(_refused, job, quest, shell, home, taken)


def _refused(job: Job, quest: Quest, shell: Shell, home: Home, taken: Sequence[Path]) -> str | None:
    boundary = quest.boundary(home)
    if not refused.is_refusal(output := logs.excerpt(boundary, job.error_log, 64 << 10)):
        return None

    def check(path: Path) -> Path:
        grants.check_folder(path, quest, shell, home, taken)
        if grants.is_writable(path, quest, shell, home) or not str(path).isprintable():
            raise Refusal("The sandbox did not refuse it.")
        return path

    found = refused.folder(output, job.command, boundary.cwd / (job.workdir or "."), check)
    return str(found) if found else ""


def _folder(quest: Quest, home: Home) -> Path:
    return Path(quest.workdir) if quest.workdir else home.quest(quest.id)


def _own_venv(quest: Quest, home: Home) -> Path | None:
    """The project's `.venv`, unless another environment was chosen."""
    project = quest.project or Project()
    if activation.activates(project.command) or activation.chosen_prefix(project.variables or {}):
        return None
    venv = f"{quest.workdir or f'{home.path}/quests/{quest.id}'}/.venv"
    return Path(venv) if os.access(f"{venv}/bin/python", os.X_OK) else None


def _interpreters(quest: Quest, home: Home) -> list[Path]:
    """The environment's folders, which may lie where the sandbox shows nothing."""
    project, folder = quest.project or Project(), _folder(quest, home)
    named = [(project.variables or {}).get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    with contextlib.suppress(ValueError):
        named += [word.partition("/bin/activate")[0] for word in shlex.split(project.command or "")]
    prefixes = [folder / os.path.expanduser(text) for text in (*named, ".venv") if text]  # noqa: PTH111
    found = {each for prefix in prefixes for each in activation.interpreter_folders(prefix)}
    return sorted(path for path in found if not user_home.holds_home(path))


@lru_cache(maxsize=1)
def _system_python(path: str) -> str:
    """Jobs do not get the gateway's own virtual environment."""
    ours = None if sys.prefix == sys.base_prefix else Path(sys.prefix).resolve() / "bin"
    entries = [entry for entry in path.split(os.pathsep) if Path(entry).resolve() != ours]
    return find_python(os.pathsep.join(entries)) or "none"
