"""Which jobs belong to retracted results. A research quest lists them in its folder."""

import re
from collections.abc import Sequence

from core.errors import Refusal
from core.files.boundary import Boundary
from core.watch.runs import Run

JOBS_FILE = "experiments/retracted-jobs.txt"
_LARGEST = 1 << 20


def jobs_in(boundary: Boundary) -> set[int]:
    """Blocks."""
    try:
        with boundary.open(boundary.folder / JOBS_FILE) as file:
            return set(map(int, re.findall(rb"\d{1,18}", file.read(_LARGEST))))
    except (Refusal, OSError):  # Nothing has been retracted.
        return set()


def mark(runs: Sequence[Run], boundary: Boundary) -> list[Run]:
    """Blocks. The runs are all of the quest that has this boundary."""
    ids = jobs_in(boundary)
    return [run._replace(is_retracted=run.job.id in ids) for run in runs]
