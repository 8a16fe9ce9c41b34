"""A run together with the project and the place that it ran in."""

from msgspec import Struct

from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location, Run
from dbt_rca.domain.targets import Target


class Invocation(Struct, frozen=True, kw_only=True):
    project: Project
    run: Run
    location: Location
    target: Target | None = None
    """Where it really ran, if flags or variables may since have changed what `location` means."""
    job: str | None = None
    notes: tuple[str, ...] = ()
    """What the reader should know about the artifacts."""
    signalled: bool = False
    """dbt-rca was told to stop while dbt ran, so it should start nothing new."""
