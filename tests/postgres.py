"""A PostgreSQL server of the tests' own, which they can also stop and restart."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.simulators.server import free_port
from tests.world import needs

PASSWORD = "dummy-database-password"


class Postgres:
    def __init__(self, durable=False):
        debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._programs = Path(needs(debians[-1] if debians else "pg_ctl")).parent
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._names, self.port, self._durable = itertools.count(1), free_port(), durable

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=lab", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' {'' if self._durable else '-F'}"
        self._run("pg_ctl", "start", "-o", options, "-l", self._folder / "log")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        name, server = f"test{next(self._names)}", f"lab:{PASSWORD}@127.0.0.1:{self.port}"
        with psycopg.connect(f"postgresql://{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://{server}/{name}"

    def _run(self, program, *words):
        command = [self._programs / program, "-D", self._folder / "data", *words]
        subprocess.run(command, user=self._user, cwd="/", check=True, capture_output=True)
