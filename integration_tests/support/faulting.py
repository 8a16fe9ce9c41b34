"""Runs the real command in a fork, with a real fault that strikes at a chosen moment."""

import ctypes
import os
import resource
import sys
from itertools import count
from pkgutil import resolve_name
from typing import NamedTuple
from unittest.mock import patch

from dbt_rca.cli.group import main
from support.forking import calling

START = None
AFTER_DBT = "dbt_rca.dbt_io.invoke.conclude"
READ = "dbt_rca.warehouse.reader.WarehouseReader.query"
COMMIT = "dbt_rca.warehouse.engines.engine.Engine.swap"
_STRUCK = "The fault strikes here.\n"


class Ended(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def said(self):
        """On one line, however it was wrapped."""
        return " ".join(f"{self.stdout} {self.stderr}".split())


def command(project, *args, exits=None, env=None, fault=None, at=START, call=1):
    """`fault` runs in the command's process, just before that `call` of the function `at`."""
    done = project.run(*calling(_main, args, fault, at, call), env=env)
    ended = Ended(done.returncode, done.stdout, done.stderr.replace(_STRUCK, ""))
    assert _STRUCK in done.stderr or not fault, f"The fault never struck.\n{ended.said}"
    assert exits in (None, ended.code), f"{ended.code}\n{ended.stdout}{ended.stderr}"
    assert "dbt-rca has a bug" not in ended.said and "bug in dbt-rca" not in ended.said, ended.said
    return ended


def fill_the_disk():
    """From now on, no file of this process can take a byte."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def obey_permissions():
    """Root may write anywhere, until it gives up its capabilities."""
    if os.geteuid() == 0:
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, none) == 0


def _main(args, fault, at, call):
    sys.argv, sys.dont_write_bytecode = ["dbt-rca", *args], True

    def strike():
        fault()
        sys.stderr.write(_STRUCK)

    if at:
        patch(at, _preceded(resolve_name(at), strike, call)).start()
    elif fault:
        strike()
    main()


def _preceded(function, strike, call):
    calls = count(1)

    def counting(*args, **options):
        if next(calls) == call:
            strike()
        return function(*args, **options)

    return counting
