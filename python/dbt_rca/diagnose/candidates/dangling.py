"""Rows that a join loses because what they refer to is not there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.loads import is_confined
from dbt_rca.diagnose.candidates.symptom import Cure
from dbt_rca.diagnose.candidates.unmatched import unmatched_join
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    column,
    count,
    count_distinct,
    count_if,
    is_null,
    named,
    row_key,
    substitute,
    table,
    unqualified,
    when,
)
from dbt_rca.sql.columns import Place, copies
from dbt_rca.sql.relations import Input, Relation, Select, Stored
from dbt_rca.sql.rows import Joined, Rows, equalities, surplus_of
from dbt_rca.sql.variants import without
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import is_own_key
from dbt_rca.trace.tracer import Tracer

# If more rows than this find no partner, the join was never meant to find one for each.
_MOST_DANGLING = 0.2


@dataclass(frozen=True)
class Reference:
    """Two inputs of a select, of which the first holds a key of the second."""

    tracer: Tracer
    outer: Select
    """The two alone, in a left join."""
    asked: tuple[Expr, ...]

    @classmethod
    def between(cls, tracer: Tracer, step: Select, child: Input, parent: Input) -> Self | None:
        later = max(child, parent, key=step.inputs.index)
        in_where = [each for each in step.filters if set(step.inputs_in(each)) == {child, parent}]
        conditions, node = later.conditions or in_where, tracer.node_of(step)
        if not (node and child.relation and parent.relation and conditions):
            return None
        pairs = equalities(conditions, child.alias)
        asked, key = [own for own, _ in pairs], [other for _, other in pairs]
        if not set(step.inputs_in(*conditions)) <= {child, parent}:
            return None
        own = [each for each in conditions if step.inputs_in(each) == [parent]]
        if len(pairs) + len(own) < len(conditions):
            if not (point := _looked_up_in_ranges(step, conditions, child, parent)):
                return None
            asked.append(point)
        else:
            ours = _sources(tracer, step, child.relation, asked)
            theirs = _sources(tracer, step, parent.relation, key)
            offered = Rows(parent.relation, unqualified(all_of(*own)))
            if not _refers(tracer, ours, theirs, surplus_of(offered, map(unqualified, key))):
                return None
        outputs = {name: column(name, child.alias) for name in child.relation.columns}
        query = exp.select(*named(outputs)).from_(table(child.relation.name, child.alias))
        partner, on = table(parent.relation.name, parent.alias), all_of(*conditions)
        outer = tracer.models.derive(node, query.join(partner, on=on, join_type="left"))
        return cls(tracer, outer, tuple(asked)) if isinstance(outer, Select) else None

    def dangling(
        self, rows: Rows, trail: Trail, values: type[ValueWalk], cure: Cure | None = None
    ) -> list[Candidate]:
        """Why some of the child's rows find no parent. By default, the cure leaves them out."""
        tracer, (child, parent) = self.tracer, self.outer.inputs
        unmatched, keyless = is_null(parent.marker), any_of(*map(is_null, self.asked))
        sizes = {"all_rows": count(), "alone": count_if(unmatched), "keyless": count_if(keyless)}
        lone_key = when(unmatched, row_key(self.asked))
        sizes["lone_keys"] = count_distinct(lone_key)
        answer = tracer.ask(Joined(self.outer, exp.true(), (parent,)).select(sizes))
        # A null says that the reference is optional, and then it is the join that is too strict.
        is_rare = answer["alone"] <= answer["all_rows"] * _MOST_DANGLING
        if answer["keyless"] or not answer["alone"] or not (is_rare or answer["lone_keys"] == 1):
            return []
        own = {name: column(name, child.alias) for name in rows.relation.columns}
        alone = Joined(self.outer, substitute(rows.condition, own)).where(unmatched, parent)
        walk = values(tracer=tracer, rows=Rows(self.outer), trail=trail, columns=(parent.alias,))
        findings = [
            replace(found, cure=cure or self._without(alone)) if self.outer in found.cure else found
            for found in unmatched_join(walk, alone, parent)
        ]
        return findings if is_rare else [replace(f, if_always_so=hints.ALWAYS_SO) for f in findings]

    def is_optional(self) -> bool:
        """Its key is null in some rows, and not only in those of a few loads."""
        tracer, names = self.tracer, [c.name for c in self.outer.columns_in(*self.asked)]
        keyless = Joined(self.outer, any_of(*map(is_null, self.asked)))
        rows = keyless.rows_of(tracer.graph, self.outer.inputs[0])
        if not tracer.count(rows):
            return False
        return not any(is_confined(tracer, home) for home in homes_of(tracer, rows, names))

    def _without(self, alone: Joined) -> Cure:
        graph, names = self.tracer.graph, [c.name for c in self.outer.columns_in(*self.asked)]
        homes = homes_of(self.tracer, alone.rows_of(graph, self.outer.inputs[0]), names)
        return {home.relation: without(graph, home) for home in homes}


def _looked_up_in_ranges(
    step: Select, conditions: Sequence[Expr], child: Input, parent: Input
) -> Expr | None:
    """The child's one value that must lie between two of the parent's."""
    kinds = (exp.Between, exp.GT, exp.GTE, exp.LT, exp.LTE)
    read = step.columns_in(*(bound for each in conditions for bound in each.find_all(*kinds)))
    points, ends = ({c for c in read if c.table == side.alias} for side in (child, parent))
    return points.pop() if len(points) == 1 and len(ends) == 2 else None


def _sources(tracer: Tracer, step: Select, relation: Relation, key: Sequence[Expr]) -> list[Place]:
    """The columns of sources that a key is a copy of."""
    names = [each.name for each in step.columns_in(*key) if each.name in relation.columns]
    behind = (p for name in names for p in copies((relation, name), tracer.models.definition))
    return [
        (r, name) for r, name in behind if isinstance(r, Stored) and not tracer.models.behind(r)
    ]


def _refers(
    tracer: Tracer, child: Sequence[Place], parent: Sequence[Place], repeats: exp.Select
) -> bool:
    """An order needs its customer, but a customer needs no order."""
    if not (child and parent) or any(is_own_key(name, source.label) for source, name in child):
        return False
    if all(is_own_key(name, source.label) for source, name in parent):
        return True
    source = child[0][0]
    key = (column(name) for other, name in child if other is source)
    answer = tracer.counts(child=surplus_of(Rows(source), key), parent=repeats)
    return bool(answer["child"] and not answer["parent"])
