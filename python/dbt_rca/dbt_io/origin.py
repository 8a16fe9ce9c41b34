"""Which target a run of plain dbt had. Today's flags and variables say nothing of that."""

from pathlib import Path

from msgspec.structs import replace

from dbt_rca.dbt_io.archive import Archive
from dbt_rca.dbt_io.locate import log_file
from dbt_rca.dbt_io.log import logged_runs
from dbt_rca.dbt_io.profile import PROFILES_FILE, default_target, project_setting
from dbt_rca.dbt_io.targets import target_behind
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location, Run
from dbt_rca.domain.targets import Target


def target_of_run(
    run: Run, project: Project, location: Location, typed: str | None = None
) -> Target:
    """`location` and a `typed` name stand in for what the run did not record."""
    for entry in Archive(location.project_dir).runs():
        if (launch := entry.launch) and launch.target:
            is_same = run.invocation_id and entry.invocation_id == run.invocation_id
            if is_same or launch.started_at == run.started_at:
                return launch.target
    if not _has_arguments(run):
        return target_behind(project, replace(location, target=_logged(run, location)))
    profiles_dir = Path(run.args.get("profiles_dir") or "")
    is_here = profiles_dir.is_absolute() and (profiles_dir / PROFILES_FILE).exists()
    variables = run.args.get("vars")
    variables = variables if isinstance(variables, dict) else location.vars
    usual = project_setting(location.project_dir, "profile", variables) or location.profile
    then = replace(
        location,
        profiles_dir=profiles_dir if is_here else location.profiles_dir,
        profile=run.args.get("profile") or usual,
        vars=variables,
    )
    return target_behind(project, replace(then, target=target_name(run, then, typed)))


def target_name(run: Run, location: Location, typed: str | None = None) -> str | None:
    """dbt records a flag or a variable among its arguments, and the profile's choice in its log."""
    if not _has_arguments(run):
        return _logged(run, location)
    unlogged = replace(location, target=typed or default_target(location))
    return run.args.get("target") or _logged(run, unlogged)


def _has_arguments(run: Run) -> bool:
    return "select" in run.args


def _logged(run: Run, location: Location) -> str | None:
    logged = logged_runs(log_file(location.project_dir)) if run.invocation_id else []
    names = (one.target for one in logged if one.invocation_id == run.invocation_id)
    return next(names, None) or location.target
