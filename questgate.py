"""The `questgate` command's entry point."""

import atexit
import gc
import os
import sys
from pathlib import Path


def main() -> None:
    # Researchers' repositories often have a `core/` of their own and PYTHONPATH=. in the shell.
    theirs = {Path(entry).resolve() for entry in os.getenv("PYTHONPATH", "").split(os.pathsep)}
    sys.path.sort(key=lambda entry: Path(entry).resolve() in theirs)

    # Looking for garbage among the imports, and again at exit, is a fifth of a quick verb's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from gateway import cli

    cli.main()


if __name__ == "__main__":
    main()
