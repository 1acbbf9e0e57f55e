"""A throw-away PostgreSQL cluster on loopback, from the system's own binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from tests.support.needs import program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._pg_ctl = program("pg_ctl", os.pathsep.join([*debian, os.environ["PATH"]]))
        self._folder, self._port, self._numbers = folder, free_port(), count()
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._control("initdb", "-o", "-U gate -A trust -E UTF8 --no-locale --no-sync")

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._control("start", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._control("stop", "-m", "fast")

    def new_database(self):
        """The URL of an empty database."""
        name = f"gate_{next(self._numbers)}"
        address = f"postgresql://gate@127.0.0.1:{self._port}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"

    def _control(self, *args):
        command = [self._pg_ctl, "-s", "-D", f"{self._folder}/data", *args]
        subprocess.run(command, check=True, user=self._user, cwd=self._folder)


@contextmanager
def postgres():
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="gate-postgres-") as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
