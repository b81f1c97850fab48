"""With this folder on PYTHONPATH, a process's clock is off by the seconds in the file CLOCK_SKEW.

SIGUSR1 makes it read the file again. The machine's own clock is never touched.
"""

import os
import signal
import sys
import time
from pathlib import Path


def follow(skew):
    sys.modules["pytest"] = None  # time-machine would import it, and slow every start.
    import time_machine

    traveller = time_machine.travel(time.time()).start()

    def step(*_):
        traveller.move_to(time_machine.escape_hatch.time.time() + float(skew.read_text()))

    step()
    signal.signal(signal.SIGUSR1, step)


if path := os.environ.pop("CLOCK_SKEW", None):
    follow(Path(path))
