"""`questgate service`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from core.errors import Refusal
from core.home import Home
from core.secrets import redact

Name = Annotated[str, typer.Option(help="The service's name. Each home needs its own.")]

verbs = typer.Typer()
service = typer.Typer(
    help="Keep the gateway running, with systemd or launchd.", no_args_is_help=True
)
verbs.add_typer(service, name="service")


@service.command()
def install(
    name: Name = "questgate",
    env: Annotated[list[str] | None, typer.Option(help="Also pass on this variable.")] = None,
    start: Annotated[bool, typer.Option(help="Whether to enable and start it.")] = True,
    show: Annotated[bool, typer.Option("--print", help="Only print the file.")] = False,
) -> None:
    """Run the gateway as your user's service, with this shell's PATH. Rerun it to update that."""
    from gateway import hosting, settings
    from gateway.service_files import Service, carried

    home, path = Home.locate(), _file_of(name)
    for connector, table in settings.load(home).connectors.items():  # Or it would fail unseen.
        hosting.checked_connector(connector, table)
    wanted = Service(name, sys.executable, home, carried(os.environ, env or ()))
    text = wanted.property_list() if _is_mac() else wanted.unit()
    if show:
        print(redact(text), end="")
        return
    if path.exists() and not wanted.is_same_home(path.read_text(errors="replace")):
        raise Refusal(f"{path} is for another home. Choose a --name, or uninstall that one first.")
    home.create()
    _write(path, text)
    _write(wanted.variables_file, wanted.environment_file())
    print(f"Wrote {path}", flush=True)
    if not start:
        return
    if _is_mac():
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{name}", may_fail=True)
        _run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(path))
        print(f"Started. Its log is {wanted.log}")
    else:
        for words in (["daemon-reload"], ["enable", path.name], ["restart", path.name]):
            _run("systemctl", "--user", *words)
        print(f"Started. To follow its log: journalctl --user -fu {name}")
        print("So that it and its jobs go on after you log out, run once: loginctl enable-linger")
    print("To sign in: questgate token --link")


@service.command()
def uninstall(name: Name = "questgate") -> None:
    """Stop the service and remove it. Jobs go on, and the home stays."""
    if not (path := _file_of(name)).exists():
        raise Refusal(f"There is no service {name}: {path} does not exist.")
    try:
        if _is_mac():
            _run("launchctl", "bootout", f"gui/{os.getuid()}/{name}")
        else:
            _run("systemctl", "--user", "disable", "--now", path.name)
    except Refusal as refusal:  # As when it was never started.
        print(refusal, file=sys.stderr)
    path.unlink()
    print(f"Removed {path}")


def _is_mac() -> bool:
    return sys.platform == "darwin"


def _file_of(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise Refusal("A service's name takes only letters, digits, dots, dashes and underscores.")
    if _is_mac():
        return Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    config = Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd/user" / f"{name}.service"


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.chmod(0o600)
        path.write_bytes(os.fsencode(text))
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None


def _run(*words: str, may_fail: bool = False) -> None:
    import subprocess

    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise Refusal(
            f"This machine has no {words[0]}. Run `questgate serve` under tmux, or in a container."
        ) from None
    if done.returncode and not may_fail:
        raise Refusal(
            f"`{' '.join(words)}` failed: {done.stderr.strip()}\n"
            "It needs your own login session, and not one from su, sudo or a container."
        )
