"""The view through which dbt reads a source that has held rows."""

from dataclasses import dataclass

from sqlglot import exp


@dataclass(frozen=True)
class FilteredView:
    name: exp.Table
    source: exp.Expr
    query: exp.Query
    stamp: str
    """A literal in the query, which changes with its filters."""
    ledger: exp.Table


@dataclass(frozen=True)
class Upkeep:
    """dbt runs it too, since a loader may change the source at any time."""

    is_outdated: str
    """A query that gives a row if the view must be made again."""
    renewal: tuple[str, ...]
