"""Finds the user's target in profiles.yml, with dbt's own rendering and validation."""

import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec import Struct

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.run import Location


class Target(Struct, frozen=True, kw_only=True):
    """One output of a profile."""

    profile: str
    name: str
    type: str
    credentials: Any
    project_dir: Path
    project_flags: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"Target({self.profile}.{self.name})"

    @property
    def dialect(self) -> str:
        return dialect_of(self.type)


def load_target(location: Location) -> Target:
    """Raises `RcaError` unless dbt, the profile, the target and its adapter are all there."""
    try:
        from dbt.config.profile import Profile
        from dbt.config.project import load_raw_project
        from dbt.config.renderer import ProfileRenderer
        from dbt.flags import get_flags
        from dbt_common.context import set_invocation_context
        from dbt_common.events.event_manager_client import cleanup_event_logger
    except ImportError as error:
        raise RcaError(
            f"dbt cannot be imported here ({error}). Install dbt-rca in the same environment as"
            " dbt-core 1.10 to 1.12 and your adapter."
        ) from None

    # dbt logs and tracks only once a command has set it up, and no command runs here.
    cleanup_event_logger()
    vars(get_flags()).setdefault("LOG_CACHE_EVENTS", False)  # The one flag that a profile reads.
    set_invocation_context(dict(os.environ))
    SECRETS.learn()
    file = _profiles_file(location)
    try:
        renderer = ProfileRenderer(dict(location.vars))
        project = load_raw_project(str(location.project_dir))
        name = location.profile or renderer.render_value(project.get("profile"))
        profile = _read_profile(file, name)
        target, settings = Profile.render_profile(profile, name, location.target, renderer)
        SECRETS.learn(settings)
        _require_adapter(settings.get("type"))
        loaded = Profile.from_raw_profile_info(profile, name, renderer, target)
    except RcaError:
        raise
    except Exception as error:
        raise RcaError(f"Cannot use {file}: {text_of(error)}") from None
    return Target(
        profile=name,
        name=target,
        type=loaded.credentials.type,
        credentials=loaded.credentials,
        project_dir=location.project_dir,
        project_flags=project.get("flags") or {},
    )


def import_adapter(kind: str) -> None:
    """Ahead of `load_target`, which says what is wrong if this fails."""
    with suppress(Exception):
        import_module("dbt.config.profile")
        import_module(f"dbt.adapters.{kind}")


def _profiles_file(location: Location) -> Path:
    usual = (Path.cwd(), location.project_dir, Path.home() / ".dbt")
    folders = (location.profiles_dir,) if location.profiles_dir else usual
    for folder in folders:
        if (folder / "profiles.yml").is_file():
            return folder / "profiles.yml"
    searched = " or ".join(dict.fromkeys(map(str, folders)))
    raise RcaError(f"There is no profiles.yml in {searched}. Name its folder with --profiles-dir.")


def _read_profile(file: Path, name: str | None) -> dict[str, Any]:
    from dbt.config.profile import read_profile

    if not name:
        raise RcaError("dbt_project.yml names no profile. Add `profile:` to it, or pass --profile.")
    try:
        profiles = read_profile(str(file.parent))
    except Exception:
        # dbt quotes the lines around the mistake, and those may hold a password.
        raise RcaError(f"{file} is empty or not valid YAML. `dbt debug` shows where.") from None
    if name not in profiles:
        hint = did_you_mean(name, profiles) or f" It has: {', '.join(profiles)}."
        raise RcaError(f"{file} has no profile named {name}.{hint}")
    return profiles[name] or {}


def _require_adapter(kind: str | None) -> None:
    if kind and not find_spec(f"dbt.adapters.{kind}"):
        raise RcaError(
            f"The profile needs the {kind} adapter, which is not installed here."
            f" Install dbt-{kind} beside dbt-rca."
        )


def text_of(error: BaseException) -> str:
    """An error's own words, without dbt's heading and without secrets."""
    return SECRETS.scrub(str(getattr(error, "msg", None) or error).strip() or type(error).__name__)
