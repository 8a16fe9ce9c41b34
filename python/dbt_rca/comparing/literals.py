"""Queries for what dbt makes without any SQL of the user's: seeds, and a snapshot's columns."""

from sqlglot import exp

from dbt_rca.domain.project import Node
from dbt_rca.domain.sides import SeedFile
from dbt_rca.sql.build import Expr, column, identifier, named
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.models import snapshot_columns

_MOST_VALUES = 200_000


def seed_query(file: SeedFile, dialect: str) -> str:
    """In the types that a first `dbt seed` gives it."""
    rows = file.rows or []
    if len(rows) * len(file.types) > _MOST_VALUES:
        raise Untraceable("its file is too large to write into a query")
    places = [f"c{at}" for at in range(len(file.types))]
    outputs: dict[str, Expr] = {
        name: exp.Cast(this=column(place), to=as_written(kind))
        for place, (name, kind) in zip(places, file.types.items(), strict=True)
    }
    cells = [tuple(row) for row in rows] or [(None,) * len(places)]
    values = exp.values(cells, "v", list(map(identifier, places)))  # type: ignore[arg-type]
    query = exp.select(*named(outputs)).from_(values, copy=False)
    return (query if rows else query.where(exp.false())).sql(dialect, copy=False)


def first_snapshot(node: Node, table: str, dialect: str) -> str:
    """Every row is current, as after its first run."""
    names, config = snapshot_columns(node), node.config
    never = exp.cast(exp.null(), "timestamp")
    since = exp.var(config["updated_at"]) if config.get("updated_at") else exp.CurrentTimestamp()
    until = config.get("dbt_valid_to_current")
    own: dict[str, Expr] = {
        "dbt_scd_id": exp.cast(exp.Uuid(), "text"),
        "dbt_updated_at": since,
        "dbt_valid_from": since,
        "dbt_valid_to": exp.var(until) if until else never,
    }
    if config.get("hard_deletes") == "new_record":
        own["dbt_is_deleted"] = exp.Literal.string("False")
    added = (exp.alias_(value, names[name]) for name, value in own.items())
    return exp.Select(expressions=[exp.Star(), *added], from_=source(table)).sql(dialect)


def as_written(kind: str) -> exp.DataType:
    return exp.DataType(this=exp.DType.USERDEFINED, kind=kind)


def source(table: str) -> exp.From:
    return exp.From(this=exp.var(table))
