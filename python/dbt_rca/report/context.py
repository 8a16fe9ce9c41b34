"""What can be rendered, and what a renderer may know besides."""

from collections.abc import Iterable

from msgspec import Struct

from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.diff import Diff
from dbt_rca.domain.history import History
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.postmortem import Postmortem
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.why import Why
from dbt_rca.report.page import Page

Document = Report | Trace | WhyMissing | Why | Downstream | Diff | Plan | Postmortem | Page


class Context(Struct, frozen=True, kw_only=True):
    project: Project = Project()
    plan: Plan | None = None
    history: History | None = None
    template: str | None = None
    """A team's own template for a post-mortem."""
    verbose: bool = False
    """Text leaves nothing out. The other formats never do."""

    def label(self, node: str) -> str:
        return self.project.label(node)

    def labels(self, nodes: Iterable[str]) -> list[str]:
        return [self.label(node) for node in nodes]
