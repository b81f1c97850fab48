"""All who may be writing metric files, and what this machine's processes show of them."""

import contextlib
import math
import os
import re
import socket
import time
from collections import defaultdict
from pathlib import Path

import psutil

from core.watch.files import formats, ownership
from core.watch.files.ownership import Candidate, Tie, Writer

FRESH_SECONDS = 0.2
PID_REUSE_SECONDS = 10  # A pid that is in two lists this close together is one process.
SETTLE_SECONDS = 1.5  # For a run to record its settings and name its folder, when it has rivals.
MOST_PROCESSES, MOST_ENDED = 200, 200


class Writers:
    """Shared by all the jobs under watch, on the watcher's one thread."""

    def __init__(self) -> None:
        self.jobs: dict[int, Writer] = {}
        self._strangers: dict[tuple[str, str], Writer] = {}  # By folder and command.
        self._children: dict[int, list[psutil.Process]] = {}
        self._listed_at = -math.inf

    def end(self, job_id: int) -> None:
        """An ended job is remembered, or its files would pass for those of one that goes on."""
        if (writer := self.jobs.get(job_id)) and writer.ended_at is None:
            writer.ended_at, writer.root_pid = time.time(), None
        ended = [each for each, writer in self.jobs.items() if writer.ended_at]
        for each in ended[:-MOST_ENDED]:
            del self.jobs[each]

    def inspect(self, writer: Writer, oldest: float = 0) -> None:
        """A list of processes that is up to `oldest` seconds old will do."""
        if len(writer.pids) > 10 * MOST_PROCESSES:
            writer.pids.clear()
        for process in self._tree(writer.root_pid, oldest)[:MOST_PROCESSES]:
            with contextlib.suppress(psutil.Error, OSError):
                writer.pids |= {process.pid, *_pids_in_sandbox(process.pid)}
                if len(writer.folders) < MOST_PROCESSES and (folder := process.cwd()) != "/":
                    writer.folders.add(folder)
                writer.open_files |= _written_by(process)

    def owns(self, writer: Writer, file: Candidate, *, is_last_chance: bool) -> bool | None:
        """None if it is too early to say, or nothing tells it from its rivals yet."""
        rivals = [w for w in self.jobs.values() if w.machine == writer.machine and w is not writer]
        # A run that ended before this one began may have written a file of the same name.
        rivals = [each for each in rivals if (each.ended_at or math.inf) > writer.started_at]
        if any(file.key in each.owned for each in rivals if each.ended_at is None):
            return False
        for each in [writer, *(each for each in rivals if each.could_write(file))]:
            self.inspect(each)
        writers = [each for each in (writer, *rivals) if each.could_write(file)]
        if not writer.machine and not any(each.is_proven(file) for each in writers):
            host, pid = file.host_and_pid
            is_from_afar = host and not host.startswith(socket.gethostname())
            if (is_from_afar and not writer.mention_of(file)) or _is_python(pid, file.born_at):
                return False
            writers += self._strangers_beside(writer, file)
        is_young = -1 <= time.time() - file.born_at < SETTLE_SECONDS and not is_last_chance
        if is_young and len(writers) > 1 and sum(each.is_proven(file) for each in writers) != 1:
            return None
        found = ownership.owners(file, writers)
        if len(found) == 1:
            found[0].owned[file.key] = file
            return found[0] is writer
        for each in found:
            each.tied.setdefault(file.key, Tie(file, len(found)))
        return None if writer in found else False

    def _strangers_beside(self, writer: Writer, file: Candidate) -> list[Writer]:
        """Processes of no job, in its folder, that run the same script or have the file open."""
        ours = {p.pid for job in self.jobs.values() for p in self._tree(job.root_pid)}
        found = {}
        for process in (each for group in self._processes().values() for each in group):
            with contextlib.suppress(psutil.Error, OSError):
                if process.pid in ours or (folder := process.cwd()) not in writer.folders:
                    continue
                command = " ".join(process.cmdline())
                new = Writer(command, process.create_time(), folders={folder})
                stranger = self._strangers.get((folder, command), new)
                stranger.open_files |= _written_by(process)
                is_alike = "python" in process.name() and stranger.program == writer.program
                if stranger.is_proven(file) or (is_alike and "questgate run" not in command):
                    found[folder, command] = stranger
        self._strangers = {
            key: each for key, each in self._strangers.items() if key[0] not in writer.folders
        } | found
        return list(found.values())

    def _tree(self, pid: int | None, oldest: float = 0) -> list[psutil.Process]:
        if not pid:
            return []
        children, tree = self._processes(oldest), []
        with contextlib.suppress(psutil.Error):
            tree.append(psutil.Process(pid))
        for process in tree:
            tree += children.get(process.pid, ())
        return tree

    def _processes(self, oldest: float = 0) -> dict[int, list[psutil.Process]]:
        """By parent. Asking for a parent is dear, and it changes only when that one ends."""
        if (age := time.monotonic() - self._listed_at) > max(oldest, FRESH_SECONDS):
            pids, before = set(psutil.pids()) - {0}, self._children
            self._children = defaultdict(list)
            for parent in pids & before.keys() if age < PID_REUSE_SECONDS else ():
                self._children[parent] = [each for each in before[parent] if each.pid in pids]
            known = {each.pid for group in self._children.values() for each in group}
            for pid in sorted(pids - known):
                with contextlib.suppress(psutil.Error):
                    process = psutil.Process(pid)
                    self._children[process.ppid()].append(process)
            self._listed_at = time.monotonic()
        return self._children


def _written_by(process: psutil.Process) -> set[str]:
    files = (each for each in process.open_files() if getattr(each, "mode", "w") != "r")
    return {each.path for each in files if formats.of(each.path)}


def _pids_in_sandbox(pid: int) -> list[int]:
    if not os.path.isdir("/proc"):  # noqa: PTH112
        return []
    listed = re.search(r"^NSpid:(.*)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return [int(each) for each in listed[1].split()] if listed else []


def _is_python(pid: int, since: float) -> bool:
    """Whether a live process has had that pid since then, and could have made the file."""
    try:
        process = psutil.Process(pid)
        return bool(pid) and process.create_time() <= since + 1 and "python" in process.name()
    except (psutil.Error, OverflowError):
        return False
