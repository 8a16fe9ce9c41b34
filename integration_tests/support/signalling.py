"""Starts the real command in a fork that a test may signal."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from dbt_rca.cli.group import main
from dbt_rca.dbt_io import process
from support.forking import calling
from support.projects import BIN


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
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["dbt-rca", *args]
    with patch("dbt_rca.dbt_io.invoke.run_dbt", _run_cold_dbt):
        main()


def _run_cold_dbt(*args, **options):
    """What builds must be the harness's own child to get its signals. `dbt compile` need not."""
    with patch.object(process, "find_dbt", lambda: str(BIN / "dbt")):
        return process.run_dbt(*args, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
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
