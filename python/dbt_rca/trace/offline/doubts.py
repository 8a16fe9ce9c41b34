"""Where SQL could mean something else, given columns that no file lists.

One placeholder stands for all such columns of a table, and `select *` passes it on. The column
that is followed is always listed, so the placeholder matters only to the constructs below.
"""

from collections.abc import Collection, Sequence

from sqlglot import exp

from dbt_rca.sql.build import Expr, own_nodes
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation, Select, SetOperation

UNLISTED = "rca_unlisted"


class Unsettled(Exception):
    """Only the warehouse can tell."""


def is_partial(columns: Collection[str]) -> bool:
    return any(name.startswith(UNLISTED) for name in columns)


def bind_unlisted(graph: Graph, step: Select, followed: Collection[str]) -> None:
    """Points each column that its table does not list at that table's placeholder."""
    tables = {table.alias: graph.get(table) for table in step.body.find_all(exp.Table)}
    lowered = {name.lower() for name in followed}
    for found in step.body.find_all(exp.Column):
        if found.name not in followed and found.name.lower() in lowered:
            raise Unsettled  # It may be the followed column, whose letter case was guessed.
        relation = tables.get(found.table)
        if relation and not found.is_star and found.name not in relation.columns:
            unlisted = [name for name in relation.columns if name.startswith(UNLISTED)]
            if not unlisted:
                raise Unsettled  # The list is out of date.
            found.this.set("this", unlisted[0])


def counts_positions(step: Relation) -> bool:
    """Whether it may take columns by their places in a list that is not whole."""
    if isinstance(step, SetOperation):
        is_uneven = len({len(branch.columns) for branch in step.reads}) > 1
        has_gaps = any(is_partial(branch.columns) for branch in step.reads)
        return (is_uneven or has_gaps) and not step.body.args.get("by_name")
    if not (isinstance(step, Select) and is_partial(step.columns)):
        return False
    return bool(
        step.body.args.get("group")
        or (step.picks_rows and step.body.args.get("order"))
        or step.distinct_on
    )


def needs_every_name(query: Expr, steps: Sequence[Relation]) -> bool:
    """Whether what a name in the query refers to depends on which other columns there are."""
    return (
        any(star.args.get("replace") or star.args.get("ilike") for star in query.find_all(exp.Star))
        or any(join.method == "NATURAL" for join in query.find_all(exp.Join))
        or any(map(_renames_by_position, query.find_all(exp.TableAlias)))
        or any(map(_reuses_an_alias, query.find_all(exp.Select)))
        # A name that is also a table's stands for its whole row, unless a column has it.
        or any(step.body.find(exp.TableColumn) for step in steps)
        or any(map(_looks_outside, steps))
    )


def _renames_by_position(alias: exp.TableAlias) -> bool:
    holder = alias.parent
    is_table = isinstance(holder, exp.Table) and isinstance(holder.this, exp.Identifier)
    return bool(alias.columns and holder and (is_table or holder.find(exp.Star)))


def _reuses_an_alias(query: exp.Select) -> bool:
    """An input's column of the same name would win over the alias."""
    aliases = {
        item.alias.lower(): item
        for item in query.expressions
        if item.alias
        if any(found.name.lower() != item.alias.lower() for found in item.find_all(exp.Column))
    }
    clauses = (query.args.get(name) for name in ("where", "having", "qualify"))
    parts = [*query.expressions, *filter(None, clauses), *(query.args.get("joins") or ())]
    return any(
        aliases.get(found.name.lower(), part) is not part
        for part in parts
        for found in own_nodes(part)
        if isinstance(found, exp.Column) and not found.table
    )


def _looks_outside(step: Relation) -> bool:
    """A bare name in a subquery was bound to the query around it."""
    for inner in step.body.find_all(exp.Select):
        own = {"", *(source.alias for source in inner.find_all(exp.Table, exp.Subquery))}
        outer = (found for found in inner.find_all(exp.Column) if found.table not in own)
        if inner is not step.body and not all(is_written(one.args["table"]) for one in outer):
            return True
    return False


def is_written(name: Expr | None) -> bool:
    """It stands in the SQL, unlike a name that comes from expanding `*` or qualifying a column."""
    return name is not None and "line" in name.meta
