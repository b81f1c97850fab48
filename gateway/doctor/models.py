"""Tries every configured model, and a coding agent with an empty session."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from connectors.setup import Problem
from core.acp.programs import BUILT_IN, Program
from core.agents.models.registry import table_of
from core.errors import Refusal
from core.secrets import redact
from core.text.language import Phrase, Text, say
from gateway.doctor import prices
from gateway.doctor.findings import Finding, Level, outcome
from gateway.doctor.model_test import try_model
from gateway.settings import Settings

TIMEOUT = 90

NONE = Phrase(
    "No model is set up. Watching runs needs none, but the built-in agent and councils do.",
    "尚未配置模型。监控作业不需要模型，内置智能体和智囊团才需要。",
)
RUN_SETUP = Phrase("Run `questgate setup`.", "请运行 `questgate setup`。")
READY = Phrase("{name} starts and opens a session.", "{name} 可以启动并建立会话。")
NOT_FOUND = Phrase("{command} is not on the PATH.", "PATH 中找不到 {command}。")
NO_SESSION = Phrase("{name} opens no session: {reason}", "{name} 无法建立会话：{reason}")
RUN = Phrase("Run: {command}", "请运行：{command}")
CHECK_PROGRAM = Phrase(
    "Run it by hand, and check [agents.programs.{name}].",
    "请手动运行它，并检查 [agents.programs.{name}]。",
)


async def check(settings: Settings) -> list[Finding]:
    tables = {table_of(name): each for name, each in settings.every_model.items()}
    checks = [outcome(table, try_model(each, table)) for table, each in tables.items()]
    if settings.agents.default != BUILT_IN:
        program = settings.agents.program(settings.agents.default)
        assert program
        checks.append(outcome("agent", try_agent(program)))
    tried, figures = await asyncio.gather(asyncio.gather(*checks), prices.check(tables))
    return [*tried, *figures] or [Finding("model", Level.WARNING, NONE, RUN_SETUP)]


async def try_agent(program: Program) -> Text:
    """It gets no prompt, so it spends nothing and does nothing."""
    from core.acp.connection import AgentConnection
    from core.acp.failures import SET_KEY, AgentError, AgentFailed
    from core.acp.launch import Launch

    name, by_hand = program.name, CHECK_PROGRAM(name=program.name)
    if (path := installed(program)) is None:
        fix = RUN(command=program.install) if program.install else by_hand
        raise Problem(NOT_FOUND(command=program.command[0]), fix)
    env = {key: value for key, value in os.environ.items() if not key.startswith("QUESTGATE_")}
    try:
        async with contextlib.AsyncExitStack() as stack, asyncio.timeout(TIMEOUT):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            launch = Launch([path, *program.command[1:]], env | dict(program.env), Path(folder))
            link = await AgentConnection.start(program, launch)
            stack.push_async_callback(link.close)
            await link.initialize()
            await link.begin({"cwd": folder, "mcpServers": []})
    except AgentError as error:
        fix = RUN(command=program.login) if error.needs_login and program.login else by_hand
        if error.needs_login and program.key_variable:
            fix = SET_KEY(name=name, variable=program.key_variable)
        raise Problem(NO_SESSION(name=name, reason=redact(str(error))), fix) from None
    except (Refusal, TimeoutError) as error:
        cause = say(error.cause, "en") if isinstance(error, AgentFailed) else ""
        reason = " ".join(cause.splitlines()) or type(error).__name__
        raise Problem(NO_SESSION(name=name, reason=reason), by_hand) from None
    return READY(name=name)


def installed(program: Program) -> str | None:
    found = shutil.which(Path(program.command[0]).expanduser())
    return found and str(Path(found).absolute())
