"""Checks of the machine itself. Each may block."""

import contextlib
import json
import os
import shutil
from pathlib import Path

from core.files.home import EXPOSED, Home
from core.jobs import reserve, sandbox, variables
from core.jobs.shell import ShellSettings
from core.text.language import Phrase, Text, join
from gateway.doctor.findings import Finding, Level
from gateway.operations import logout

LOW, FULL = 1 << 30, 50 << 20
# Ubuntu's own profile lets bubblewrap make namespaces, and gives its children no capabilities.
_APPARMOR = (
    "sudo apt install apparmor-profiles",
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
)
_SYSCTLS = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
_DOCKER = " ".join(
    f"--security-opt {name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")
)
_PROBE = "bwrap --unshare-pid --ro-bind / / --proc /proc true"

CONFINED = Phrase("bubblewrap confines the agent's shell.", "智能体的 shell 由 bubblewrap 隔离。")
SWITCHED_OFF = Phrase(
    "It is off, so agents and other people can reach all of your files.",
    "隔离已关闭，智能体和其他人可以访问你的全部文件。",
)
SWITCH_ON = Phrase("Set shell.confine = true.", "请设置 shell.confine = true。")
MISSING = Phrase("bubblewrap is not installed.", "没有安装 bubblewrap。")
INSTALL = Phrase(
    "On Linux, install it, as with `sudo apt install bubblewrap`. Other systems have none.",
    "在 Linux 上请安装它，例如 `sudo apt install bubblewrap`。其他系统没有该工具。",
)
FORBIDDEN = Phrase(
    "This system denies bubblewrap its namespaces.", "系统禁止 bubblewrap 创建命名空间。"
)
RUN_THESE = Phrase("Run these, then restart the gateway:", "请运行以下命令，然后重启网关：")
IN_A_CONTAINER = Phrase(
    "No command inside this container can allow it. If you start the container yourself, add "
    "these to `docker run`. In a rented one it cannot be fixed.",
    "容器内的任何命令都无法解除该限制。如果容器由你自己启动，请给 `docker run` 加上以下选项；"
    "租用的容器则无法解决。",
)
NO_KNOWN_FIX = Phrase(
    "No setting that questgate knows is the cause, so no command is known to fix it. Show your "
    "administrator what `{probe}` prints.",
    "原因不是 questgate 已知的任何设置，因此没有已知的修复命令。请把 `{probe}` 的输出交给管理员。",
)
PROXY_LOGIN = Phrase(
    "Jobs get {names} without the password, so the proxy may refuse them.",
    "作业得到的 {names} 不含密码，代理可能会拒绝它们。",
)
PASS_PROXY = Phrase(
    "To give it to everyone's jobs, set shell.pass_env = {names}.",
    "如需交给所有人的作业，请设置 shell.pass_env = {names}。",
)
MEANWHILE = Phrase(
    "Each quest asks you before it gets a shell, and other people get none.",
    "每个任务使用 shell 前都会先征得你的同意，其他人则无法使用。",
)
FONT = Phrase("Charts draw Chinese in {name}.", "图表用 {name} 显示中文。")
NO_FONT = Phrase(
    "No font has Chinese, so charts cannot show it.", "没有中文字体，图表无法显示中文。"
)
ADD_FONT = Phrase(
    "Install one, as with `sudo apt install fonts-wqy-microhei`.",
    "请安装一种，例如 `sudo apt install fonts-wqy-microhei`。",
)
FREE = Phrase("{free:.1f} GB are free in {path}.", "{path} 还有 {free:.1f} GB 可用。")
IS_FULL = Phrase(
    "{path} is full: its disk or your quota has no space, or no inodes, left.",
    "{path} 已满：所在磁盘或你的配额已没有空间或 inode。",
)
MAKE_ROOM = Phrase(
    "Make room, as by /delete on old quests, or move QUESTGATE_HOME to a larger disk.",
    "请腾出空间（例如用 /delete 删除旧任务），或把 QUESTGATE_HOME 移到更大的磁盘。",
)
READ_ONLY = Phrase("{path} is not a folder that you can write.", "{path} 不是可写的目录。")
CHOOSE_HOME = Phrase(
    "Correct its owner or mode, or set QUESTGATE_HOME.",
    "请更正其属主或权限，或设置 QUESTGATE_HOME。",
)
CLOSE = Phrase(
    "The gateway closes it when it starts. If it cannot, use a folder of your own.",
    "网关启动时会收紧其权限。如果无法收紧，请改用你自己的目录。",
)


