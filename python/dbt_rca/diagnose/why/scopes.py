"""Carries the two sides of a question up through the SQL, to every step and source.

No filter is applied on the way, so a source's rows include those that a model drops.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.sql.build import Expr, all_of, conjuncts, fails, substitute, unqualified
from dbt_rca.sql.columns import Place, lineage
from dbt_rca.sql.flatten import Untraceable, why_opaque
from dbt_rca.sql.graph import in_order, keyed
from dbt_rca.sql.relations import Input, Relation, Select, SetOperation, Stored, aggregates, windows
from dbt_rca.sql.rows import Rows, equalities, is_correlated
from dbt_rca.trace.reach import deciding
from dbt_rca.trace.tracer import Tracer

_MOST_SCOPES = 400


@dataclass(frozen=True)
class Scope:
    relation: Relation
    now: Expr
    before: Expr
    is_joined: bool = False
    """Its rows have no side of their own, and take that of the rows which ask for their key."""

    def compared(self, periods: int) -> Comparison:
        """A row that both sides use, such as a price, is not what changed."""
        is_shared = self.is_joined and self.now != self.before
        now = all_of(self.now, fails(self.before)) if is_shared else self.now
        return Comparison(Rows(self.relation, now), self.before, periods)


@dataclass
class Upstream:
    sources: list[Scope] = field(default_factory=list)
    joins: list[tuple[Select, Input, Scope]] = field(default_factory=list)
    """Each select that joins, with the input that tells the two sides apart."""
    gaps: list[str] = field(default_factory=list)
    """Why a part was not reached."""


def upstream_of(tracer: Tracer, start: Scope) -> Upstream:
    found, pending = Upstream(), [start]
    for scope in pending:
        try:
            earlier = list(_earlier(tracer, scope, found))
        except Untraceable as error:
            found.gaps.append(str(error))
            continue
        pending += [one for one in earlier if one not in pending]
        if len(pending) > _MOST_SCOPES:
            found.gaps.append("the SQL has too many steps")
            break
    return found


def columns_read(tracer: Tracer, table: Relation, names: list[str]) -> set[Place]:
    """Those that these columns are made from, and all that decide which rows there are."""
    steps = in_order([table], tracer.models.behind)
    choosing = (p for s in steps if not isinstance(s, Stored) for p in deciding(tracer.graph, s))
    return made_of(tracer, [*((table, name) for name in names), *choosing])


def made_of(tracer: Tracer, places: list[Place]) -> set[Place]:
    found: set[Place] = set()
    for place in places:
        if place not in found:
            found.update(lineage(tracer.graph, place, tracer.models.definition))
    return found


def conditions_of(step: Select) -> list[Expr]:
    return [*(part for item in step.inputs for part in item.conditions), *step.filters]


def _earlier(tracer: Tracer, scope: Scope, found: Upstream) -> Iterator[Scope]:
    relation, sides = scope.relation, (scope.now, scope.before)
    if isinstance(relation, Stored):
        node = tracer.node_of(relation)
        if node is None or node.is_input:
            found.sources.append(scope)
            return
        defined = tracer.models.defined_by(node)
        now, before = (tracer.behind_table(Rows(relation, s), defined).condition for s in sides)
        yield Scope(defined, now, before, scope.is_joined)
    elif isinstance(relation, SetOperation):
        for branch in relation.reads:
            now, before = (substitute(side, relation.outputs_of(branch)) for side in sides)
            yield Scope(branch, now, before, scope.is_joined)
    elif isinstance(relation, Select):
        inputs = _inputs(tracer, relation, scope)
        if relation.inputs[1:] and inputs:
            found.joins.append((relation, *next(iter(inputs.items()))))
        if not inputs and relation.reads and not scope.is_joined:
            raise Untraceable(
                f"{tracer.name_of(relation)} computes what the question picks rows by"
            )
        yield from inputs.values()
    else:
        raise Untraceable(why_opaque(relation))


def _inputs(tracer: Tracer, step: Select, scope: Scope) -> dict[Input, Scope]:
    """First those that the conditions can be said of, then those that are joined to them."""
    sides = [_row_by_row(step.expand(side)) for side in (scope.now, scope.before)]
    named = step.inputs_in(*sides)
    items = sorted(step.inputs, key=lambda item: item not in named)
    found: dict[Input, Scope] = {}
    for item in items:
        now, before = (_said_of(step, item, side) for side in sides)
        if item.relation and now and before:
            found[item] = Scope(item.relation, now, before, scope.is_joined)
    for _ in items:
        for item in items:
            if item not in found and (joined := _by_keys(tracer, step, item, found)):
                found[item] = joined
    return found


def _said_of(step: Select, item: Input, condition: Expr) -> Expr | None:
    """The parts of the condition that hold of this input alone, by the join's equalities."""
    same = {other: own for own, other in equalities(conditions_of(step), item.alias)}
    parts = conjuncts(condition.transform(lambda node: same[node].copy() if node in same else node))
    own = [
        unqualified(part)
        for part in parts
        if step.inputs_in(part) in ([], [item])
        if not (aggregates(part) or windows(part) or is_correlated(step, part))
    ]
    return all_of(*own) if own or not parts else None


def _by_keys(tracer: Tracer, step: Select, item: Input, known: dict[Input, Scope]) -> Scope | None:
    pairs = equalities(conditions_of(step), item.alias)
    for other, scope in known.items():
        tied = [pair for pair in pairs if step.inputs_in(pair[1]) == [other]]
        if tied and item.relation:
            own, asked = ([unqualified(pair[side]) for pair in tied] for side in (0, 1))
            now, before = (
                keyed(own, Rows(scope.relation, side).keys(tracer.graph, asked))
                for side in (scope.now, scope.before)
            )
            return Scope(item.relation, now, before, is_joined=True)
    return None


def _row_by_row(condition: Expr) -> Expr:
    """A group's first or last time is the time of one of its rows."""
    plain: Expr = condition.transform(lambda n: n.this if isinstance(n, exp.Min | exp.Max) else n)
    return condition if windows(condition) else plain
