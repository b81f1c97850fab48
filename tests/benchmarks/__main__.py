"""`make bench [ARGS=TOPIC…]`. A topic is a module here with a `measure` function."""

import asyncio
import importlib
import os
import pkgutil
import platform
import resource
import sys
from pathlib import Path

FIRST = ["headline", "connectors"]


def main(wanted):
    names = {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}
    names = [*FIRST, *sorted(names - {*FIRST, "__main__"})]
    modules = {name: importlib.import_module(f"tests.benchmarks.{name}") for name in names}
    topics = {name: module for name, module in modules.items() if hasattr(module, "measure")}
    if unknown := set(wanted) - set(topics):
        sys.exit(f"There is no topic {', '.join(unknown)}. The topics are: {', '.join(topics)}.")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65_536), hard))
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    print(f"{system}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    usual = [name for name, module in topics.items() if not hasattr(module, "ONLY_WHEN_NAMED")]
    for name in wanted or usual:
        print(f"\n{name}: {topics[name].__doc__.splitlines()[0]}", flush=True)
        figures = asyncio.run(topics[name].measure())
        width = max(map(len, figures))
        for label, figure in figures.items():
            print(f"  {label:{width}}  {figure}", flush=True)


main(sys.argv[1:])
