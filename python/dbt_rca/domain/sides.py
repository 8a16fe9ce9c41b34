"""One version of the project, compiled for a comparison with another."""

from collections.abc import Mapping

from msgspec import Struct

from dbt_rca.domain.project import Project


class SeedFile(Struct, frozen=True, kw_only=True):
    digest: str
    types: Mapping[str, str] = {}
    """Each column, with the type that dbt would give it."""
    rows: list[list[str | None]] | None = None
    """None if the file is too large to be written into a query, or is not at hand."""


class Compiled(Struct, kw_only=True):
    """What dbt made of each node."""

    sql: dict[str, str] = {}
    """As for a full refresh."""
    increments: dict[str, str] = {}
    """What the later runs of an incremental model select."""
    errors: dict[str, str] = {}
    increment_errors: dict[str, str] = {}
    seeds: dict[str, SeedFile] = {}
    writers: set[str] = set()
    """The nodes whose Jinja had a write left out."""
    moved_sources: set[str] = set()
    """Sources that are declared alike, and that another target resolves to another table."""
    selected: set[str] | None = None
    problem: str | None = None
    """Why dbt could not compile the project at all."""


class Side(Struct, frozen=True, kw_only=True):
    project: Project
    compiled: Compiled
    doubts: Mapping[str, str] = {}
    """For each node whose SQL may not be what this version would run, why."""
    with_todays_vars: tuple[str, ...] = ()
    """Nodes that read a var, and of which a manifest has no SQL to show its value then."""


class CompileJob(Struct, frozen=True, kw_only=True):
    """What the dbt process is asked for one side."""

    where: list[str]
    """dbt's flags for the project, the profile and the target path."""
    folder: str
    """That target path."""
    twin: str | None = None
    """The project folder of the other side."""
    manifest: str | None = None
    """Compiled in place of the project's files."""
    select: list[str] = []


COMPILED_FILE = "compiled.json"
