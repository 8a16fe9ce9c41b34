"""Reads dbt_project.yml and profiles.yml without dbt.

What cannot be read is left out: dbt has the last word on these files, and the better message.
"""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from dbt_rca.config.yaml_files import read_yaml, render
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.run import Location

PROJECT_FILE = "dbt_project.yml"
PROFILES_FILE = "profiles.yml"


def project_setting(project_dir: Path, key: str, variables: Mapping[str, Any] | None = None) -> Any:
    return _rendered(_read(project_dir / PROJECT_FILE).get(key), variables)


def name_of(project_dir: Path) -> str:
    return str(project_setting(project_dir, "name") or project_dir.name)


def packages_folder(project_dir: Path | None) -> str:
    """Where `dbt deps` installs, from the project's folder."""
    if not (project_dir and (folder := project_setting(project_dir, "packages-install-path"))):
        return "dbt_packages"
    return Path(os.path.relpath(project_dir / str(folder), project_dir)).as_posix()


def default_target(location: Location) -> str | None:
    profile = _profile(location)
    target = _rendered(profile.get("target", "default"), location.vars) if profile else None
    return None if target is None else str(target)


def require_target(location: Location) -> None:
    """For a command that may never start dbt, which would otherwise be the one to object."""
    path = (location.profiles_dir or Path()) / PROFILES_FILE
    for kind, name, known in (
        ("profile", location.profile, _read(path)),
        ("target", location.target, _mapping(_profile(location).get("outputs"))),
    ):
        if name and known and name not in known:
            names = [str(each) for each in known]
            hint = did_you_mean(name, names) or f" It has: {', '.join(names)}."
            raise RcaError(f"{path} has no {kind} named {name}.{hint}")


def read_profile(location: Location) -> Mapping[str, Any]:
    """The connection settings of the location's target."""
    return _mapping(_rendered(written_profile(location), location.vars))


def written_profile(location: Location) -> Mapping[str, Any]:
    """The same, with their Jinja as it stands."""
    return _mapping(_mapping(_profile(location).get("outputs")).get(location.target or ""))


def written_names(location: Location) -> tuple[str, str]:
    """The project's profile and that profile's target, with their Jinja as it stands."""
    profile = _read(location.project_dir / PROJECT_FILE).get("profile")
    return str(profile), str(_profile(location).get("target", "default"))


def _profile(location: Location) -> Mapping[str, Any]:
    if location.profiles_dir is None:
        return {}
    return _mapping(_read(location.profiles_dir / PROFILES_FILE).get(location.profile or ""))


def _read(path: Path) -> Mapping[str, Any]:
    try:
        return _read_version(path, path.stat().st_mtime_ns)
    except (OSError, RcaError):
        return {}


@lru_cache(maxsize=8)
def _read_version(path: Path, _modified: int) -> Mapping[str, Any]:
    return read_yaml(path)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _rendered(value: Any, variables: Mapping[str, Any] | None) -> Any:
    if isinstance(value, dict):
        return {key: _rendered(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(item, variables) for item in value]
    try:
        return render(value, variables) if isinstance(value, str) else value
    except ValueError:
        return None
