"""Where a target leads."""

import hashlib
import os
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.config.duckdb_paths import NOT_A_FILE
from dbt_rca.dbt_io.profile import read_profile, written_profile
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location
from dbt_rca.domain.targets import FILE, Target

# Each setting by its names in the adapters' profiles.
_DATABASE = ("database", "dbname", "catalog", "project")
_SCHEMA = ("schema", "dataset")
_HOST = ("host", "hostname", "server", "account", "region_name")
_PARTS = ("database", "schema")
_LOOPBACK = ("127.0.0.1", "::1")
_USUAL_PORTS = {"postgres": "5432", "redshift": "5439"}


def target_of(location: Location) -> Target:
    """Users, passwords and threads play no part: they change nothing of what is written."""
    name, settings = location.target or "", _settings(location)
    if settings is None:
        return Target(name)
    adapter = str(settings.get("type"))
    schema = ".".join(filter(None, (_shown(location, settings, n) for n in (_DATABASE, _SCHEMA))))
    if adapter != "duckdb":
        host = _first(settings, _HOST).lower().removesuffix(".")
        port = settings.get("port") or _USUAL_PORTS.get(adapter, "")
        server = _digest(adapter, "localhost" if host in _LOOPBACK else host, port)
        return Target(name, f"{schema}@{server}")
    path = settings["path"]
    if NOT_A_FILE.match(path) and path != ":memory:":
        return Target(name, f"{schema}@{_digest(path)}")
    file = Path(os.path.realpath(location.project_dir / os.path.expanduser(path)))  # noqa: PTH111 (never raises)
    target = Target(name, f"{schema}@{FILE}{_digest(str(file))}")
    if not file.is_relative_to(location.project_dir):
        return target
    inside = file.relative_to(location.project_dir).as_posix()
    return replace(target, place_in_project=f"{schema}@{FILE}{_digest(inside)}")


def target_behind(project: Project, location: Location) -> Target:
    """The location's target, unless the manifest shows that it led to another schema then."""
    target, settings = target_of(location), _settings(location)
    if settings is None:
        return target
    now = tuple(_first(settings, names).lower() for names in (_DATABASE, _SCHEMA))
    then = tuple(_default(project, part) or its for part, its in zip(_PARTS, now, strict=True))
    if all(old == new for old, new in zip(then, now, strict=True) if new):
        return target
    schema = ".".join(old for old, new in zip(then, now, strict=True) if new)
    places = (target.place, target.place_in_project)
    return Target(target.name, *(one and f"{schema}@{one.rpartition('@')[2]}" for one in places))


def _default(project: Project, part: str) -> str | None:
    """The database or schema of the models that choose none, if dbt's own rule named it."""
    built_in = ("dbt", f"dbt_{project.adapter}")
    rules = (one for one in project.macros if one.endswith(f"generate_{part}_name"))
    if any(rule.split(".")[1] not in built_in for rule in rules):
        return None
    for node in project.nodes.values():
        if node.kind in ("model", "seed") and (name := getattr(node, part)):
            if not (own := node.config.get(part)):
                return str(name).lower()
            if part == "schema" and name.endswith(suffix := f"_{own.strip()}"):
                return str(name.removesuffix(suffix)).lower()
    return None


def _settings(location: Location) -> dict[str, str] | None:
    """Those that say where it leads. None if one of them cannot be evaluated here."""
    written, rendered = written_profile(location), read_profile(location)
    names = [n for n in ("type", "port", "path", *_DATABASE, *_SCHEMA, *_HOST) if written.get(n)]
    if not names or any(rendered.get(name) is None for name in names):
        return None
    settings = {name: str(rendered[name]).strip() for name in names}
    if settings.get("type") != "duckdb":
        return settings if _first(settings, _SCHEMA) else None
    path = (settings.get("path") or ":memory:").partition("?")[0]  # The rest may hold a token.
    database = "memory" if path == ":memory:" else Path(path.rpartition(":")[2]).stem
    return {"database": database, "schema": "main", **settings, "path": path}


def _first(settings: dict[str, str], names: tuple[str, ...]) -> str:
    return next((settings[name] for name in names if settings.get(name)), "")


def _shown(location: Location, settings: dict[str, str], names: tuple[str, ...]) -> str:
    written, value = written_profile(location), _first(settings, names).lower()
    is_secret = any("DBT_ENV_SECRET" in str(written.get(name)) for name in names)
    return _digest(value) if is_secret else value


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:8]
