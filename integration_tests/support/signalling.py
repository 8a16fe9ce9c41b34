"""Starts the real command in a fork that a test may signal."""

import os
import signal
import subprocess
import sys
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
