"""A subquery that looks one value up for each row, which is a left join by another name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.unmatched import without_partner
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    conjuncts,
    fails,
    is_null,
    numbered,
    own_columns,
    unqualified,
)
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Select, aggregates, sources_of
from dbt_rca.sql.rows import Joined, Rows, equalities

_PICKING = (exp.Min, exp.Max, exp.AnyValue)


@dataclass(frozen=True)
class Lookup:
    query: exp.Select
    rows: Rows
    """Those that meet its conditions on its own table."""
    key: tuple[Expr, ...]
    asked: tuple[Expr, ...]
    """What the outer row sets against each part of the key."""

    @classmethod
    def of(cls, graph: Graph, value: Expr) -> "Lookup | None":
        """None if it has a join, or is tied to the outer row by more than equalities."""
        query = value.unnest() if isinstance(value, exp.Subquery) else value
        sources = list(sources_of(query)) if isinstance(query, exp.Select) else []
        if len(sources) != 1 or (relation := graph.get(sources[0])) is None:
            return None
        assert isinstance(query, exp.Select)
        alias, conditions = sources[0].alias, conjuncts(query.args.get("where"))
        own = [c for c in conditions if all(each.table == alias for each in own_columns(c))]
        pairs = equalities(conditions, alias)
        if not pairs or len(own) + len(pairs) < len(conditions):
            return None
        key, asked = zip(*pairs, strict=True)
        rows = Rows(relation, unqualified(all_of(*own)))
        return cls(query, rows, tuple(map(unqualified, key)), asked)

    @property
    def needs_one_row(self) -> bool:
        is_reduced = any(map(self.query.args.get, ("limit", "distinct", "qualify")))
        return not (is_reduced or aggregates(self.query.expressions[0]))

    def asked_by(self, joined: Joined) -> Rows:
        return self.rows.where(among(self.key, joined.select(numbered(self.asked))))


def lookups_in(graph: Graph, step: Select) -> Iterator[Lookup]:
    values = (*step.outputs.values(), *step.filters)
    queries = (one for value in values for one in value.find_all(exp.Subquery))
    scalar = (one for one in queries if not isinstance(one.parent, exp.In | exp.Any | exp.All))
    return filter(None, (Lookup.of(graph, one) for one in scalar))


def looked_up(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """Goes on with the rows that it finds, and for a null with the keys that it does not."""
    tracer, lookup = walk.tracer, Lookup.of(walk.tracer.graph, value)
    if lookup is None:
        return []
    picked = lookup.query.expressions[0].unalias()
    picked = picked.this if isinstance(picked, _PICKING) else picked
    findings: list[Candidate] = []
    unmatched = joined.where(fails(among(lookup.asked, lookup.rows.select(numbered(lookup.key)))))
    if walk.is_null and tracer.ask(unmatched.select({"n": exp.convert(1)}).limit(1)).records:
        parent = lookup.rows.relation
        findings += without_partner(walk, unmatched, lookup.asked, parent, lookup.key, value)
    if not isinstance(picked, exp.Column):
        return findings
    picked = unqualified(picked)
    complaint = is_null(picked) if walk.is_null else walk.about(picked)
    rows = lookup.asked_by(joined).where(complaint or exp.true())
    if tracer.count(rows):
        complaint = None if walk.is_null else complaint
        findings += replace(walk, rows=rows, columns=(picked.name,), complaint=complaint).follow()
    return findings
