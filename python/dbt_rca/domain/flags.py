"""dbt's flags that say where the project and the warehouse are."""

from pathlib import Path

from msgspec import Struct


class Flags(Struct, frozen=True, kw_only=True):
    """As the user typed them. What is left out comes from dbt's variables and defaults."""

    project_dir: Path | None = None
    profiles_dir: Path | None = None
    profile: str | None = None
    target: str | None = None
    target_path: Path | None = None
    vars: str | None = None
    """A YAML mapping."""
    at: str | None = None
    """dbt-rca's own: which of the places that a target's name has led to."""


DBT_FLAGS = tuple(name for name in Flags.__struct_fields__ if name != "at")
