"""Runs a dbt command that cannot write, away from the user's own target path and log."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Timer

from msgspec.structs import replace

from dbt_rca.dbt_io.arguments import location_arguments, vars_argument
from dbt_rca.dbt_io.files import PARSE_CACHE
from dbt_rca.dbt_io.locate import locate
from dbt_rca.dbt_io.process import Exit, run_dbt
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.run import Location
from dbt_rca.domain.terminal import Terminal

# A macro may query while it compiles, and that statement can hang like any other.
MOST_SECONDS = 900
READ_ONLY_DBT: tuple[str, ...] = (sys.executable, "-P", "-m", "dbt_rca.warehouse.read_only_dbt")
WRITERS = "writers.txt"
"""In the target path: the nodes whose Jinja had a write left out, one a line."""

# These run no query, so any dbt will do, also one that is installed elsewhere.
_OFFLINE = ("parse", "ls")
# Variables meant for the user's own run, which would change or hide what comes out here.
_OVERRIDES = {
    "WRITE_JSON": "true",
    "WARN_ERROR": "",
    "WARN_ERROR_OPTIONS": "",
    "FULL_REFRESH": "false",
    "EMPTY": "false",
    "FAVOR_STATE": "false",
    "SEND_ANONYMOUS_USAGE_STATS": "false",
    "LOG_FORMAT": "default",
    "LOG_LEVEL": "error",
    "LOG_LEVEL_FILE": "none",
}


@contextmanager
def scratch_run(
    arguments: Sequence[str],
    location: Location,
    home: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> Iterator[tuple[Path, Exit]]:
    """Gives the target path. It is temporary and private, because compiled SQL can hold secrets.

    `home` is the project's own folder, if the location is a copy of it.
    """
    with tempfile.TemporaryDirectory(prefix="dbt-rca-") as name:
        folder = Path(name)
        with suppress(OSError):
            shutil.copy(location.target_path / PARSE_CACHE, folder)
        argv = [*arguments, *scratch_arguments(location, folder)]
        yield folder, run_read_only(argv, folder, home or location.project_dir, variables)


def scratch_arguments(location: Location, folder: Path, copy: Path | None = None) -> list[str]:
    """They send dbt's artifacts and log to the folder, and dbt to a `copy` of the project."""
    where = replace(_without_defaults(location), target_path=folder)
    where = replace(where, project_dir=copy or where.project_dir)
    return [*location_arguments(where), "--log-path", str(folder)]


def run_read_only(
    argv: Sequence[str], folder: Path, home: Path, variables: Mapping[str, str] | None = None
) -> Exit:
    program = () if argv[0] in _OFFLINE else (*READ_ONLY_DBT, str(folder / WRITERS), str(home))
    env = {**(variables or {}), **_environment()}
    with _alarm(MOST_SECONDS) as overdue:
        ended = run_dbt(argv, Terminal(), env=env, stop=overdue, program=program)
    if ended.signalled:
        raise KeyboardInterrupt
    if overdue.is_set():
        command = "compile" if argv[0] == "sides" else argv[0]
        raise RcaError(f"`dbt {command}` was stopped after {MOST_SECONDS} seconds.")
    return ended


@contextmanager
def _alarm(seconds: float) -> Iterator[Event]:
    rung = Event()
    timer = Timer(seconds, rung.set)
    timer.start()
    try:
        yield rung
    finally:
        timer.cancel()


def _without_defaults(location: Location) -> Location:
    """dbt's parse cache is void once a flag is named that the user's own run left out."""
    usual = locate(
        Flags(
            project_dir=location.project_dir,
            profiles_dir=location.profiles_dir,
            vars=vars_argument(location),
        )
    )
    if usual.profile != location.profile:
        return location
    target = None if usual.target == location.target else location.target
    return replace(location, profile=None, target=target)


def _environment() -> dict[str, str]:
    newer_names = {f"DBT_ENGINE_{name}": value for name, value in _OVERRIDES.items()}
    return {f"DBT_{name}": value for name, value in _OVERRIDES.items()} | {
        name: value for name, value in newer_names.items() if name in os.environ
    }
