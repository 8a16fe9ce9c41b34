"""Everything that a diagnosis may look at."""

from collections.abc import Callable

from msgspec import Struct

from dbt_rca.domain.compiling import Compiler
from dbt_rca.domain.project import Project
from dbt_rca.domain.reading import Reader
from dbt_rca.domain.run import Run


class GoodRun(Struct, frozen=True, kw_only=True):
    """The latest earlier run without failures, and the project as it was then."""

    project: Project
    run: Run


class RunContext(Struct, frozen=True, kw_only=True):
    project: Project
    run: Run
    reader: Reader | None = None
    """None when the warehouse is not to be read, or cannot be reached."""
    compiler: Compiler | None = None
    last_good: GoodRun | None = None
    progress: Callable[[str], None] = lambda _: None
