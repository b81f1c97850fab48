"""Undoes what a keyboard or a chat does to a shell command, where a shell could not mean it."""

import re

from core.secrets import redact
from core.text import abridge
from core.text.language import Phrase

READ_AS = Phrase(
    "With plain dashes and quotes, the command is:\n{command}",
    "已还原输入法改写的短横线和引号，实际命令为：\n{command}",
)

_STRAIGHT = str.maketrans("“”„‘’‚", "\"\"\"'''")
_OPTION = re.compile(r"(?<![^\s\"'=(])(?:-[—–]|[—–][-—–]?|－－?)(?=[A-Za-z])")
# A quotation opens a word or an option's value. After any other letter it is part of the text.
_OPENS = r"(?:(?<!\w)|(?<=\s-[A-Za-z]))"
_PIECE = re.compile(
    r"""(?P<literal>\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)\#[^\n]*"""
    r"""|(?<!<)<<-?\ *['"\\]?(?P<end>\w++)['"]?[^\n]*+.*?(?:^\t*(?P=end)$|\Z))"""
    rf"""|{_OPENS}[“”„](?P<double>(?:[^“”"\\]|\\.)*+)[“”"]"""
    rf"""|{_OPENS}[‘’‚](?P<single>(?:[^‘’']|(?<=[A-Za-z])’(?=[A-Za-z]))*+)[‘’']"""
    rf"|(?P<option>{_OPTION.pattern})"
    r"|(?P<alone>(?<=\s)—(?=\s))|(?P<space>\u00a0)",
    re.DOTALL | re.MULTILINE,
)
_PRINTS = re.compile(r"\b(echo|printf)\s[^;&|\n]*$")
_CODE_BLOCK = re.compile(r"```(?:(?:sh|bash|zsh|shell)\n)?((?:(?!```).)++)```", re.DOTALL)
_CODE_LINES = re.compile(r"(?:`[^`\n]++`(?:\n++|\Z))++")

_ONE_HYPHEN = {"find", "ffmpeg", "ffprobe", "gcc", "g++", "java", "convert"}
_BUNDLING = {
    *("ls", "rm", "cp", "mv", "ln", "mkdir", "chmod", "chown", "du", "df", "tar", "zip", "unzip"),
    *("grep", "rg", "sed", "sort", "uniq", "wc", "head", "tail", "diff", "cut", "tr", "echo"),
    *("ps", "top", "free", "pgrep", "pkill", "kill", "set", "bash", "sh", "git", "nvidia-smi"),
    *("ssh", "scp", "rsync", "curl", "wget", "ss", "netstat", "lsof", "uname", "watch"),
}
# After its first argument, the options on a shell's or ssh's line may be another program's.
_PROGRAM = re.compile(
    r"\s*+(?:(?:sudo|time|nohup|xargs|env|\w++=\S*+)\s++)*+(?:\S*/)?+"
    r"(?!(?:bash|sh|ssh|watch)\s++\S)(\S+)"
)
_COMMAND_START = re.compile(r"[;&|(`\n]|[-–]exec(?:dir)?\s")
_BUNDLE = re.compile(r"[A-Za-z]{2,4}\d*|[A-Za-z][^\W_aeiou]{1,7}")
# These tools' long options that look like bundles. As one, `tar -file a` would write to `ile`.
_LONG = re.compile(
    "acls|all|and|auto|bare|base|beep|bzip2|cert|cols|copy|crlf|data|date|diff|dirs?|echo|edit|"
    "e?uid|exec|fail|ff|file|form|from|full|get|giga|gzip|hard|head|help|hide|hsts|http[0-3]|info|"
    "ipv[46]|jobs|json|keep|key|kill|kilo|link|list|lock|log|long|loop|lzip|lzma|lzop|mega|mode|"
    "move|name|net|next|norc|not|ntlm|null|only|onto|ours|pass|port|p?pid|quit|rate|raw|repo|root|"
    "rows|seek|sid?|sign|size|skip|soft|sort|ssl|stat|sync|tags|tcp|text|thin|time|tty|type|udp|"
    "unix|url|user|utc|wait|wide|zero|zstd"
)


def restore(command: str) -> str:
    """Straight quotes, comments and here-documents keep whatever is inside them."""
    command = _without_code_marks(command)
    return command if command.isascii() else _PIECE.sub(_restored, command)


def note(typed: str, command: str) -> Phrase | None:
    """Shows `command` if `restore` has changed what was typed."""
    is_same = restore(typed) == _without_code_marks(typed)
    return None if is_same else READ_AS(command=abridge(redact(command), 1000))


def _without_code_marks(command: str) -> str:
    """Given a whole command in backticks, a shell would also run whatever that prints."""
    if block := _CODE_BLOCK.fullmatch(command):
        return block[1].strip()
    return command.replace("`", "") if _CODE_LINES.fullmatch(command) else command


def _restored(piece: re.Match[str]) -> str:
    if (inside := piece["double"]) is not None:
        return '"' + _OPTION.sub(_hyphens, inside.translate(_STRAIGHT)) + '"'
    if (inside := piece["single"]) is not None:  # A straight apostrophe would end the quotation.
        return "'" + _OPTION.sub(_hyphens, re.sub("[“”„]", '"', inside)) + "'"
    if piece["option"]:
        return _hyphens(piece)
    if piece["alone"]:
        is_prose = _PRINTS.search(piece.string, max(0, piece.start() - 200), piece.start())
        return piece[0] if is_prose else "--"
    return " " if piece["space"] else piece[0]


def _hyphens(dash: re.Match[str]) -> str:
    """An en dash may be either: editors make it of the hyphen in `ls -la`, and of two as well."""
    if dash[0] != "–":
        return "-" if dash[0] == "－" else "--"
    name = re.split(r"[^\w=-]", dash.string[dash.end() : dash.end() + 40])[0]
    before = dash.string[max(0, dash.start() - 200) : dash.start()]
    found = _PROGRAM.match(_COMMAND_START.split(before)[-1])
    program = found[1] if found else ""
    is_letter = re.match(r"[A-Za-z](?![A-Za-z_-])", name)
    is_bundle = program in _BUNDLING and _BUNDLE.fullmatch(name) and not _LONG.fullmatch(name)
    return "-" if is_letter or is_bundle or program in _ONE_HYPHEN else "--"