def linger() -> list[Finding]:
    if (is_on := logout.lingers()) is None:
        return []
    if is_on:
        return [Finding("linger", Level.OK, logout.LINGERS)]
    return [Finding("linger", Level.WARNING, logout.NO_LINGER, logout.how_to_linger())]


def privacy(home: Home) -> list[Finding]:
    causes = [EXPOSED(path=path) for path in home.exposed()]
    return [Finding("privacy", Level.WARNING, join(causes), CLOSE)] if causes else []


def confinement(settings: ShellSettings) -> Finding:
    if not settings.confine:
        return Finding("confinement", Level.WARNING, SWITCHED_OFF, SWITCH_ON)
    if sandbox.works():
        return Finding("confinement", Level.OK, CONFINED)
    cause, fix = (FORBIDDEN, how_to_allow()) if shutil.which("bwrap") else (MISSING, INSTALL)
    return Finding("confinement", Level.WARNING, join([cause, MEANWHILE]), fix)


def how_to_allow(root: Path = Path("/")) -> Text:
    """What lets bubblewrap make its namespaces on the system whose files are under `root`."""

    def sysctl(name: str) -> str:
        with contextlib.suppress(OSError):
            return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
        return ""

    if any(os.path.exists(root / mark) for mark in _CONTAINER_MARKS):  # noqa: PTH110
        return join([IN_A_CONTAINER, _DOCKER])
    commands = [
        f"echo {name}={value} | sudo tee -a /etc/sysctl.d/90-userns.conf"
        for name, value in _SYSCTLS.items()
        if sysctl(name) == "0"
    ]
    if commands:
        commands.append("sudo sysctl --system")
    if sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
        commands += _APPARMOR
    return join([RUN_THESE, *commands]) if commands else NO_KNOWN_FIX(probe=_PROBE)


def proxy_login(settings: ShellSettings) -> list[Finding]:
    if not (names := variables.proxies_without_login(os.environ, settings.pass_env)):
        return []
    cause, listed = PROXY_LOGIN(names=", ".join(names)), json.dumps([*settings.pass_env, *names])
    return [Finding("job proxy", Level.WARNING, cause, PASS_PROXY(names=listed))]


def fonts() -> Finding:
    from core.charts.render import chinese_font  # matplotlib loads while others await answers.

    if name := chinese_font():
        return Finding("fonts", Level.OK, FONT(name=name))
    return Finding("fonts", Level.WARNING, NO_FONT, ADD_FONT)


def disk(home: Home) -> Finding:
    nearest = next(filter(os.path.exists, (home.path, *home.path.parents)))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return Finding("disk", Level.FAILED, READ_ONLY(path=nearest), CHOOSE_HOME)
    places = [path.resolve().parent if path.is_file() else path for path in _parts(home, nearest)]
    if full := [path for path in places if reserve.is_full(path)]:
        return Finding("disk", Level.FAILED, IS_FULL(path=full[0]), MAKE_ROOM)
    free, path = min((shutil.disk_usage(path).free, path) for path in places)
    return room(Home(path), free)


def _parts(home: Home, nearest: Path) -> list[Path]:
    """Each may be on a disk of its own."""
    return [nearest, *filter(os.path.exists, (home.database, home.quests, home.run))]


def room(home: Home, free: int) -> Finding:
    cause = FREE(free=free / 2**30, path=home.path)
    if free >= LOW:
        return Finding("disk", Level.OK, cause)
    return Finding("disk", Level.FAILED if free < FULL else Level.WARNING, cause, MAKE_ROOM)
