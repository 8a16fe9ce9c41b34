"""Runs what failed as a query, to foresee how it would do after a rebuild. It only reads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.recovery.compiling import CleanSql
from dbt_rca.sql.build import as_text, column, count, numbered, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.variants import variant
from dbt_rca.trace.tracer import Tracer


def is_only_a_query(node: Node) -> bool:
    """A write into a table with types or constraints of its own can fail where its query runs."""
    is_plain = node.materialized in ("table", "view") and not node.has_contract
    return node.kind == "test" or (node.kind == "model" and is_plain)


class Replay:
    def __init__(self, project: Project, reader: Reader, clean: CleanSql) -> None:
        self._tracer = Tracer(project, reader, _Rebuilding(clean))
        self._verdicts: dict[tuple[str, frozenset[str]], bool] = {}

    def expect(self, nodes: Iterable[Node]) -> None:
        """So that one dbt start compiles for them all."""
        self._tracer.models.expect([node.id for node in nodes])

    def passes(self, node: Node, as_stored: Collection[str] = ()) -> bool:
        """Whether a test would find no row, or a model would run, with all but these rebuilt."""
        case = node.id, frozenset(as_stored)
        if case not in self._verdicts:
            self._verdicts[case] = self._passes(node, as_stored)
        return self._verdicts[case]

    def sql(self, node: Node) -> str:
        """Its query, with every model above it replaced by its SQL."""
        rebuilt = self._rebuilt(self._tracer.models.defined_by(node), ())
        return self._tracer.graph.sql(select(rebuilt.every_column(), rebuilt.name))

    def _passes(self, node: Node, as_stored: Collection[str]) -> bool:
        tracer = self._tracer
        tracer.reader.renew()
        with suppress(QueryFailed, BudgetSpent, Untraceable):
            rebuilt = self._rebuilt(tracer.models.defined_by(node), as_stored)
            if node.kind == "test":
                return not tracer.ask(select({"fails": exp.true()}, rebuilt.name).limit(1)).records
            values = (count(as_text(column(name))) for name in rebuilt.columns)
            return bool(tracer.ask(select(numbered(values, "values_"), rebuilt.name)).records)
        return False

    def _rebuilt(self, root: Relation, as_stored: Collection[str]) -> Relation:
        graph, models = self._tracer.graph, self._tracer.models

        def behind(step: Relation) -> tuple[Relation, ...]:
            return (
                () if isinstance(step, Stored) and step.node in as_stored else models.behind(step)
            )

        ends = [step for step in in_order([root], behind) if not behind(step)]
        # Whatever stands between a changed relation and the root is replaced by its SQL.
        same = {end: graph.rewrite(end, select(end.every_column(), end.name)) for end in ends}
        return variant(graph, root, same, models.definition)


@dataclass(frozen=True)
class _Rebuilding:
    """A `Compiler` that also gives the full SQL of a model with `full_refresh: false`."""

    clean: CleanSql

    def compile(self, node_ids: Sequence[str], *, full_refresh: bool) -> Mapping[str, str]:
        return self.clean.full(node_ids) if full_refresh else self.clean.incremental(node_ids)

    def compile_at(self, commit: str, node_ids: Sequence[str]) -> Mapping[str, str]:
        return {}
