"""Finds the latest run, whoever started it, and the last good one before it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.config.secrets import MASK
from dbt_rca.dbt_io.archive import Archive, Entry
from dbt_rca.dbt_io.arguments import option_value, with_vars
from dbt_rca.dbt_io.artifacts import LONG_AGO, read_project, read_run
from dbt_rca.dbt_io.files import RUN_RESULTS, SOURCES
from dbt_rca.dbt_io.launch import with_log
from dbt_rca.dbt_io.locate import is_project, locate, locate_run, log_file
from dbt_rca.dbt_io.log import LoggedRun, logged_runs
from dbt_rca.dbt_io.origin import target_name, target_of_run
from dbt_rca.dbt_io.results import FRESHNESS, RUNNING_COMMANDS
from dbt_rca.dbt_io.targets import target_of
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.run import Location, Outcome, Run, Status


def latest_run(flags: Flags, archive: Archive, job: str | None = None) -> Invocation:
    """Its location is where to read now: a flag overrides it. Its target is where it ran."""
    found = _latest(flags, archive, job)
    return replace(
        found, target=target_of_run(found.run, found.project, found.location, flags.target)
    )


def _latest(flags: Flags, archive: Archive, job: str | None) -> Invocation:
    archive.require_readable()
    location = locate(flags)
    if job is not None:
        return _latest_of_job(flags, location, archive, job)
    run, written_at = _left_by_dbt(location)
    entries = (
        entry
        for entry in archive.runs()
        if entry.launch
        and entry.command != FRESHNESS
        and archive.location(entry).target_path == location.target_path
    )
    entry = next(entries, None)
    if entry and entry.invocation_id == run.invocation_id and not _is_whole(archive, entry):
        entry = None  # dbt's own files tell of that run too.
    kept = archive.run(entry) if entry else None
    if entry and kept and kept.invocation_id and kept.invocation_id == run.invocation_id:
        return _same_run(flags, archive, entry, kept, run)
    if entry and (entry.started_at > written_at or _overwritten(entry, run, location)):
        # With its results gone from target/, an unseen later run may have failed.
        is_superseded = entry.is_good and run.status is Status.DID_NOT_RUN
        if not is_superseded:
            return _with_flags(archive.load(entry), flags, location)
    root = location.project_dir if is_project(location.project_dir) else None
    project, notes = read_project(location.target_path, run, root)
    location = locate_run(flags, run.args)
    location = replace(location, target=flags.target or target_name(run, location))
    return Invocation(project=project, run=run, location=location, notes=notes)


def last_good(archive: Archive, current: Invocation) -> Invocation | None:
    """Of this folder's runs on the same target."""
    here = (current.target or target_of(current.location)).in_store(shared=False)

    def is_here(entry: Entry) -> bool:
        if entry.launch and entry.launch.target:
            return entry.launch.target.in_store(shared=False).may_be(here)
        return (entry.profile, entry.target) == (current.location.profile, current.location.target)

    entries = [e for e in archive.runs() if e.is_good and e.command != FRESHNESS and is_here(e)]
    try:
        runs = [replace(archive.run(entry), started_at=entry.started_at) for entry in entries]
        best = best_good_run(runs, current.run)
        return unmasked(archive.load(entries[runs.index(best)]), current.location) if best else None
    except RcaError:
        return None


def best_good_run(runs: Iterable[Run], current: Run) -> Run | None:
    """Prefers a run in which what fails now passed: a green `dbt seed` says nothing of models."""
    failing = {result.node for result in current.results if result.needs_attention}

    def merit(run: Run) -> tuple[bool, datetime]:
        passed = any(each.node in failing and each.outcome is Outcome.OK for each in run.results)
        return passed, run.started_at or LONG_AGO

    earlier = (
        run
        for run in runs
        if run.invocation_id != current.invocation_id
        and (run.started_at or LONG_AGO) < (current.started_at or LONG_AGO)
    )
    return max(earlier, key=merit, default=None)


def _is_whole(archive: Archive, entry: Entry) -> bool:
    try:
        archive.run(entry)
    except RcaError:
        return False
    return True


