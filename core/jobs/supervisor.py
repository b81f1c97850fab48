"""Runs one job and records how it ended, needing no gateway. A script, kept small to start fast.

It detaches, prints its pid, and waits for its order on standard input. The gateway sends that only
after committing the pid, so a job is never started twice. SIGTERM ends the job's whole tree.
"""

import contextlib
import json
import os
import signal
import sys
import time
from typing import Any

GRACE_SECONDS = 3
PR_SET_CHILD_SUBREAPER = 36
APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
SIGNALS = {signal.SIGCHLD, signal.SIGTERM, signal.SIGALRM}


def main() -> None:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # Some systems drop an unhandled one.
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    if pid := os.fork():
        os.write(1, b"%d\n" % pid)
        os._exit(0)
    os.setsid()
    if text := sys.stdin.buffer.read():
        order = json.loads(text)
        draft = order["outcome"] + ".part"
        with open(draft, "w") as file:
            print(" " * 200, file=file, flush=True)  # The job may leave no room on the disk.
            state, code = supervise(order)
            file.seek(0)
            json.dump({"state": state, "exit_code": code, "ended_at": time.time()}, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, order["outcome"])


def supervise(order: dict[str, Any]) -> tuple[str, int | None]:
    if sys.platform == "linux":  # Orphans become our children, so that none escapes a kill.
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream, path in enumerate(order["logs"], 1):
        os.dup2(os.open(path, APPENDING, 0o666), stream)
    try:
        os.chdir(order["cwd"])
        child = os.posix_spawn(
            order["argv"][0],
            order["argv"],
            order["env"],
            setpgroup=0,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGINT, signal.SIGXFSZ),
        )
    except OSError as error:
        print(f"The job could not start: {error}", file=sys.stderr, flush=True)
        return "exited", 127
    signal.setitimer(signal.ITIMER_REAL, order["timeout"] or 0)
    while (received := signal.sigwait(SIGNALS)) == signal.SIGCHLD:
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child:
                code = os.waitstatus_to_exitcode(reaped[1])
                return "exited", code if code >= 0 else 128 - code
    end_tree()
    return "killed" if received == signal.SIGTERM else "timed_out", None


def end_tree() -> None:
    import psutil

    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        tree = psutil.Process().children(recursive=True)
        for process in tree:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        psutil.wait_procs(tree, timeout=GRACE_SECONDS)


if __name__ == "__main__":
    main()
