"""Decides what one start of dbt came to. Only results that it wrote itself count."""

import signal
import uuid
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.dbt_io.files import RUN_RESULTS, SOURCES, decode
from dbt_rca.dbt_io.locate import log_file
from dbt_rca.dbt_io.log import LoggedRun, LogMark, logged_runs, mark
from dbt_rca.dbt_io.process import Exit
from dbt_rca.dbt_io.results import FRESHNESS, run_of, status_of
from dbt_rca.dbt_io.shapes import Results
from dbt_rca.dbt_io.targets import target_of
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.run import Location, Run, Status
from dbt_rca.domain.targets import Target
from dbt_rca.domain.wording import without_colour

# dbt copies variables with this prefix into the metadata of its artifacts.
_TOKEN_PREFIX, _TOKEN = "DBT_ENV_CUSTOM_ENV_", "RCA_LAUNCH"
INTERRUPTED = "dbt was interrupted before it finished."
VANISHED = "dbt stopped before it finished, or is still running."


class _Overwritten(RcaError):
    """A run that overlapped this one wrote its results in the same place."""


class Launch(Struct, frozen=True, kw_only=True):
    """What is known just before dbt starts."""

    token: str
    argv: tuple[str, ...]
    started_at: datetime
    results_file: str
    results_modified: int | None
    log_file: str
    log_mark: LogMark
    target: Target | None = None

    @classmethod
    def prepare(cls, argv: tuple[str, ...], location: Location) -> "Launch":
        results = location.target_path / (SOURCES if argv[0] == "source" else RUN_RESULTS)
        log = log_file(location.project_dir, argv)
        return cls(
            token=uuid.uuid4().hex,
            argv=argv,
            started_at=datetime.now(UTC),
            results_file=str(results),
            results_modified=_modified(results),
            log_file=str(log),
            log_mark=mark(log),
            target=target_of(location),
        )

    @property
    def env(self) -> dict[str, str]:
        return {_TOKEN_PREFIX + _TOKEN: self.token}

    @property
    def command(self) -> str:
        return FRESHNESS if self.argv[0] == "source" else self.argv[0]


def conclude(launch: Launch, ended: Exit | None) -> Run:
    """`ended` is None when nobody saw dbt end, because dbt-rca was killed with it."""
    try:
        written, problem = _own_results(launch, watched=ended is not None), None
    except _Overwritten as error:
        if ended and ended.code == 0:  # Unverified, but dbt's own word is that nothing failed.
            return _stamped(Run(status=Status.WARNED, error=str(error)), launch, ended)
        written, problem = None, str(error)
    except RcaError as error:
        written, problem = None, str(error)
    if written and ended and ended.code == 0 and _stands(written, ended):
        return _stamped(written, launch, ended)
    logged = next(iter(logged_runs(Path(launch.log_file), launch.log_mark)), None)
    run = with_log(written, logged)
    if not _stands(run, ended):
        reason = _killed(ended) or _logged_error(logged) or problem or _printed(launch, ended)
        run = replace(run, status=Status.DID_NOT_RUN, error=reason)
    return _stamped(run, launch, ended)


def _stamped(run: Run, launch: Launch, ended: Exit | None) -> Run:
    return replace(
        run,
        command=launch.command,
        argv=launch.argv,
        started_at=launch.started_at,
        finished_at=datetime.now(UTC) if ended else run.finished_at,
    )


def with_log(written: Run | None, logged: LoggedRun | None) -> Run:
    """The results, completed from the log of the same invocation, which also shows its end."""
    if logged is None or (written and written.invocation_id != logged.invocation_id):
        return written or Run(status=Status.DID_NOT_RUN)
    run = written or Run(
        status=Status.DID_NOT_RUN,
        command=logged.command,
        invocation_id=logged.invocation_id,
        dbt_version=logged.dbt_version,
        args=logged.args,
    )
    error = _logged_error(logged) or (None if written else VANISHED)
    if error is None and run.command != FRESHNESS:
        return run
    # dbt leaves out the nodes that it interrupted, and the freshness checks that broke.
    listed = {result.node for result in run.results}
    results = run.results + tuple(each for each in logged.results() if each.node not in listed)
    status = Status.DID_NOT_RUN if error else status_of(results)
    return replace(run, results=results, status=status, error=error)


def _stands(run: Run, ended: Exit | None) -> bool:
    """The results agree with dbt's exit code, or are the worse news of the two."""
    if run.status is Status.DID_NOT_RUN:
        return False
    return ended is None or ended.code in (0, run.status.exit_code)


def _own_results(launch: Launch, *, watched: bool) -> Run | None:
    path = Path(launch.results_file)
    if _modified(path) in (None, launch.results_modified):
        return None
    artifact = decode(path, Results)
    if (artifact.metadata.env or {}).get(_TOKEN, launch.token if watched else None) != launch.token:
        if not watched:
            return None
        raise _Overwritten(
            f"Another dbt run overwrote {path}. Give runs that overlap a --target-path each."
        )
    run = run_of(artifact, FRESHNESS if launch.command == FRESHNESS else None)
    is_old = run.finished_at and run.finished_at < launch.started_at.replace(microsecond=0)
    return None if is_old else run


def _killed(ended: Exit | None) -> str | None:
    if ended is None or ended.code >= 0:
        return None
    return f"dbt was killed by {signal.Signals(-ended.code).name} before it finished."


def _logged_error(logged: LoggedRun | None) -> str | None:
    return None if logged is None or logged.error is None else logged.error or INTERRUPTED


def _printed(launch: Launch, ended: Exit | None) -> str:
    if ended is None:
        return VANISHED
    if ended.signalled:
        return INTERRUPTED
    if ended.code == 0:
        name = Path(launch.results_file).name
        return f"dbt exited 0 but wrote no {name}, so nothing is verified. Is --no-write-json set?"
    return last_words(ended)


def last_words(ended: Exit) -> str:
    """dbt's error, from what it printed."""
    output = without_colour(ended.output).strip()
    _, found, error = output.rpartition("Encountered an error:")
    if not found:
        error = "\n".join(output.splitlines()[-10:])
    return error.strip() or f"dbt exited {ended.code} without a message."


def _modified(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