def _left_by_dbt(location: Location) -> tuple[Run, datetime]:
    """The run in the target path, unless the log shows a later one that wrote no results."""
    run = read_run(location.target_path)
    written_at = max(_modified(location.target_path / name) for name in (RUN_RESULTS, SOURCES))
    log = log_file(location.project_dir)
    logged_at = _modified(log)
    for logged in reversed(logged_runs(log)):
        if logged.invocation_id == run.invocation_id:
            return with_log(run, logged), written_at
        if logged_at > written_at and _wrote_no_results(logged, location):
            return replace(with_log(None, logged), finished_at=logged_at), logged_at
        if logged.runs_nodes and _same_target_path(logged, location):
            break  # The results were put there from elsewhere.
    return run, written_at


def _wrote_no_results(logged: LoggedRun, location: Location) -> bool:
    unwritten = logged.error or not logged.ended or logged.args.get("write_json") == "False"
    if logged.command is None:  # Above the debug level, the log does not name the command.
        return not logged.args and bool(logged.error)
    return logged.runs_nodes and _same_target_path(logged, location) and bool(unwritten)


def _same_target_path(logged: LoggedRun, location: Location) -> bool:
    given = logged.args.get("target_path", "None")
    path = None if given == "None" else Path(given)
    flags = Flags(project_dir=location.project_dir, target_path=path)
    return locate(flags).target_path == location.target_path


def _overwritten(entry: Entry, run: Run, location: Location) -> bool:
    """A command such as `dbt compile` replaced the entry's results, and nothing ran since."""
    if run.command is None or run.command in RUNNING_COMMANDS:
        return False
    logged = reversed(logged_runs(log_file(location.project_dir)))
    newest = next((e for e in logged if e.runs_nodes and _same_target_path(e, location)), None)
    return newest is None or newest.invocation_id == entry.invocation_id


def _same_run(flags: Flags, archive: Archive, entry: Entry, kept: Run, left: Run) -> Invocation:
    """dbt's own files are not scrubbed, and the archive knows how the run began and ended."""
    location = archive.location(entry)
    run = kept
    if kept.status is not Status.DID_NOT_RUN:
        run = replace(left, argv=kept.argv, commit=kept.commit, started_at=kept.started_at)
    project, notes = read_project(location.target_path, run, location.project_dir)
    if notes:
        archived = archive.load(entry)
        project, notes = archived.project, archived.notes
    found = Invocation(project=project, run=run, location=location, job=entry.job, notes=notes)
    return _with_flags(found, flags, locate_run(flags, left.args))


def _latest_of_job(flags: Flags, location: Location, archive: Archive, job: str) -> Invocation:
    entries = [entry for entry in archive.runs() if entry.launch and entry.command != FRESHNESS]
    own = [e for e in entries if e.job == job and (not flags.target or e.target == flags.target)]
    if not own:
        hint = did_you_mean(job, {entry.job for entry in entries if entry.job} - {job})
        raise RcaError(f"No run of the job {job} is recorded in {location.project_dir}.{hint}")
    found = archive.load(own[0])
    if MASK in str(found.location.vars):
        left = read_run(found.location.target_path)
        if left.invocation_id == found.run.invocation_id:
            return _same_run(flags, archive, own[0], found.run, left)
    return _with_flags(found, flags, location)


def _with_flags(found: Invocation, flags: Flags, known: Location) -> Invocation:
    """What the user typed now wins over where the run went."""
    then = found.location
    profiles_moved = flags.profiles_dir or not (then.profiles_dir and then.profiles_dir.exists())
    location = replace(
        then,
        profiles_dir=known.profiles_dir if profiles_moved else then.profiles_dir,
        profile=flags.profile or then.profile,
        target=flags.target or then.target,
        vars={**then.vars, **locate(flags).vars},
    )
    return unmasked(replace(found, location=location), known)


def unmasked(found: Invocation, known: Location) -> Invocation:
    """Puts back the secret vars that the archive left out, where they are known again."""
    variables = {
        name: known.vars.get(name, value) if MASK in str(value) else value
        for name, value in found.location.vars.items()
    }
    location, run = replace(found.location, vars=variables), found.run
    if MASK in str(run.args.get("vars")):
        run = replace(run, args={**run.args, "vars": variables})
    if run.argv and MASK in (option_value(run.argv, "--vars") or ""):
        run = replace(run, argv=with_vars(run.argv, location))
    return replace(found, location=location, run=run)


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC) if path.exists() else LONG_AGO
