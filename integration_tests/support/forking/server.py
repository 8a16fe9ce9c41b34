"""Forks the program that each client asks for, until its own input closes."""

import atexit
import json
import os
import pickle
import signal
import socket
import sys
import threading
import time
import traceback
from itertools import chain
from pathlib import Path
from select import select

from dbt.cli.main import cli as dbt

import support.forking.warming  # noqa: F401
from dbt_rca.cli.group import main as dbt_rca
from dbt_rca.dbt_io import scratch
from dbt_rca.warehouse.read_only_dbt import main as read_only_dbt


def call():
    pickle.loads(bytes.fromhex(sys.argv[1]))()


PROGRAMS = {"dbt": dbt, "dbt-rca": dbt_rca, "read-only-dbt": read_only_dbt, "call-in-fork": call}


def serve(listener):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    supervise(client)
                finally:
                    os._exit(0)


def supervise(client):
    """Answers only when the fork is gone, and with it any lock on a DuckDB file."""
    streams = socket.recv_fds(client, 1, 3)[1]
    request = json.loads((asked := client.makefile("rb")).readline())
    if (child := os.fork()) == 0:
        os._exit(run(streams, *request))
    for stream in streams:
        os.close(stream)
    ended = threading.Event()

    def follow_client():
        """Each further byte is a signal that it got."""
        for number in chain(map(ord, iter(lambda: asked.read(1), b"")), [signal.SIGKILL]):
            if not ended.is_set():
                os.kill(child, number)

    threading.Thread(target=follow_client, daemon=True).start()
    status = os.waitpid(child, 0)[1]
    ended.set()
    client.sendall(b"%d" % os.waitstatus_to_exitcode(status))


def run(streams, argv, folder, env):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, buffering=1, encoding="utf-8") for number, mode in enumerate("rww")
    )
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = argv
    scratch.READ_ONLY_DBT = (str(Path(argv[0]).with_name("read-only-dbt")),)
    try:
        PROGRAMS[Path(argv[0]).name]()
    except SystemExit as ended:
        return ended.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return 1


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
