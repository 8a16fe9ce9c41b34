"""Finds the project, profile and target as dbt does: flag, then variable, then default."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dbt_rca.config.yaml_files import is_steered, parse_yaml
from dbt_rca.dbt_io.arguments import option_value
from dbt_rca.dbt_io.environment import dbt_variable, load_env_file
from dbt_rca.dbt_io.profile import (
    PROFILES_FILE,
    PROJECT_FILE,
    default_target,
    project_setting,
    written_names,
)
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.run import Location


def locate(flags: Flags) -> Location:
    """Works outside a project too, where only the artifacts are wanted."""
    return _locate(flags, parse_yaml(flags.vars or "", "--vars"))


def _locate(flags: Flags, variables: Mapping[str, Any]) -> Location:
    load_env_file()
    here = Path.cwd()
    enclosing = (folder for folder in (here, *here.parents) if is_project(folder))
    project_dir = _path(flags.project_dir or dbt_variable("PROJECT_DIR") or next(enclosing, here))
    target_path = (
        flags.target_path
        or dbt_variable("TARGET_PATH")
        or project_setting(project_dir, "target-path", variables)
        or "target"
    )
    profiles_dir = (
        flags.profiles_dir
        or dbt_variable("PROFILES_DIR")
        or (here if (here / PROFILES_FILE).exists() else "~/.dbt")
    )
    profile = (
        flags.profile
        or dbt_variable("PROFILE")
        or project_setting(project_dir, "profile", variables)
    )
    # dbt starts a relative path at the project. Outside one, it can only mean this folder.
    base = project_dir if is_project(project_dir) or not flags.target_path else here
    location = Location(
        project_dir=project_dir,
        target_path=_path(base / str(target_path)),
        profiles_dir=_path(profiles_dir),
        profile=str(profile) if profile else None,
        vars=variables,
    )
    target = flags.target or dbt_variable("TARGET") or default_target(location)
    return replace(location, target=target)


def locate_run(flags: Flags, args: Mapping[str, Any]) -> Location:
    """Where a run with these `args` went, unless the flags say otherwise."""
    profiles_dir = Path(args.get("profiles_dir") or "")
    still_here = profiles_dir.is_absolute() and (profiles_dir / PROFILES_FILE).exists()
    variables = args.get("vars") or {}
    if isinstance(variables, str):  # Before dbt 1.5.
        variables = parse_yaml(variables, "The run's vars")
    variables = {**variables, **parse_yaml(flags.vars or "", "--vars")}
    return _locate(
        replace(
            flags,
            profiles_dir=flags.profiles_dir or (profiles_dir if still_here else None),
            profile=flags.profile or args.get("profile"),
            target=flags.target or args.get("target"),
        ),
        variables,
    )


def with_variables(flags: Flags, location: Location) -> Flags:
    """The flags, with the profile and the target that variables have chosen for `location`."""
    profile, target = (is_steered(text, location.vars) for text in written_names(location))
    has_profile = flags.profile or dbt_variable("PROFILE") or profile
    has_target = flags.target or dbt_variable("TARGET") or target
    return replace(
        flags,
        profile=location.profile if has_profile else None,
        target=location.target if has_target else None,
    )


def log_file(project_dir: Path, argv: tuple[str, ...] = ()) -> Path:
    if given := option_value(argv, "--log-path") or dbt_variable("LOG_PATH"):
        return _path(given) / "dbt.log"
    return project_dir / str(project_setting(project_dir, "log-path") or "logs") / "dbt.log"


def is_project(folder: Path) -> bool:
    return (folder / PROJECT_FILE).is_file()


def require_project(location: Location) -> None:
    if not is_project(location.project_dir):
        raise RcaError(
            f"There is no {PROJECT_FILE} in {location.project_dir}. Run this inside a dbt "
            "project or pass --project-dir. To try dbt-rca without one, run `dbt-rca demo`."
        )


def _path(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()
