"""Which columns of the relations behind it a column is made from."""

from collections.abc import Callable, Iterator
from functools import cache

from sqlglot import exp

from dbt_rca.sql.build import Expr, column_names
from dbt_rca.sql.graph import Graph, in_order
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored

Place = tuple[Relation, str]
Definition = Callable[[Stored], Relation | None]

_VOLATILE = (
    exp.CurrentDate,
    exp.CurrentDatetime,
    exp.CurrentTime,
    exp.CurrentTimestamp,
    exp.Localtime,
    exp.Localtimestamp,
    exp.Rand,
    exp.Uuid,
)
_VOLATILE_NAMES = frozenset(
    {"now", "today", "getdate", "sysdate", "nextval", "get_current_timestamp"}
    | {f"{kind}_timestamp" for kind in ("clock", "statement", "transaction")}
)
_MEANS_NOW = "rca_means_now"


def is_volatile(expression: Expr) -> bool:
    """It may give another value each time that it runs."""
    return any(_varies(node) and not node.meta.get(_MEANS_NOW) for node in expression.walk())


def as_of_now(condition: Expr) -> Expr:
    """In a question, the clock means this moment, and not that of some earlier build."""
    result = condition.copy()
    for node in filter(_varies, result.walk()):
        node.meta[_MEANS_NOW] = not isinstance(node, exp.Rand | exp.Uuid)
    return result


def _varies(node: Expr) -> bool:
    is_named = isinstance(node, exp.Anonymous) and node.name.lower() in _VOLATILE_NAMES
    return is_named or isinstance(node, _VOLATILE)


def places_in(graph: Graph, step: Select, *expressions: Expr) -> Iterator[Place]:
    """The columns that parts of a select read, through its subqueries and unnests too."""
    pending, seen = list(expressions), set()
    while pending:
        for found in pending.pop().find_all(exp.Column, exp.TableColumn):
            # A table's alias alone, as in `to_json(t)`, stands for its whole row.
            alias, name = (
                (found.table, found.name) if isinstance(found, exp.Column) else (found.name, "*")
            )
            source = step.sources.get(alias)
            if source is None:
                continue
            relation = graph.get(source)
            if relation and name in relation.columns:
                yield relation, name
            elif relation:
                yield from ((relation, each) for each in relation.columns)
            elif alias not in seen:
                seen.add(alias)
                pending.append(source)


def made_from(graph: Graph, place: Place, definition: Definition) -> list[Place]:
    """One step back. Through SQL that cannot be followed, any column may be the source."""
    relation, name = place
    if isinstance(relation, Stored):
        defined = definition(relation)
        return [(defined, name)] if defined and name in defined.columns else []
    if isinstance(relation, Select):
        return list(places_in(graph, relation, relation.outputs[name]))
    if isinstance(relation, SetOperation):
        return [
            (branch, source)
            for branch in relation.reads
            for source in column_names(relation.outputs_of(branch).get(name, exp.null()))
        ]
    return [(read, source) for read in relation.reads for source in read.columns]


def lineage(graph: Graph, place: Place, definition: Definition) -> list[Place]:
    """The column, and all that its values come from, nearest first."""
    found = {place: None}
    pending = [place]
    while pending:
        for earlier in made_from(graph, pending.pop(0), definition):
            if earlier not in found:
                found[earlier] = None
                pending.append(earlier)
    return list(found)


def copies(place: Place, definition: Definition) -> list[Place]:
    """The column, and those behind it that hold the same values: renamed, cast or trimmed."""
    relation, name = place
    earlier: list[Place] = []
    if isinstance(relation, Stored):
        defined = definition(relation)
        earlier = [(defined, name)] if defined and name in defined.columns else []
    elif isinstance(relation, Select):
        value = plain_column(relation.outputs[name])
        if value is not None:
            inputs = [item.relation for item in relation.inputs_in(value) if item.relation]
            earlier = [(read, value.name) for read in inputs if value.name in read.columns]
    elif isinstance(relation, SetOperation):
        for branch in relation.reads:
            earlier += [(branch, n) for n in column_names(relation.outputs_of(branch)[name])]
    return [place, *(found for step in earlier for found in copies(step, definition))]


def plain_column(expression: Expr) -> exp.Column | None:
    """The column that an expression only tidies, if that is all it does."""
    while type(expression) in (exp.Paren, exp.Cast, exp.Trim, exp.Lower, exp.Upper):
        expression = expression.this
    return expression if isinstance(expression, exp.Column) else None


def steady_columns(
    graph: Graph, relation: Relation, definition: Definition = lambda _: None
) -> list[str]:
    """The columns that come out the same whenever the relation is computed."""
    traits: dict[Place, frozenset[str]] = {}
    behind = cache(lambda place: made_from(graph, place, definition))
    for place in in_order(((relation, name) for name in relation.columns), behind):
        traits[place] = _traits(place).union(*(traits.get(each, ()) for each in behind(place)))
    # The last digits of a floating-point sum depend on the order of its rows.
    return [
        name
        for name in relation.columns
        if "varies" not in (own := traits[relation, name]) and not own >= {"floating", "summed"}
    ]


def _traits(place: Place) -> frozenset[str]:
    step, name = place
    if isinstance(step, Stored):
        is_floating = step.types.get(name, "").lower().startswith(("double", "float", "real"))
        return frozenset(["floating"] if is_floating else [])
    if not isinstance(step, Select) or isinstance(value := step.outputs[name], exp.Column):
        return frozenset()
    is_unordered = value.find(exp.GroupConcat, exp.ArrayAgg) and not value.find(exp.Order)
    found = {
        "varies": is_volatile(value) or is_unordered,
        "floating": value.find(exp.Div),
        "summed": value.find(exp.Sum, exp.Avg, exp.Stddev),
    }
    return frozenset(trait for trait, holds in found.items() if holds)
