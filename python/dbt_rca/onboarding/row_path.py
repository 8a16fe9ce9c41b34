"""The path that rows take through a model that reads one main input.

A test on a model's input says something about the model only when the model keeps every key.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.project import Node, Project
from dbt_rca.onboarding.proposal import Unfit
from dbt_rca.onboarding.sketch import name_in_sketch, sketch
from dbt_rca.sql.build import Expr, conjuncts


@dataclass(frozen=True)
class RowPath:
    steps: tuple[exp.Select, ...]
    """From the final select down to the one that reads the input. A depth is a place in this."""
    input: Node

    @classmethod
    def of(cls, node: Node, project: Project, *, incremental: bool = False) -> "RowPath":
        sql = sketch(node, project, incremental=incremental)
        try:
            tree = sqlglot.parse_one(sql, dialect=dialect_of(project.adapter))
            source: Scope | exp.Table | None = build_scope(tree)
        except SqlglotError as error:
            raise Unfit("its SQL could not be read") from error
        steps = []
        while isinstance(source, Scope):
            steps.append(_plain_select(source.expression))
            source = source.sources.get(_main_input(steps[-1]))
        for parent in map(project.nodes.__getitem__, project.parents(node.id)):
            if source and source.name == name_in_sketch(parent):
                return cls(tuple(steps), parent)
        raise Unfit("it does not select straight from a ref() or source()")

    def copied_column(self, name: str) -> str:
        """The input column that one of the model's columns is a plain copy of, or `Unfit`."""
        column = self.input_column(exp.column(name)) if name.isidentifier() else None
        if column is None:
            raise Unfit(f"{name} is not a plain copy of a column of {self.input.label}")
        return column

    def input_column(self, value: Expr, depth: int = -1) -> str | None:
        """The input column that a value in a step stands for. Depth -1 is the model's output."""
        found, _ = self._follow(value, depth)
        return found.name if isinstance(found, exp.Column) else None

    def copy_of(self, input_column: str) -> str | None:
        """What the model calls its copy of an input column."""
        names = [input_column, *(name for step in self.steps for name in step.named_selects)]
        copies = (n for n in names if same(self.input_column(exp.column(n)), input_column))
        return next(copies, None)

    def conditions(self) -> Iterator[tuple[Expr, int]]:
        """Everything that a row must satisfy, each with its depth."""
        for depth, step in enumerate(self.steps):
            for clause in ("where", "qualify"):
                yield from ((part, depth) for part in conjuncts(step.args.get(clause)))

    def keeps_one_per(self, condition: Expr, depth: int) -> list[str | None] | None:
        """The input columns, if the condition reads `row_number() over (partition by ...) = 1`."""
        if not isinstance(condition, exp.EQ) or condition.right != exp.Literal.number(1):
            return None
        aliased = {item.alias: item.unalias() for item in self.steps[depth].selects if item.alias}
        window, depth = self._follow(aliased.get(condition.left.name, condition.left), depth)
        if not isinstance(window, exp.Window) or not isinstance(window.this, exp.RowNumber):
            return None
        return [self.input_column(part, depth) for part in window.args.get("partition_by") or []]

    def _follow(self, value: Expr | None, depth: int) -> tuple[Expr | None, int]:
        """Follows a column down to the input, or to the expression that computes it."""
        while isinstance(value, exp.Column):
            if value.table and not same(value.table, _main_input(self.steps[depth])):
                return None, depth
            if depth + 1 == len(self.steps):
                break
            depth += 1
            value = _selected(self.steps[depth], value.name)
        return value, depth


def same(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one.lower() == other.lower()


def _plain_select(query: Expr) -> exp.Select:
    if not isinstance(query, exp.Select) or not query.args.get("from_"):
        raise Unfit("it has no single main input")
    distinct = query.args.get("distinct")
    if any(map(query.args.get, ("group", "limit"))) or (distinct and distinct.args.get("on")):
        raise Unfit("it groups or limits its rows")
    if any(join.side != "LEFT" or join.kind == "ANTI" for join in query.args.get("joins") or []):
        raise Unfit("it has a join that can drop rows")
    return query


def _main_input(select: exp.Select) -> str:
    return str(select.args["from_"].this.alias_or_name)


def _selected(select: exp.Select, name: str) -> Expr | None:
    for item in select.selects:
        if same(item.alias_or_name, name):
            return item.unalias()
    for item in select.selects:
        of_main = isinstance(item, exp.Column) and same(item.table, _main_input(select))
        if isinstance(star := item.this if of_main else item, exp.Star):
            altered = (part.alias_or_name for part in star.iter_expressions())
            return None if any(same(other, name) for other in altered) else exp.column(name)
    return None
