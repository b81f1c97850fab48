"""What systemd and launchd are told. Under either, a restart ends the gateway and spares jobs."""

import plistlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from core.errors import Refusal
from core.files.home import Home
from core.text.language import Phrase

# A service starts with almost no environment, and jobs inherit the gateway's.
_CARRIED = re.compile(
    r"PATH|LANG|LC_\w+|TZ|LD_LIBRARY_PATH|CUDA_\w+|CONDA_\w+|HF_(HOME|ENDPOINT)|SSL_CERT_\w+"
    r"|HF_(HUB|DATASETS)_CACHE|TORCH_HOME|MODELSCOPE_CACHE|XDG_CACHE_HOME"
    r"|(?i:(https?|all|no)_proxy)|QUESTGATE_\w+__\w+"
)

NOT_SET = Phrase(
    "--env takes the name of a variable that is set here, and not {name}.",
    "--env 需要一个已设置的环境变量名，而不是 {name}。",
)
UNNAMEABLE = Phrase(
    "systemd cannot name a path that has control characters in it.",
    "systemd 无法使用含控制字符的路径。",
)

_UNIT = """\
[Unit]
Description=questgate, which watches your runs and reports to your phone
StartLimitIntervalSec=0
{condition}
[Service]
Type=exec
ExecStart={command}
{home}
Environment={path}
EnvironmentFile=-{variables}
Restart=on-failure
RestartSec=5
TimeoutStopSec=15
# Jobs outlive the gateway, so only its own process is stopped.
KillMode=process
# A job that runs out of memory must not take the gateway with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def carried(environment: Mapping[str, str], also: Iterable[str]) -> dict[str, str]:
    """The variables that the service takes over from the shell that installs it."""
    names = [name for name in environment if _CARRIED.fullmatch(name)]
    for name in also:
        if name not in environment or not (name.isascii() and name.isidentifier()):
            raise Refusal(NOT_SET(name=name))
        names.append(name)
    return {name: environment[name] for name in names} | {"QUESTGATE_LOG__SIGN_IN_LINK": "false"}


@dataclass(frozen=True)
class Service:
    name: str
    python: str
    home: Home
    variables: Mapping[str, str]
    host: str | None = None  # Where other machines see the unit too, and would each start it.

    @property
    def command(self) -> list[str]:
        return [self.python, "-P", "-m", "questgate", "serve"]

    @property
    def variables_file(self) -> Path:
        """Some may be secrets, and confined commands can read a unit but not the home."""
        return self.home.run / "service.env"

    @property
    def log(self) -> Path:
        return self.home.run / "gateway.log"

    def is_same_home(self, installed: str) -> bool:
        """Whether an existing unit or property list serves this home."""
        return self._setting in installed.splitlines() or f">{escape(str(self.log))}<" in installed

    @property
    def _setting(self) -> str:
        return f"Environment={_word(f'QUESTGATE_HOME={self.home.path}')}"

    def unit(self) -> str:
        if not f"{self.python}{self.home.path}".isprintable():
            raise Refusal(UNNAMEABLE)
        return _UNIT.format(
            command=" ".join(map(_word, self.command)),
            condition=f"ConditionHost={self.host}\n" if self.host else "",
            home=self._setting,
            path=_word(f"PATH={self.variables.get('PATH', '/usr/local/bin:/usr/bin:/bin')}"),
            variables=str(self.variables_file).replace("%", "%%"),
        )

    def environment_file(self) -> str:
        rest = {name: value for name, value in self.variables.items() if name != "PATH"}
        escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", value) for name, value in rest.items()}
        return "".join(f'{name}="{value}"\n' for name, value in escaped.items())

    def property_list(self) -> str:
        agent = {
            "Label": self.name,
            "ProgramArguments": self.command,
            "EnvironmentVariables": {**self.variables, "QUESTGATE_HOME": str(self.home.path)},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,  # Jobs outlive the gateway.
            "ProcessType": "Interactive",  # Otherwise jobs are throttled.
            "StandardOutPath": str(self.log),
            "StandardErrorPath": str(self.log),
        }
        return plistlib.dumps(agent).decode()


def _word(text: str) -> str:
    """One word of a unit, in which systemd expands nothing."""
    if re.fullmatch(r"[\w/.:=-]+", text, re.ASCII):
        return text
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        text = text.replace(special, escaped)
    return f'"{text}"'
