"""A `dbt` and a `dbt-rca` that are the real programs, but start as forks of a warm process.

Importing dbt takes longer than building a test's project. A fork gets its caller's arguments,
folder, environment, streams, SIGINT and SIGTERM, but not its resource limits.
"""

import atexit
import os
import pickle
import shutil
import socket
import subprocess
import sys
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp

from dbt_rca.dbt_io import scratch
from support.clouds import NO_PROBES

HERE = Path(__file__).parent
COLD_READ_ONLY_DBT = scratch.READ_ONLY_DBT
ADAPTERS = []
"""Further adapters to import ahead, since some take seconds."""
SHARED = []
"""The folder of a server that another process runs for this one."""


@cache
def warm_programs():
    """The folder to put first on PATH."""
    folder = Path(SHARED[0]) if SHARED else start_server()
    scratch.READ_ONLY_DBT = (str(folder / "read-only-dbt"),)
    import_module("support.forking.shortcuts")  # For the adapters that this process makes.
    return folder


@cache
def start_server():
    """Gives its folder at once: a client waits until it is warm. It ends with this process."""
    # A TemporaryDirectory would be removed by any multiprocessing fork on Python 3.13.
    folder = Path(mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for name in ("dbt", "dbt-rca", "read-only-dbt", "call-in-fork"):
        (folder / name).write_text(f"#!{sys.executable} -IS\n{(HERE / 'client.py').read_text()}")
        (folder / name).chmod(0o755)
    with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-m", "support.forking.server", str(listener.fileno()), *ADAPTERS],
            cwd=HERE.parents[1],
            env={
                "PATH": os.defpath,
                "PYTHONPATH": os.pathsep.join(sys.path),
                "PYTHONWARNINGS": "ignore:resource_tracker",  # A killed dbt leaves its locks.
                **NO_PROBES,
            },
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)
    return folder


def calling(function, *args):
    """The command line that calls this function in a fork."""
    return [str(warm_programs() / "call-in-fork"), pickle.dumps(partial(function, *args)).hex()]
