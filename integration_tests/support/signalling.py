"""Starts the real command in a fork that a test may signal."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil

from dbt_rca.cli.group import main
from support.forking import calling


@dataclass
class Harness:
    pid: int
    client: subprocess.Popen
    """It ends as the fork does, and killing it kills the fork."""


def start_rca(project, *args):
    client = subprocess.Popen(
        calling(_main, args),
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )
    with client.stdout:
        return Harness(int(client.stdout.readline()), client)


def _main(args):
    print(os.getpid())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.argv = ["dbt-rca", *args]
    main()


def working_in(project):
    """dbt-rca, its children, and the fork of dbt that one of them stands for."""
    here = str(project.root.resolve())
    return [one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == here]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def held_at(shop, gate, *args):
    """Starts dbt-rca, and gives it once it waits to read that table."""
    table = f"{shop.db.schema}.{gate}"
    waiting = f"select 1 from pg_locks where not granted and relation = '{table}'::regclass"
    with closing(shop.db.connect()) as connection:
        connection.cursor().execute(f"begin; lock table {table} in access exclusive mode")
        harness = start_rca(shop, *args)
        try:
            wait_for(lambda: harness.client.poll() is not None or shop.db.execute(waiting))
            assert harness.client.poll() is None
            yield harness
        finally:
            harness.client.kill()
            harness.client.wait()
            wait_for(lambda: not working_in(shop))  # Or it would go on once the table is free.
