"""Chat commands. Each is one record, from which dispatch, help, menus and docs all derive."""

import difflib
import re
import unicodedata
from typing import get_args

from core.errors import Refusal
from core.text.language import Language, Phrase, join, say
from core.text.numerals import parse_number
from gateway.commands import (
    agents,
    attaching,
    budget,
    ending,
    files,
    hosts,
    jobs,
    models,
    personal,
    project,
    questions,
    queue,
    remotes,
    results,
    scheduling,
    sharing,
    skills,
    starting,
    status,
    steering,
)
from gateway.commands.call import Call, Command, Reply, Slow, command, declared_in
from gateway.councils import commands as council
from gateway.research import commands as research
from gateway.research import findings

INTRODUCTION = Phrase(
    "I watch your runs, wherever they are: start one with /run, or follow one with /attach.\n"
    "With a model, I also work on what you write in plain words. "
    "Each piece of work is a quest. Reply to one of my messages to reach its quest.",
    "作业在哪里运行，我都能盯着：用 /run 启动，或用 /attach 接管。\n"
    "配置模型后，还可以直接用文字告诉我要做什么。"
    "每件事是一个任务。回复某条推送，即可与对应的任务对话。",
)
UNKNOWN = Phrase(
    "There is no command /{name}. {advice} Nothing was sent to the agent.",
    "没有 /{name} 这个命令。{advice}这条消息没有发给智能体。",
)
DID_YOU_MEAN = Phrase("Did you mean /{name}?", "你是想用 /{name} 吗？")
# Until a platform or a message has shown a language.
IN_CHINESE = Phrase("发送 /lang 中文 可切换为中文。", "")
SEE_HELP = Phrase("/help lists them.", "/help 可查看全部命令。")

# "/data/run1 is full" and "/tmp.txt" begin with a path, not a command.
_SLASHED = re.compile(
    r"[/／]\s*([^\W\d][\w-]*)(?:[@＠]\w+)?[.。!！?？:：,，]?(?:\s+(.*))?", re.DOTALL
)
# Chinese puts no space before an argument.
_RUN_TOGETHER = re.compile(r"[/／]([A-Za-z]+)(?:[：，]|[:,]?(?=[\u4e00-\u9fff]))\s*(.*)", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"第(\w+)号|[#＃]?(\w+?)号?")


@command("/help", Phrase("List the commands", "查看命令"), "帮助", aliases=("start",))
def show_help(call: Call) -> Reply:
    def line(command: Command) -> Phrase:
        usage = f"/{command.name} {command.usage}".rstrip()
        word = f"（{command.words[0]}）" if command.words else ""
        return Phrase(f"{usage} – {command.summary.en}", f"{usage}{word} – {command.summary.zh}")

    if asked := _BY_NAME.get("".join(call.words).lstrip("/!")):
        return line(asked)
    sections = [join([title, *map(line, commands)]) for title, commands in GROUPS.items()]
    return join([INTRODUCTION, None if call.person.language else IN_CHINESE, *sections], "\n\n")


@command(
    "/every [WHEN TEXT|N off]",
    Phrase("Repeat a command or a message", "定时执行命令或发送消息"),
    "定时",
    aliases=("schedules",),
)
def every(call: Call) -> Reply:
    return scheduling.every(call, is_known, name_in)


GROUPS = {
    Phrase("Jobs", "作业"): declared_in(jobs, queue, project, results, attaching, remotes),
    Phrase("Start a quest", "开始任务"): declared_in(starting, research),
    Phrase("Steer", "操控"): declared_in(
        steering, questions, budget, skills, agents, models, council, ending
    ),
    Phrase("Look", "查看"): [*declared_in(status, findings, files, hosts), show_help],
    Phrase("You", "个人"): [*declared_in(personal), every, *declared_in(scheduling, sharing)],
}
COMMANDS = [command for commands in GROUPS.values() for command in commands]
_BY_WORD = {word: command for command in COMMANDS for word in command.words}
_BY_NAME = _BY_WORD | {name: c for c in COMMANDS for name in (c.name, *c.aliases)}
_LONGEST_FIRST = sorted(_BY_WORD, key=len, reverse=True)
_WORDS = re.compile(rf"([/／]\s*)?({'|'.join(_LONGEST_FIRST)})(.*)", re.DOTALL)


def parse(text: str) -> tuple[str, str] | None:
    """A command's name and argument, or None for ordinary text."""
    if match := _WORDS.fullmatch(text):
        slash, command, rest = match[1], _BY_WORD[match[2]], match[3]
        argument = rest.strip().lstrip("：:，, ")
        if slash:
            return command.name, argument
        # Without a slash, "完成第一个任务" is a request, and only "完成" or "完成 3" a command.
        bare = argument.rstrip("。！!.")
        number = _PLAIN_NUMBER.fullmatch(bare) if command.takes_number else None
        is_numbered = number and parse_number(number[1] or number[2]) is not None
        if not bare or is_numbered or re.fullmatch(command.unslashed, rest, re.DOTALL):
            return command.name, bare
    if (match := _RUN_TOGETHER.fullmatch(text)) and match[1].lower() in _BY_NAME:
        return match[1].lower(), match[2]
    if match := _SLASHED.fullmatch(text):
        return unicodedata.normalize("NFKC", match[1]).lower(), match[2] or ""
    return None


def is_known(text: str) -> bool:
    name, _ = parse(text) or ("", "")
    return name in _BY_NAME


def takes_shell(text: str) -> bool:
    name, _ = parse(text) or ("", "")
    return name in _BY_NAME and _BY_NAME[name].takes_shell


def is_command(call: Call) -> bool:
    return parse(call.message.text) is not None or questions.is_bare_answer(call)


def dispatch(call: Call) -> Reply | Slow:
    name, call.argument = parse(call.message.text) or (questions.answer.name, call.message.text)
    command = named(name)
    if command.on_host and call.addressee and not call.is_unclear:
        call.must_run_on(call.addressee.host)
    return command.run(call)


def named(name: str) -> Command:
    if command := _BY_NAME.get(name):
        return command
    close = difflib.get_close_matches(name[:40], _BY_NAME, 1)
    raise Refusal(
        UNKNOWN(name=name[:40], advice=DID_YOU_MEAN(name=close[0]) if close else SEE_HELP)
    )


def name_in(text: str) -> str | None:
    """The usual name of the command that a text gives, if it gives one."""
    return named(parsed[0]).name if (parsed := parse(text)) else None


def menus() -> dict[str, list[tuple[str, str]]]:
    return {
        language: [(command.name, say(command.summary, language)) for command in COMMANDS]
        for language in get_args(Language)
    }
