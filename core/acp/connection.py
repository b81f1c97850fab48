"""A running agent program, and the protocol spoken with it.

Messages stay plain dictionaries: the SDK's models drop a turn's usage, and refuse the extensions
that agents send.
"""

import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import Mapping
from typing import Any

import psutil
from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from core.acp import Json, failures
from core.acp.exchange import Exchange
from core.acp.failures import AgentError
from core.acp.launch import Launch
from core.acp.leftovers import AgentProcesses
from core.acp.programs import Program

log = logging.getLogger(__name__)

GRACE_SECONDS = 1.5
_STDERR_BYTES = 4000


class AgentConnection:
    def __init__(
        self,
        program: Program,
        process: asyncio.subprocess.Process,
        leftovers: AgentProcesses | None,
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.program, self._process, self._leftovers = program, process, leftovers
        self._is_at_work = False  # From a prompt until it has ended that turn by itself.
        self.capabilities: Json = {}
        self.session = ""
        self.listener: Exchange | None = None  # Without one, a replayed history is ignored.
        self._stderr_tail = b""
        self._stderr = asyncio.create_task(self._read_stderr(process.stderr))
        self._connection = Connection(self._handle, process.stdin, process.stdout)

    @classmethod
    async def start(
        cls, program: Program, launch: Launch, leftovers: AgentProcesses | None = None
    ) -> "AgentConnection":
        """Only an agent that will get no prompt, and so run no command, needs no `leftovers`."""
        if leftovers and (pids := await asyncio.to_thread(leftovers.end)):
            raise failures.still_running(program, pids)  # It would run that command twice over.
        mark = await asyncio.to_thread(leftovers.begin) if leftovers else {}
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *launch.argv,
                env=launch.env | mark,
                cwd=launch.cwd,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise failures.cannot_start(program, error) from None
        if leftovers:
            await asyncio.to_thread(leftovers.mark, process.pid)
        return cls(program, process, leftovers)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def can(self, group: str, feature: str) -> bool:
        declared = (self.capabilities.get(f"{group}Capabilities") or {}).get(feature)
        return declared is not None and declared is not False  # An empty object says yes.

    async def initialize(self) -> None:
        ours: Json = {"session": {"notices": {}}}  # Or Codex mixes its warnings into the reply.
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": ours}
        self.capabilities = (await self._ask("initialize", hello)).get("agentCapabilities") or {}

    async def resume(self, session: str, setup: Json) -> bool:
        """Whether the agent still has that conversation."""
        if self.can("session", "resume"):
            method = "session/resume"
        elif self.capabilities.get("loadSession"):
            method = "session/load"
        else:
            return False
        try:
            await self._ask(method, setup | {"sessionId": session})
        except AgentError as error:
            if error.needs_login:
                raise
            log.warning(
                "%s cannot resume its session, and starts anew: %s", self.program.name, error
            )
            return False
        await self._enter(session)
        return True

    async def begin(self, setup: Json) -> None:
        await self._enter((await self._ask("session/new", setup))["sessionId"])

    async def prompt(self, content: list[Json]) -> Json:
        self._is_at_work = True
        try:
            end = await self._ask("session/prompt", {"sessionId": self.session, "prompt": content})
        except AgentError:
            self._is_at_work = False
            raise
        self._is_at_work = end.get("stopReason") == "cancelled"
        return end

    async def cancel(self) -> None:
        with contextlib.suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.session})

    async def close(self) -> None:
        """Let it save its session, then end it and whatever it started.

        What it has detached on purpose lives on, unless its turn was cut short.
        """
        family = await asyncio.to_thread(_descendants, self._process.pid) if self.is_alive else []
        try:
            with contextlib.suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(GRACE_SECONDS):
                    await self._connection.close()
                    assert self._process.stdin
                    self._process.stdin.close()
                    await self._process.wait()
        finally:
            if self.is_alive or not psutil.pid_exists(self._process.pid):  # Or it is another's now.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            for process in family:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self._stderr.cancel()
        if leftovers := self._leftovers:
            await asyncio.to_thread(leftovers.end if self._is_at_work else leftovers.release)
        await self._ended()

    async def _enter(self, session: str) -> None:
        self.session = session
        if mode := self.program.mode:  # If this fails, so must the turn: it might act unasked.
            await self._ask("session/set_mode", {"sessionId": session, "modeId": mode})

    async def _ask(self, method: str, params: Json) -> Json:
        try:
            return await self._connection.send_request(method, params) or {}
        except RequestError as error:
            details = error.data.values() if isinstance(error.data, Mapping) else [error.data]
            said = [str(error), *(detail for detail in details if isinstance(detail, str))]
            raise AgentError(error.code, ": ".join(said), error.data) from None
        except ConnectionError:
            await self._ended()
            stderr = self._stderr_tail.decode(errors="replace")
            raise failures.crashed(self.program, self._process.returncode, stderr) from None

    async def _ended(self) -> None:
        with contextlib.suppress(TimeoutError):  # A child of its own may hold the pipes open.
            await asyncio.wait_for(self._process.wait(), GRACE_SECONDS)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> object:
        if method == "session/request_permission":
            chosen = await self.listener.permit(params) if self.listener else None
            if chosen is None:
                return {"outcome": {"outcome": "cancelled"}}
            return {"outcome": {"outcome": "selected", "optionId": chosen}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update" and self.listener and params["sessionId"] == self.session:
            self.listener.hear(params["update"])
        return None

    async def _read_stderr(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_BYTES:]
            if self.listener:
                for line in chunk[-_STDERR_BYTES:].decode(errors="replace").splitlines():
                    self.listener.hear_warning(line)


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []
