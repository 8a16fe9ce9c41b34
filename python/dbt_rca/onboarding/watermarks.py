"""The `incremental_watermark` test that matches an incremental model's own SQL."""

from typing import Any

from sqlglot import exp

from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.project import Node, Project, unquoted
from dbt_rca.domain.reading import Reader
from dbt_rca.onboarding.proposal import NewTest, Unfit
from dbt_rca.onboarding.row_path import RowPath, same
from dbt_rca.onboarding.sketch import UNKNOWN
from dbt_rca.sql.build import Expr, all_of, own_columns, own_nodes

_BOUNDS = (exp.GT, exp.GTE, exp.LT, exp.LTE)
_LOOKBACK_UNITS = ("second", "minute", "hour", "day", "week")


def watermark_test(model: Node, project: Project, reader: Reader | None) -> NewTest:
    """Raises `Unfit` and `ReadError`."""
    path = RowPath.of(model, project)
    column, comparison = _watermark(path, RowPath.of(model, project, incremental=True))
    watermark = path.copy_of(column)
    if watermark is None:
        raise Unfit(f"it does not keep {column} as it is")
    kind = _type_of(path.input, column, reader)
    if kind.startswith(("varchar", "char", "text", "string")):
        raise Unfit(f"{column} is stored as text")
    key = key_of(model)
    if not key and any(step.args.get("distinct") or step.args.get("joins") for step in path.steps):
        raise Unfit("it has no unique_key, and its row count can differ from its input's")
    upstream_key = [path.copied_column(name) for name in key]
    filters = _filters(path, upstream_key)
    pairs = [*zip(key, upstream_key, strict=True), (watermark, column)]
    dialect = dialect_of(project.adapter)
    arguments: dict[str, Any] = {
        "upstream": _call_for(path.input),
        "key": key,
        "watermark_column": watermark,
        "lookback": _lookback(comparison, kind),
        "upstream_columns": {ours: theirs for ours, theirs in pairs if not same(ours, theirs)},
        "upstream_where": filters and all_of(*filters).sql(dialect, comments=False),
    }
    given = {name: value for name, value in arguments.items() if value or value == 0}
    return NewTest(model, "incremental_watermark", given)


def key_of(node: Node) -> tuple[str, ...]:
    """Older projects write a key of several columns as one text, with commas."""
    return tuple(unquoted(part) for name in node.unique_key for part in name.split(","))


def _watermark(full: RowPath, incremental: RowPath) -> tuple[str, Expr]:
    """The input column that only an incremental run sets a lower bound on, and that bound."""
    always = [condition for condition, _ in full.conditions()]
    added = [(part, depth) for part, depth in incremental.conditions() if part not in always]
    bounds = {
        incremental.input_column(column, depth): comparison
        for condition, depth in added
        for comparison in own_nodes(condition)
        if isinstance(comparison, _BOUNDS)
        for column in own_columns(_sides(comparison)[0])
    }
    only_bounds = all(condition.find(*_BOUNDS) for condition, _ in added)
    if len(bounds) != 1 or None in bounds or not only_bounds or incremental.input != full.input:
        raise Unfit("its is_incremental() filter is not a bound on one input column")
    [(column, comparison)] = bounds.items()
    return str(column), comparison


def _type_of(node: Node, column: str, reader: Reader | None) -> str:
    """In lower case, or empty when it is not known."""
    types = {each.name: each.data_type or "" for each in node.columns}
    if reader and node.relation:
        types = dict(reader.columns([node.relation]).get(node.relation, types))
    return next((kind.lower() for name, kind in types.items() if same(name, column)), "")


def _sides(comparison: Expr) -> tuple[Expr, Expr]:
    """The greater side, then the lesser."""
    sides = comparison.this, comparison.expression
    return sides if isinstance(comparison, exp.GT | exp.GTE) else (sides[1], sides[0])


def _lookback(comparison: Expr, kind: str) -> str | int | None:
    """How far behind its watermark the model reads. With `>=` it reads the watermark itself."""
    bound = _sides(comparison)[1]
    for interval in bound.find_all(exp.Interval):
        amount, unit = interval.name.lstrip("-"), interval.text("unit").lower().removesuffix("s")
        if amount.isdigit() and unit in _LOOKBACK_UNITS:
            return f"{amount} {unit}{'' if amount == '1' else 's'}"
    steps = (minus.right.to_py() for minus in bound.find_all(exp.Sub) if minus.right.is_int)
    step = next(steps, 0 if isinstance(comparison, exp.GTE | exp.LTE) else None)
    if step is None or not kind:  # A number and a time spell their lookback differently.
        return None
    return f"{step} days" if kind.startswith(("date", "timestamp")) else int(step)


def _filters(path: RowPath, key: list[str]) -> list[Expr]:
    """The model's own conditions, over its input's columns."""
    filters = []
    for condition, depth in path.conditions():
        partition = path.keeps_one_per(condition, depth)
        if partition is None:
            filters.append(_over_input(path, condition.copy(), depth))
        elif not key or not all(any(same(name, part) for part in partition) for name in key):
            raise Unfit("it deduplicates by other columns than its unique_key")
    return filters


def _over_input(path: RowPath, condition: Expr, depth: int) -> Expr:
    if condition.find(exp.Query, exp.Window) or UNKNOWN in condition.sql().lower():
        raise Unfit("it has a filter with a subquery, a window, a var or a macro")
    for column in own_columns(condition):
        name = path.input_column(column, depth)
        if name is None or (not column.table and path.steps[depth].args.get("joins")):
            raise Unfit(f"it filters on {column.name}, which may not be a column of its input")
        column.set("table", None)
        if not same(name, column.name):
            column.set("this", exp.to_identifier(name))
    return condition


def _call_for(node: Node) -> str:
    if node.source_name:
        return f"source({node.source_name!r}, {node.name!r})"
    return f"ref({node.name!r}, v={node.version!r})" if node.version else f"ref({node.name!r})"
