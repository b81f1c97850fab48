"""Sits at a terminal in which `questgate` runs."""

import asyncio
import contextlib
import os
import pty
import sys
import tomllib

from tests.simulators.server import until
from tests.world import QUESTGATE

# Makes the pty its controlling terminal, which hidden input and Ctrl-C need.
_LOGIN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor
        self._output, self._read = b"", 0

    @property
    def screen(self):
        return self._output.decode(errors="replace")

    def take(self):
        try:
            self._output += os.read(self._descriptor, 1 << 16)
        except OSError:  # Its other end has closed.
            asyncio.get_running_loop().remove_reader(self._descriptor)

    async def sees(self, text):
        await until(lambda: text in self.screen[self._read :], 45, lambda: self.screen)
        self._read = self.screen.index(text, self._read) + len(text)

    async def answers(self, prompt, typed):
        await self.sees(prompt)
        await self.sees(": ")
        self.types(f"{typed}\n")

    def types(self, keys):
        os.write(self._descriptor, keys.encode())


@contextlib.asynccontextmanager
async def terminal(world, *words, program=QUESTGATE, **env):
    ours, theirs = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-Ic", _LOGIN, program, *map(str, words)),
        env=world.env | {"TERM": "xterm"} | env,
        cwd=world.folder,
        stdin=theirs,
    )
    os.close(theirs)
    seat, loop = Terminal(process, ours), asyncio.get_running_loop()
    loop.add_reader(ours, seat.take)
    try:
        yield seat
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        loop.remove_reader(ours)
        os.close(ours)


async def piped(world, *words, typed=(), **env):
    """Run a verb with these lines as its input. Returns its exit code and all that it printed."""
    process = await asyncio.create_subprocess_exec(
        *(QUESTGATE, *map(str, words)),
        env=world.env | env,
        cwd=world.folder,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate("".join(f"{line}\n" for line in typed).encode())
    return process.returncode, output.decode()


def saved(world):
    return tomllib.loads(world.home.config.read_text())


def flags(table, values):
    """`--set` for each of a table's settings."""
    texts = {k: str(v).lower() if isinstance(v, bool) else v for k, v in values.items()}
    return [f"--set={table}.{key}={text}" for key, text in texts.items()]
